import json

import pytest
import sympy as sp

import workbench as wb
from workbench.papers.audit import AllOf, Computed, Entry, Outcome, run_audit
from workbench.papers.skorokhod import catalogue, closed_forms


@pytest.fixture(scope="module")
def audit():
    return run_audit(catalogue.entries(), seed=1, preface=catalogue.PREFACE)


def test_every_verdict_is_the_expected_one(audit):
    assert audit.as_expected, audit
    assert "32 claims checked, 14 refuted as printed" in str(audit)


def test_the_verdicts_agree_with_the_reference_audit(audit, shared):
    reference = json.loads((shared / "spec" / "separable-claims.json").read_text("utf-8"))
    statuses = {
        "holds": ("held", None),
        "fails": ("refuted", "held"),
        "open": ("inconclusive", None),
    }
    expected = [
        (claim["id"], claim["equation"], *statuses[claim["printed_verdict"]])
        for claim in reference
        if claim["must_run"]
    ]
    assert [tuple(row.values()) for row in audit.as_json()] == expected
    listed = {claim["equation"] for claim in reference if not claim["must_run"]}
    assert len(catalogue.MISPRINTS) == len(listed) - 1  # the models and the criterion are right


@pytest.mark.parametrize("id", ["lemma1-step", "s-tilde", "z-identity"])
def test_slips_in_the_forgetting_factor_vanish_without_forgetting(audit, id):
    assert "lambda = 1" in audit[id].printed.holds_when


def test_measured_orders_of_the_printed_expansions(audit):
    orders = {"albert": 0, "l-expansion": -1, "theorem2-p": -1, "theorem2-trajectory": 0}
    assert {id: audit[id].printed.order for id in orders} == orders


def test_a_surprise_is_reported_with_its_counterexample():
    x = sp.Symbol("x")
    fine = Computed("Fine", lambda seed: Outcome.of(True))
    audit = run_audit([Entry("square", "(1)", AllOf(fine, wb.Lemma("Square", x**2, x)))])
    assert not audit.as_expected
    assert "square: expected held\nSquare: refuted" in str(audit)
    assert audit.as_json() == [
        {"id": "square", "equation": "(1)", "printed": "refuted", "corrected": None}
    ]


@pytest.mark.parametrize("samples", [1, 2, 4])
def test_the_closed_forms_are_the_laurent_coefficients(samples):
    series, agree = closed_forms.against_laurent(closed_forms.example(samples), 4)
    assert agree
    assert min(series) == (-1 if samples == 1 else 0)


def test_each_closed_form_gains_one_order():
    assert [closed_forms.truncated(k).check(draws=40).order for k in (-1, 2)] == [0, 3]


def test_float64_ruins_the_riccati_form_but_not_the_diffuse_one():
    errors = closed_forms.breakdown()
    assert errors.riccati_exact[-1] < 1e-16
    assert min(errors.riccati_float64[:6]) > 1e-10
    assert not errors.riccati_float64[-1] < 1e-2
    assert errors.diffuse_float64 < 1e-13
