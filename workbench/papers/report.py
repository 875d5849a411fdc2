"""Both papers in one document: derived, run and checked afresh."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from workbench.errors import TypesetError
from workbench.papers.audit import Audit, run_audit
from workbench.papers.skorokhod import catalogue, closed_forms, derivation, example1, example2
from workbench.papers.skorokhod.families import family_blocks
from workbench.papers.zimina import catalogue as jitter_catalogue
from workbench.papers.zimina import derivation as jitter_derivation
from workbench.papers.zimina import experiment
from workbench.papers.zimina.scenes import network
from workbench.typeset import Block, Heading, Items, Paragraph, Typeset, report

NAME = "workbench-report"  # not "report", which the folder's owner may well be using
TITLE = "Separable models and weight jitter"
RUNS = 100  # for each row of Table 1
STEPS, REPLICAS = 500_000, 8  # for each simulation of jitter
_PAPERS = (
    "This report concerns two papers, both in Russian: B. A. Skorokhod (2013) on training neural "
    "and neuro-fuzzy models of separable structure, and Zimina (2015) on the jitter of the weights "
    "in a layered LMS network. Equation numbers without a J are theirs. Our copies are scanned "
    "text, so a misprint may be the scan's. "
    "Every verdict and measurement was computed as the report was made."
)


@dataclass(frozen=True, repr=False, eq=False)
class Report(Typeset):
    """The results that `workbench report` prints and typesets."""

    separable_audit: Audit
    jitter_audit: Audit
    curve: example1.Example1
    plant: example2.Example2
    jitter: experiment.Reproduction

    @classmethod
    def compute(cls, seed: int = 0) -> Report:
        """Check every claim and run every experiment."""
        return cls(
            run_audit(catalogue.entries(), seed=seed, preface=catalogue.PREFACE),
            run_audit(jitter_catalogue.entries(), seed=seed, preface=jitter_catalogue.PREFACE),
            example1.reproduce(seed=seed),
            example2.reproduce(RUNS, seed=seed),
            experiment.reproduce(STEPS, REPLICAS, seed),
        )

    @property
    def as_expected(self) -> bool:
        """Whether every verdict is the one that its catalogue expects."""
        return self.separable_audit.as_expected and self.jitter_audit.as_expected

    def headlines(self) -> Items:
        """The results in brief."""
        rmse = ", ".join(f"{e:.2f} by {example1.TITLES[x]}" for x, e in self.curve.rmse.items())
        ranking, magnitudes = self.plant.findings()
        return Items([
            f"Skorokhod's claims: {_counted(self.separable_audit)}",
            f"Example 1, on a curve with noise of 2.5. RMSE after 40 epochs: {rmse}.",
            f"Example 2, over {RUNS} runs a row. {ranking}",
            f"Example 2. {magnitudes}",
            f"Zimina's claims: {_counted(self.jitter_audit)}",
            f"Simulated jitter has the order {self.jitter.order.order:.2f} in the step. The "
            "first-order theory gives 1, and the printed formulas 2.",
        ])  # fmt: skip

    def _sections(self) -> dict[str, Iterable[Block]]:
        fewer = Paragraph(
            f"To save time each row here has {RUNS} runs. The command “workbench reproduce "
            "example-2” makes the paper's 500."
        )
        tradeoff = network("I", 1e-3, 0.5).tradeoff().blocks()
        breakdown = closed_forms.breakdown().blocks()
        return {
            "Separable models": family_blocks(),
            "The diffuse recursion": derivation.diffuse_recursion_blocks(),
            "The limit of a large prior covariance": [
                *derivation.epsilon_expansion_blocks(),
                Heading("In double precision"),
                *breakdown,
            ],
            "The two-stage limit": derivation.two_stage_blocks(),
            "Example 1: a fuzzy model of a curve": self.curve.blocks(),
            "Example 2: a dynamic plant": [fewer, *self.plant.blocks()],
            "Errata to Skorokhod": derivation.errata_blocks(self.separable_audit),
            "Jitter through the layers": jitter_derivation.layer_coefficients_blocks(),
            "A first-order theory of jitter": jitter_derivation.first_order_blocks(),
            "Jitter in simulation": [
                *self.jitter.blocks(),
                Heading("Choosing the step in scene I", level=2),
                *tradeoff,
            ],
            "Errata to Zimina": jitter_derivation.errata_blocks(self.jitter_audit),
        }

    def blocks(self) -> list[Block]:
        """The headlines and a list of contents, then a numbered section for each topic."""
        sections = {f"{n}. {title}": x for n, (title, x) in enumerate(self._sections().items(), 1)}
        blocks: list[Block] = [Paragraph(_PAPERS), Heading("Results"), self.headlines()]
        blocks += [Heading("Contents"), *map(Paragraph, sections)]
        for title, section in sections.items():
            blocks += [Heading(title), *_one_level_down(section)]
        return blocks

    def write(self, folder: Path) -> Iterator[str]:
        """Write the source and its figures, then the PDF if TeX can; say what was done."""
        blocks = self.blocks()
        source = report(folder / f"{NAME}.tex", *blocks, title=TITLE)
        yield f"Wrote {source}, with its figures in {folder / NAME}-figures"
        if shutil.which("pdflatex") is None:
            yield "No PDF, as pdflatex was not found. It comes with TeX Live, MacTeX and MiKTeX."
            return
        try:
            yield f"Wrote {report(source.with_suffix('.pdf'), *blocks, title=TITLE)}"
        except TypesetError as error:
            yield f"No PDF: {error}"


def _counted(audit: Audit) -> str:
    refuted = [f for f in audit.findings if f.printed.status == "refuted"]
    repaired = sum(f.statuses[1] == "held" for f in refuted)
    surprises = ", ".join(f.entry.id for f in audit.findings if not f.as_expected)
    held = sum(f.printed.status == "held" for f in audit.findings)
    undecided = len(audit.findings) - held - len(refuted)
    return (
        f"as printed in our copy, {held} held and {len(refuted)} were refuted"
        + f", with {undecided} left open" * bool(undecided)
        + f". Of those refuted, {repaired} have a correction that held."
        + f" Not as expected: {surprises}." * bool(surprises)
    )


def _one_level_down(section: Iterable[Block]) -> list[Block]:
    """The blocks with their highest headings made subsections."""
    blocks = list(section)
    levels = [block.level for block in blocks if isinstance(block, Heading)]
    shift = 2 - min(levels, default=2)
    return [replace(b, level=b.level + shift) if isinstance(b, Heading) else b for b in blocks]
