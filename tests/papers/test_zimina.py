import json

import numpy as np
import pytest

from workbench.papers.audit import run_audit
from workbench.papers.zimina.catalogue import PREFACE, entries
from workbench.papers.zimina.experiment import reproduce
from workbench.typeset import Figure


@pytest.fixture(scope="module")
def audit():
    return run_audit(entries(), preface=PREFACE)


def test_the_verdicts_are_those_of_the_reference(audit, shared):
    claims = json.loads((shared / "spec" / "jitter-claims.json").read_text())
    status = {"holds": "held", "fails": "refuted"}
    expected = [(x["id"], x["equation"], status[x["printed_verdict"]]) for x in claims]
    assert [(x["id"], x["equation"], x["printed"]) for x in audit.as_json()] == expected


def test_every_correction_holds(audit):
    assert audit.as_expected
    without = [x["id"] for x in audit.as_json() if x["corrected"] != "held"]
    assert without == ["agreeing-terms", "scaling", "degree"]
    assert "1.3731632 against 1.3732944" in audit["first-layer"].printed.evidence
    assert "lag -1" in audit["a4"].printed.evidence


def test_the_verdicts_do_not_depend_on_the_seed():
    assert run_audit(entries(), seed=11).as_expected


def test_the_reproduction_sides_with_the_first_order_theory():
    result = reproduce(steps=200_000)
    assert result.order.order == pytest.approx(1, abs=0.05)
    for run in (*result.neurons.values(), result.layered):
        assert (
            np.abs(run.deviation("first-order")).max() < 6 < np.abs(run.deviation("printed")).max()
        )
    assert "as printed in our copy" in str(result)
    assert sum(isinstance(block, Figure) for block in result.blocks()) == 2
