"""Run a simulation's replicas, apply the control variate, and report divergence."""

import joblib
import numpy as np

from workbench.errors import DivergenceError
from workbench.jitter import kernel
from workbench.jitter.design import Design
from workbench.jitter.evaluation import Array
from workbench.jitter.planning import Options, make_plan, read_nonlinearity
from workbench.jitter.replica import Plan, Tally, run_replica
from workbench.jitter.results import Simulation, standard_error
from workbench.jitter.rules import RULES
from workbench.jitter.steady import fixed_filter


def simulate(design: Design, lags: Array, options: Options) -> Simulation:
    """See `LMSNetwork.simulate`."""
    design, activation = read_nonlinearity(design, options)
    plan, basis = make_plan(design, activation, lags, options)
    seeds = np.random.SeedSequence(options.seed).spawn(options.replicas)
    # The loops release the interpreter lock, so threads suffice unless the user says otherwise.
    # Given that preference, joblib would pass over a configured number of workers.
    workers = options.workers or joblib.effective_n_jobs(None)
    parallel = joblib.Parallel(n_jobs=workers, prefer="threads")
    tallies: list[Tally] = parallel(joblib.delayed(run_replica)(plan, seed) for seed in seeds)
    for replica, tally in enumerate(tallies):
        if tally.failure:
            raise DivergenceError(
                "The simulation diverged: layer {} overflowed within {} steps".format(
                    *tally.failure
                )
                + f" of replica {replica}. {_advice(design, plan)}"
            )
    products = np.array([tally.products for tally in tallies])
    exact = (np.abs(plan.control * plan.scale) ** 2) @ plan.r[:, None] ** plan.lags
    drifts = np.array([tally.norm_drift for tally in tallies])
    _require_settled(design, plan, products[:, 0, 0].real / (plan.a1**2 * exact[0]), drifts.mean())
    if (lost := products[:, :-1, 0].real.max(axis=0) < np.finfo(float).tiny).any():
        raise DivergenceError(
            f"The output power of layer {lost.argmax() + 1} underflows double precision."
        )

    # The control variate: a fixed filter's error on the same input is nearly all of the noise.
    error = (products[:, -1] - exact)[:, None, :]
    samples = products[:, :-1] - _control_gains(design, plan)[:, None] * error
    samples = samples[..., np.searchsorted(plan.lags, np.abs(lags))]
    return Simulation(
        rule=design.rule.name,
        output=design.output,
        lags=lags,
        steps=plan.steps,
        burn_in=plan.burn_in,
        samples=np.where(lags < 0, samples.conj(), samples),
        weights=np.array([basis @ tally.weights for tally in tallies]),
        gains=np.array([tally.gain for tally in tallies]),
        norm_drifts=drifts,
    )


def _steady(design: Design, plan: Plan) -> bool:
    """Whether the first layer's output should stay near that of its stationary filter."""
    drifts = design.output == "raw" and plan.neurons[0].rule != kernel.FROST
    return plan.activation is None and design.rule != RULES["printed"] and not drifts


def _control_gains(design: Design, plan: Plan) -> Array:
    """Each layer's power gain on the control, or zero where it does not follow the control."""
    gains = [float(_steady(design, plan))]
    gains += [abs(x.weights.floats.sum()) ** 2 * x.is_fixed_gain for x in design.hidden]
    return np.cumprod(np.array(gains) * plan.a1**2)


def _require_settled(design: Design, plan: Plan, ratios: Array, drift: float) -> None:
    """Catch a run that stays finite, as rescaled weights always do, but has no steady mean.

    `ratios` is each replica's output power over that of the stationary filter.
    """
    if plan.activation is not None or (design.output == "raw" and not _steady(design, plan)):
        return
    R = design.covariance.floats
    start = fixed_filter(design, design.first_weights())
    stationary = np.sum(np.abs(plan.control * plan.scale) ** 2)
    # A run that is asked to average its transient may be as loud as its start.
    excess = ratios / max(1, np.vdot(start, R @ start).real / stationary)
    bursts = (
        plan.steps >= 10**4 and excess.mean() > 2 and standard_error(excess) > excess.mean() / 10
    )
    bounded = design.output == "unit-norm"
    if drift > 0.5:
        found = f"the squared norm of the weights grows {np.exp(drift):.3g}-fold at every step"
    elif (excess.mean() > 20 or bursts) and not bounded:
        found = f"the output power is {ratios.mean():.3g} times that of the stationary filter"
    else:
        return
    raise DivergenceError(f"The simulation diverged: {found}. {_advice(design, plan)}")


def _advice(design: Design, plan: Plan) -> str:
    if design.rule == RULES["printed"]:
        return (
            "With the printed sign the rule has no stationary point: the weights shrink and lose "
            "the wanted signal. The network with output='unit-norm' lets you watch that."
        )
    if plan.activation is not None and not plan.real:
        return (
            "An activation that grows fast, or has poles at complex arguments as tanh does, throws "
            "the weights off. Try weaker input, a smaller step or real=True."
        )
    load = design.eps * np.trace(design.covariance.floats).real
    return f"Here step * a1 * tr(R) = {load:.3g}; try a smaller step."
