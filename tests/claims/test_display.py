import sympy as sp

import workbench as wb

n, m, k, t = sp.symbols("n m k t", integer=True, positive=True)
eps = sp.Symbol("varepsilon", positive=True)
A, B, P = sp.MatrixSymbol("A", n, m), sp.MatrixSymbol("B", m, n), sp.MatrixSymbol("P", n, n)
C, W = wb.sequence("C^alpha", 1, n), wb.sequence("W", n, n)
I = sp.Identity(n)


def test_a_claim_shows_its_hypotheses_statement_and_definitions():
    gram = wb.define("G", A * A.T)
    tex = wb.latex(wb.Lemma("Order", wb.pinv(P + gram), 0, relation=">=", given={P: wb.psd()}))
    for part in ("positive semidefinite", r"(P + G)^{+}", r"\succeq", r"A A^{\mathsf{T}}"):
        assert part in tex


def test_names_stay_text():
    odd = wb.define(r"\input{x}", A)
    verdict = wb.Lemma("<script>50% & $", odd, 2 * A).check()
    assert r"\input{x}" not in wb.latex(verdict)
    assert r"50\% \& \$" in wb.latex(verdict)
    assert "<script>" not in verdict._repr_html_()


def test_claims_verdicts_and_series_compile(tmp_path, compiles):
    where = {W(0): 0, W(t): W(t - 1) + C(t).T * C(t)}
    limit = wb.Expansion(
        "Tikhonov",
        wb.inv(P + eps * I),
        (I - P * wb.pinv(P)) / eps + wb.pinv(P),
        small=eps,
        order=1,
        given={P: wb.psd()},
    )
    items = [
        wb.Lemma("Reverse order", wb.pinv(A * B), wb.pinv(B) * wb.pinv(A)).check(),
        wb.Lemma("Sum", W(t), wb.summation(C(k).T * C(k), (k, 2, t)), where=where).check(),
        wb.Lemma("Product", wb.product(W(k), (k, 1, t)), I, where=where).check(),
        wb.Lemma("Range", wb.column_space(A), wb.column_space(A * B), relation="<=").check(),
        wb.Lemma("Root", sp.sqrt(2 * P), P, relation="<=", given={P: wb.psd(2)}).check(),
        limit.check(),
        wb.Expansion("Cosine", sp.cos(eps), 1, small=eps, order=3).check(),
        wb.laurent(wb.pinv(sp.Matrix([[1, 1], [1, 1 + eps]])), eps, 1),
        wb.laurent(1 / sp.sin(eps), eps, 1),
    ]
    wb.report(tmp_path / "claims.tex", *items)
    text = compiles(tmp_path / "claims.tex")
    assert "refuted" in text
    assert "order 1.00" in text
