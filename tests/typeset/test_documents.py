import re

import numpy as np
import pandas as pd
import pytest
import sympy as sp

import workbench as wb
from workbench.typeset import Equation, Heading, Items, Paragraph, Table, measured

x, y = sp.symbols("x y")
SPECIAL = r"% _ # & \ { } ^ ~ $ \input{x}"


def series(term, count):
    return sum(term(*sp.symbols(f"a{i} c{i} s{i}")) for i in range(1, count + 1))


def jacobian(*outputs):
    column = sp.Matrix(outputs)
    return column.jacobian(sorted(column.free_symbols - {x}, key=str))


BUMPS = series(lambda a, c, s: a * sp.exp(-((x - c) ** 2) / (2 * s**2)), 20)
WAVES = series(lambda a, c, s: a * sp.sin(c * x + s), 20)
ROOTS = sp.prod(x - root for root in sp.symbols("r:30"))
NUMBERS = np.random.default_rng(0).normal(size=(70, 30))
LARGE = {
    "sums": lambda: [Equation(y, BUMPS, tag="12a"), Equation(WAVES, BUMPS), WAVES],
    "jacobians": lambda: {"J": jacobian(BUMPS), "K": jacobian(WAVES, x * sp.Symbol("a1"))},
    "products": lambda: [ROOTS, 1 / ROOTS, WAVES / BUMPS, sp.sqrt(ROOTS), sp.exp(WAVES) * ROOTS],
    "matrices": lambda: [NUMBERS, {"v": NUMBERS.ravel()[:600]}, sp.eye(30), sp.Matrix([[WAVES]])],
    "tall": lambda: [
        sp.MatMul(x, sp.ImmutableMatrix(90, 2, range(180))),
        Table(["matrix"], [[sp.eye(8)]] * 8),
    ],
    "cases": lambda: [sp.Piecewise((WAVES, x > 0), (ROOTS, True)), sp.Integer(7) ** 200],
    "tables": lambda: [
        Table(["row", "value"], [[i, measured(i, 0.1)] for i in range(200)], "caption " * 30),
        Table(["text", "formula", "word"], [["some words " * 30, WAVES, "W" * 90]]),
        pd.DataFrame(NUMBERS[:5]),
    ],
    "prose": lambda: [
        Heading("Wide " * 30 + "w" * 100),
        Paragraph(("Inline ", WAVES, " and ", "path/" * 40)),
        Items([("Then ", ROOTS), "[sic] " * 50]),
    ],
}


@pytest.mark.parametrize("fragment", [False, True], ids=["document", "fragment"])
@pytest.mark.parametrize("kind", LARGE)
def test_large_things_fit_the_page(kind, fragment, compiles, tmp_path):
    assert compiles(wb.report(tmp_path / "large.tex", LARGE[kind](), fragment=fragment)).strip()


def test_the_compile_check_can_fail(compiles):
    with pytest.raises(AssertionError, match="Overfull"):
        compiles(rf"\[{sp.latex(WAVES)}\]")
    with pytest.raises(AssertionError, match="does not compile"):
        compiles(r"\undefined")


def test_a_split_matrix_keeps_every_entry_in_its_place():
    matrix = np.arange(1000, 1000 + 40 * 30).reshape(40, 30)
    rebuilt = np.zeros_like(matrix)

    blocks = re.findall(r"M_\{(\d+):(\d+),(\d+):(\d+)\}(.*)", wb.latex({"M": matrix}))

    for *limits, entries in blocks:
        top, bottom, left, right = map(int, limits)
        rebuilt[top - 1 : bottom, left - 1 : right].flat = re.findall(r"\d{4}", entries)
    assert len(blocks) > 2
    assert (rebuilt == matrix).all()


def test_a_split_table_keeps_every_cell():
    cells = np.arange(1000, 1000 + 200 * 25).reshape(200, 25)

    tex = wb.latex(Table(["column"] * 25, cells.tolist()))

    assert set(map(int, re.findall(r"\d{4}", tex))) == set(cells.flat)


def test_special_characters_are_printed_as_text_wherever_they_stand(compiles, tmp_path):
    items = [
        Heading(SPECIAL),
        SPECIAL,
        Items([SPECIAL]),
        Table([SPECIAL], [[SPECIAL]], SPECIAL),
        Equation(sp.Symbol(SPECIAL), x, tag=SPECIAL),
        sp.MatrixSymbol(SPECIAL, 2, 2).T,
        sp.Function(SPECIAL)(x) ** 2,
        sp.IndexedBase(sp.Symbol(SPECIAL))[1],
        sp.Dummy(SPECIAL),
    ]

    text = compiles(wb.report(tmp_path / "special.tex", *items, title=SPECIAL))

    assert text.replace(" ", "").count(SPECIAL.replace(" ", "")) == 13


def test_greek_cyrillic_and_symbols_are_printed(compiles):
    text = compiles(wb.latex(["Привет, κόσμε: ε → λ ≤ A⁺ ± χ² 中", sp.Symbol("скорость") * x]))

    for word in ["Привет", "скорость", "→", "≤", "±", "χ", "[U+4E2D]"]:
        assert word in text


def test_no_character_breaks_the_build(compiles):
    codes = [*range(0x530), *range(0x1D00, 0x2300), *range(0xFB00, 0xFB10), 0x1D538, 0x1F600]
    characters = [chr(code) for code in codes]
    lines = [" ".join(characters[start : start + 50]) for start in range(0, len(codes), 50)]
    names = [sum(map(sp.Symbol, characters[start : start + 4])) for start in range(0, 0x460, 4)]

    assert compiles(wb.latex([*lines, *names, *([Heading(line), "."] for line in lines[:24])]))
