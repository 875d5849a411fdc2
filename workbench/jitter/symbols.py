"""The letters of the jitter formulas, for substituting into them and for writing update rules.

Scalars: step `mu`, slope `a1`, `eps` = mu a1, sample correlation `r`, lag `n`, width `N`.
A rule is written in the input `z`, the weights `W`, the steering vector `S`, the covariance `R`,
the projector `P` = I - S S^H / S^H S, the output `y` = z^H W, the gain `g` = S^H W and, for a
supervised rule, the error `e` = d - y.
"""

import sympy as sp

mu, a1, eps, M, sigma = sp.symbols("mu a_1 varepsilon M sigma", positive=True)
r, r_v = sp.symbols("r r_v", real=True)
n = sp.Symbol("n", integer=True)
N, alpha = sp.symbols("N alpha", integer=True, positive=True)

R, B, R_SS, P = (sp.MatrixSymbol(name, N, N) for name in ("R", "B", "R_SS", "P"))
z, W, S = (sp.MatrixSymbol(name, N, 1) for name in ("z", "W", "S"))
y, g, e = sp.symbols("y g e")

# A hidden layer enters only through G = 1^T W, s = S^H 1 and g.
G, s = sp.symbols("G s")

# The layer coefficients A[alpha, i] and the layers' correlations K[alpha].
A, K = sp.IndexedBase("A"), sp.IndexedBase("K")

# The scene, as the first-order theory sees it; `closed_forms.DEFINITIONS` says what each is.
p0, T, lam, kappa, rho, q = sp.symbols("p_0 T lambda kappa rho q", positive=True)
w0 = sp.MatrixSymbol("w_0", N, 1)

# The order in which letters are written.
ORDER = (mu, a1, eps, p0, lam, sigma, M, N, r, r_v, n)
