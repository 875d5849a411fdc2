"""The content of the three jitter derivations, as blocks for `report`."""

from dataclasses import replace

import sympy as sp

from workbench import jitter
from workbench.jitter import LayerRecursion, jitter_closed_form, layer_coefficients
from workbench.jitter.closed_forms import DEFINITIONS
from workbench.jitter.formulas import Formulas, prose
from workbench.jitter.symbols import ORDER, B, K, P, R, S, W, a1, alpha, eps, mu, n, r, y, z
from workbench.papers.audit import Audit, run_audit
from workbench.papers.zimina.catalogue import PREFACE, entries
from workbench.papers.zimina.scenes import SCENES
from workbench.typeset import Block, Equation, Heading, Inline, Items, Paragraph

LEAKY_FROST = jitter.UpdateRule("Frost's rule with a leak", P * (z * y + W / 2))


def _numbered(formulas: Formulas, first: int) -> list[Block]:
    return [replace(x, tag=str(k)) for k, x in enumerate(formulas.equations(), start=first)]


def layer_coefficients_blocks() -> list[Block]:
    """From the neuron terms to the layer coefficients, printed against derived."""
    terms = jitter.neuron_terms()
    substitution = prose(
        "A neuron of layer {alpha} sees the covariance {}. Putting that in place of {R} and "
        "collecting the powers of {} gives",
        K[alpha - 1] * B,
        K[alpha - 1],
    )
    return [
        Heading("One neuron"),
        Paragraph(
            "Zimina (2015) writes the output correlation of a neuron as the sum of four terms. "
            "As printed in our copy, and with the paper's numbers, they are"
        ),
        *_numbered(terms, first=4),
        *terms.notes,
        Heading("The coefficients that follow"),
        Paragraph(substitution),
        *layer_coefficients("derived").equations(),
        Heading("The coefficients as printed in our copy"),
        *_numbered(layer_coefficients("printed"), first=9),
        Paragraph("Printed minus derived, they differ by"),
        *layer_coefficients("difference").equations(),
        Heading("Hidden layers"),
        Paragraph(("After the first layer ", B, " is all ones, and the derived forms reduce to")),
        *layer_coefficients("derived", hidden=True).blocks(),
        Heading("The recursion"),
        *LayerRecursion(2).blocks(),
        Paragraph("Its term free of the step is the paper's product (13), for any depth."),
    ]


def _scene() -> list[Block]:
    covariance, steering = SCENES["I"].values()
    return [Paragraph("Scene I is"), Equation(R, covariance), Equation(S.T, steering.T)]


def _procedure() -> list[Block]:
    theta, f, J, C = sp.symbols("theta f J C")
    steps = [
        prose(
            "Coordinates. Fix whatever the rule does not control, its gain or the length of {W}, "
            "and call the rest of the weight error, with its conjugate, {}. A step adds {eps}{} to "
            "it, and a term of second order.",
            theta,
            f,
        ),
        prose("Expansion. Take {} and the product of two outputs to second order in {}.", f, theta),
        "Pairing. Average each product of Gaussian inputs by Isserlis' theorem.",
        prose("Lag sums. Each pairing is a power of {r}, so its sum over past times is geometric."),
        prose(
            "Moments. With {} the mean restoring slope, the covariance {eps}{} of {} solves a "
            "Lyapunov equation, driven by the correlation of {} summed over all lags. The mean "
            "then solves a linear system in {}.",
            *(J, C, theta, f, J),
        ),
        "Assembly. Add the effects of that mean, of that covariance, and of the recent inputs that "
        "the weights still carry.",
    ]
    return [Heading("The procedure"), Items(steps)]


def first_order_blocks() -> list[Block]:
    """The closed forms, the procedure, and what it derives in one scene."""

    def form(name: str, tag: str) -> Equation:
        return jitter_closed_form(name).equation(tag)

    covariance, steering = SCENES["I"].values()
    cases = [
        ("J1", "quadratic", "unit-gain"),
        ("J2", "quadratic", "unit-norm"),
        ("J4", "frost", "unit-gain"),
    ]
    gamma, derived = sp.Symbol("gamma"), []
    for tag, rule, output in cases:
        result = jitter.derive_jitter(rule, covariance, steering, output=output)
        derived.append(Equation(gamma, result.relative, condition=f"for ({tag})", order=ORDER))
    lms = jitter.derive_jitter("lms", covariance, steering).relative.subs(n, 0)
    derived.append(Equation(gamma, sp.factor(lms), condition="for (J5)"))
    setting = prose(
        "The input {z} is circular Gaussian, with the correlation {} at lag {n}. The activation is "
        "{}, and {}.",
        *(r ** sp.Abs(n) * R, a1 * y, sp.Eq(eps, mu * a1)),
    )
    validity = prose(
        "While {eps}{T}{kappa}, {eps}{T}{} and {eps}{p0}{kappa}{} are small, the output has at "
        "unit gain, and at unit norm, the correlations",
        sp.Abs(n),
        S.adjoint() * S,
    )
    return [
        Heading("The results"),
        Paragraph(setting),
        *jitter.update_rule("quadratic").blocks(),
        Paragraph(prose("The weights settle along the unit vector {w0} of {}. Put", R**-1 * S)),
        *(Equation(x, meaning, order=ORDER) for x, meaning in DEFINITIONS.items()),
        Paragraph(validity),
        form("unit-gain", "J1"),
        form("unit-norm", "J2"),
        Paragraph("The logarithm of the weights' squared norm never settles. Each step adds"),
        form("norm-drift", "J3"),
        *jitter.update_rule("frost").blocks(),
        Paragraph("It keeps the gain at 1, and its output has"),
        form("frost", "J4"),
        Paragraph(prose("Plain LMS, in noise of sample correlation {r_v}, has the misadjustment")),
        form("lms", "J5"),
        *_procedure(),
        Heading("The procedure in one scene"),
        *_scene(),
        Paragraph(prose("Exact arithmetic gives the relative correction {eps}{}, with", gamma)),
        *derived,
        Heading("Another rule in the same scene"),
        *jitter.derive_jitter(LEAKY_FROST, covariance, steering).blocks(),
    ]


def errata_blocks(audit: Audit | None = None) -> list[Block]:
    """Every verdict with its evidence; `audit` saves checking the catalogue again."""
    audit = audit or run_audit(entries(), preface=PREFACE)
    evidence: list[Inline] = []
    for finding in audit.findings:
        text = f"{finding.entry.id}, {finding.entry.equation}. As printed, {finding.printed}"
        evidence.append(
            text + (f" Corrected, {finding.corrected}" if finding.corrected is not None else "")
        )
    misprints: list[Inline] = [
        ("The innermost ", K[1], " of (8) must be ", sp.Eq(K[0], 1), ", or layer 1 acts twice."),
        ("The first sum of (8) lacks the index ", alpha, " on its coefficient."),
        prose("The constant {M} and the matrix {R_SS} of (5) and (10) are never defined."),
        "No steering vector is named for the hidden layers, and no scale for the weights.",
    ]
    return [
        Heading("Verdicts"),
        *audit.blocks(),
        Heading("Evidence"),
        *_scene(),
        Paragraph(prose("with Capon's weights, {r} = 1/2, {mu} = 1/1000 and {a1} = {M} = 1.")),
        Items(evidence),
        Heading("The corrected coefficients"),
        *layer_coefficients("derived").blocks(),
        Paragraph(
            "They agree with the paper's neuron terms. The real process, at unit gain, follows"
        ),
        *jitter_closed_form("unit-gain").blocks(),
        Heading("Misprints and omissions"),
        Items(misprints),
    ]
