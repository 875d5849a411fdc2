"""A paper's claims, printed and corrected, checked afresh and set against what is expected."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from workbench.typeset.blocks import Block, Paragraph, Table, Typeset


class Result(Protocol):
    """What a check returns: a `Verdict`, or an `Outcome`."""

    @property
    def status(self) -> str:
        """One of "held", "refuted" and "inconclusive"."""


class Checkable(Protocol):
    """A `Lemma`, an `Expansion`, a `Computed` check, or `AllOf` several."""

    def check(self, *, seed: int = 0) -> Result:
        """Decide the claim, reproducibly for a seed."""


@dataclass(frozen=True)
class Outcome(Typeset):
    """The status of a computed check, with a sentence on what was measured."""

    status: str
    evidence: str = ""

    @classmethod
    def of(cls, held: bool, evidence: str = "") -> Outcome:
        """The outcome of a test that either holds or refutes."""
        return cls("held" if held else "refuted", evidence)

    def __bool__(self) -> bool:
        return self.status == "held"

    def __str__(self) -> str:
        return f"{self.status}: {self.evidence}"

    def blocks(self) -> list[Block]:
        """The status and the evidence, as a sentence."""
        return [Paragraph(f"{self.status.capitalize()}: {self.evidence}")]


@dataclass(frozen=True)
class Computed:
    """A claim decided by a calculation, which takes the seed.

    >>> Computed("Parity", lambda seed: Outcome.of(seed % 2 == 0)).check(seed=3).status
    'refuted'
    """

    name: str
    compute: Callable[[int], Result]

    def check(self, *, seed: int = 0) -> Result:
        """Run the calculation."""
        return self.compute(seed)


class AllOf:
    """Several claims that stand or fall together; `options` go to each `check`."""

    def __init__(self, *claims: Any, **options: Any) -> None:
        self.claims, self.options = claims, options

    def check(self, *, seed: int = 0) -> Result:
        """The first refutation, else the first inconclusive result, else the first result."""
        results: list[Result] = []
        for claim in self.claims:
            results.append(claim.check(seed=seed, **self.options))
            if results[-1].status == "refuted":
                return results[-1]
        return next((result for result in results if result.status != "held"), results[0])


@dataclass(frozen=True)
class Entry:
    """One claim of a paper, with its correction where the printed form fails.

    `expected` holds the statuses of the printed and the corrected form. Left out, it is
    ("held", None) for an entry with no correction and ("refuted", "held") for one with.
    """

    id: str
    equation: str
    printed: Checkable
    corrected: Checkable | None = None
    expected: tuple[str, str | None] | None = None
    remark: str = ""

    @property
    def expected_statuses(self) -> tuple[str, str | None]:
        """`expected`, with its default filled in."""
        return self.expected or (("held", None) if self.corrected is None else ("refuted", "held"))


@dataclass(frozen=True)
class Finding:
    """The results of checking one entry."""

    entry: Entry
    printed: Result
    corrected: Result | None

    @property
    def statuses(self) -> tuple[str, str | None]:
        """The statuses of the printed and the corrected form."""
        return self.printed.status, None if self.corrected is None else self.corrected.status

    @property
    def as_expected(self) -> bool:
        """Whether both statuses are those that the entry expects."""
        return self.statuses == self.entry.expected_statuses


@dataclass(frozen=True, repr=False)
class Audit(Typeset):
    """The findings for a catalogue; `audit["lemma1"]` is one of them."""

    findings: tuple[Finding, ...]
    preface: str = ""

    @property
    def as_expected(self) -> bool:
        """Whether every result is the one that the catalogue expects."""
        return all(finding.as_expected for finding in self.findings)

    def as_json(self) -> list[dict[str, str | None]]:
        """One `{id, equation, printed, corrected}` an entry, ready for `json.dumps`."""
        keys = ("id", "equation", "printed", "corrected")
        return [
            dict(zip(keys, (f.entry.id, f.entry.equation, *f.statuses), strict=True))
            for f in self.findings
        ]

    def __getitem__(self, id: str) -> Finding:
        return {finding.entry.id: finding for finding in self.findings}[id]

    def _rows(self) -> list[list[str]]:
        return [[cell or "-" for cell in row.values()] for row in self.as_json()]

    def _summary(self) -> str:
        surprises = [finding.entry.id for finding in self.findings if not finding.as_expected]
        refuted = sum(finding.printed.status == "refuted" for finding in self.findings)
        ending = f"Not as expected: {', '.join(surprises)}." if surprises else "All as expected."
        return f"{len(self.findings)} claims checked, {refuted} refuted as printed. {ending}"

    def __repr__(self) -> str:
        rows = [["id", "equation", "printed", "corrected"], *self._rows()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        lines += ["", self._summary()]
        for finding in self.findings:
            if not finding.as_expected:
                expected = " and ".join(filter(None, finding.entry.expected_statuses))
                lines += ["", f"{finding.entry.id}: expected {expected}", str(finding.printed)]
                lines += [] if finding.corrected is None else [str(finding.corrected)]
        return "\n".join([self.preface, "", *lines] if self.preface else lines)

    def blocks(self) -> list[Block]:
        """The table of statuses, with each entry's remark."""
        rows = [[*row, f.entry.remark] for row, f in zip(self._rows(), self.findings, strict=True)]
        return [
            Paragraph(f"{self.preface} {self._summary()}".strip()),
            Table(["Claim", "Equation", "Printed", "Corrected", "Remark"], rows),
        ]


def run_audit(entries: Iterable[Entry], *, seed: int = 0, preface: str = "") -> Audit:
    """Check the printed and the corrected form of every entry; `preface` heads the table."""
    findings = [
        Finding(
            entry,
            entry.printed.check(seed=seed),
            None if entry.corrected is None else entry.corrected.check(seed=seed),
        )
        for entry in entries
    ]
    return Audit(tuple(findings), preface)
