"""Published problems with certified or reference results."""

import json
import re
from decimal import Decimal

import mpmath as mp
import numpy as np
import pytest

import workbench as wb

NIST = """Bennett5 BoxBOD Chwirut1 Chwirut2 DanWood ENSO Eckerle4 Gauss1 Gauss2 Gauss3 Hahn1 Kirby2
Lanczos1 Lanczos2 Lanczos3 MGH09 MGH10 MGH17 Misra1a Misra1b Misra1c Misra1d Nelson Rat42 Rat43
Roszman1 Thurber""".split()  # noqa: SIM905


@pytest.fixture(params=NIST)
def nist(request, shared):
    """The description, the model, and x and y as the file's decimal text."""
    problem = json.loads((shared / "data/nist-nls.json").read_text())[request.param]
    table = np.loadtxt(shared / "data" / problem["file"], dtype=str, skiprows=60).astype(object)
    y = table[:, 0]
    if problem["response_transform"]:
        with mp.workdps(100):
            y = np.array([mp.log(mp.mpf(text)) for text in y])
    return problem, wb.formula(problem["formula"], problem["inputs"]), table[:, 1:], y


def ordered(values, problem):
    return [values[name] for name in problem["parameters"]]


@pytest.mark.parametrize("start", ["start1", "start2", None])
def test_nist_to_eight_digits_from_both_starts_and_from_none(nist, start):
    problem, model, x, y = nist
    given = start and dict(zip(problem["parameters"], problem[start], strict=True))
    fit = wb.fit(model, x.astype(float), y.astype(float), start=given)
    assert fit.converged
    assert fit.dof == problem["dof"]
    np.testing.assert_allclose(ordered(fit.params, problem), np.double(problem["certified"]), 1e-8)
    if "Lanczos1" not in problem["file"]:  # its residuals are rounding errors in float64
        errors = np.double(problem["certified_sd"])
        np.testing.assert_allclose(ordered(fit.stderr, problem), errors, 1e-6)


def test_nist_to_every_certified_digit_in_mpmath(nist):
    problem, model, x, y = nist
    start = dict(zip(problem["parameters"], problem["start2"], strict=True))
    fit = wb.fit(model, x, y, start=start, digits=20)
    found = [*ordered(fit.params, problem), *ordered(fit.stderr, problem), fit.rss]
    certified = [*problem["certified"], *problem["certified_sd"], problem["certified_rss"]]
    assert [Decimal(mp.nstr(value, 11)) for value in found] == list(map(Decimal, certified))


@pytest.mark.parametrize(("name", "degree"), [("Filip", 10), ("Wampler5", 5), ("Pontius", 2)])
def test_ill_conditioned_polynomials_keep_their_rank(shared, name, degree):
    path = shared / f"data/nist-lls/{name}.dat"
    y, x = np.loadtxt(path, skiprows=60).T
    rows = [line.split() for line in path.read_text().splitlines()[:60]]
    certified = np.double([row[1:] for row in rows if len(row) == 3 and re.match(r"B\d", row[0])])
    fit = wb.fit(" + ".join(f"b{k}*x**{k}" for k in range(degree + 1)), x, y)
    np.testing.assert_allclose(list(fit.params.values()), certified[:, 0], rtol=2e-5)
    np.testing.assert_allclose(list(fit.stderr.values()), certified[:, 1], rtol=1e-5)


def test_xps_doublet_without_a_start(shared):
    energy, counts = np.loadtxt(shared / "data/xps-clean_Au_4f.csv", delimiter=",").T
    peak = "a#*(h#/(1 + ((x - c#)/w#)**2) + (1 - h#)*exp(-log(2)*((x - c#)/w#)**2))"
    fit = wb.fit(f"{peak.replace('#', '1')} + {peak.replace('#', '2')} + b + d*x", energy, counts)
    assert fit.rss == pytest.approx(2.91967316e8, rel=1e-8)
    assert [fit.params["c1"], fit.params["c2"]] == pytest.approx([88.6805, 92.3525], abs=1e-4)


@pytest.fixture
def absorption(shared):
    path = shared / "data/transient-absorption-Hippius2007.ascii"
    term = "a#*exp(k#**2*s**2/2 - k#*(t - mu))*erfc((k#*s - (t - mu)/s)/sqrt(2))/2"
    model = wb.formula(" + ".join(term.replace("#", j) for j in "1234"))
    times = np.loadtxt(path, skiprows=4, max_rows=1)
    return model, times, np.loadtxt(path, skiprows=5, max_rows=346)[:, 1:].T


def test_transient_absorption_from_the_stated_start(absorption):
    start = {"k1": 5, "k2": 0.5, "k3": 0.02, "k4": 0.002, "mu": 1.2, "s": 0.07}
    fit = wb.fit(*absorption, start=start)
    assert fit.converged
    assert all("residuals" in note for note in fit.notes)  # none on the parameters
    assert fit.rss == pytest.approx(0.1011767083, rel=1e-9)
    rates = [fit.params[f"k{j}"] for j in "1234"]
    assert rates == pytest.approx([5.83555, 0.0564758, 0.0174893, 0.000646431], rel=1e-5)


def test_the_lower_minimum_of_transient_absorption_is_called_degenerate(absorption):
    start = {"k1": 9, "k2": 8, "k3": 0.05, "k4": 0.017, "mu": 1.17, "s": 0.11}
    fit = wb.fit(*absorption, start=start, effort=0.2)
    assert fit.rss == pytest.approx(0.08413, rel=1e-4)
    assert not fit.converged
    assert "k1 and k2 have merged" in repr(fit)


@pytest.mark.parametrize("membership", ["bell", "gaussian"])
def test_mackey_glass_with_sixteen_rules(shared, membership):
    series, t = np.loadtxt(shared / "data/mgdata.dat")[:, 1], np.arange(118, 1118)
    z, y = series[t[:, None] - [18, 12, 6, 0]], series[t + 6]
    fit = wb.fit(wb.sugeno(4, sets=2, membership=membership), z[:500], y[:500])
    assert np.sqrt(np.mean((fit.predict(z[500:]) - y[500:]) ** 2)) / y[500:].std() <= 0.0065
