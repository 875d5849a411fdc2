"""What a user waits for in a new process: imports, compilation and a first result."""

import os
import subprocess
import sys
import tempfile

from benchmarks.harness import Comparison

FIRST_FIT = """
x = np.linspace(0, 5, 200)
model = wb.formula("a*exp(-k*x)*cos(w*x) + c")
wb.fit(model, x, np.exp(-x) * np.cos(3 * x), start={"k": 2, "w": 3.3})
"""
EVERY_LOOP = """
x = np.linspace(0, 5, 200)
y, decay = np.exp(-x) + np.sin(40 * x) / 50, wb.formula("a*exp(-k*x) + c")
wb.fit(decay, x, np.c_[y, 2 * y]).predict(x)
for model in decay, wb.formula("a*x + b"), wb.mlp(1, 10):
    trainer = wb.Trainer(model)
    trainer.update(x, y)
    trainer.predict(x)
lags = wb.Lags(y=[1], u=[0])
lags.refine(wb.fit(wb.mlp(2, 2), *lags.regressors(x, y)), x, y)
wb.LMSNetwork(covariance=np.eye(2), steering=[1, 1], step=1e-3, r=0.5).simulate([0], steps=1000)
"""
WHOLE_JACOBIAN = """
z, a, w = sp.symbols("z:3"), sp.symbols("a:400"), sp.symbols("w:100")
inputs = [a[4 * k + 3] + sum(a[4 * k + j] * z[j] for j in range(3)) for k in range(100)]
y = sum(w[k] / (1 + sp.exp(-inputs[k])) for k in range(100))
sp.lambdify([z, a, w], sp.Matrix([y]).jacobian(a + w), cse=True)([1] * 3, [0.1] * 400, [1] * 100)
"""
IMPORTS = "import numpy as np, sympy as sp, workbench as wb"


def in_new_process(work, before="", repeats=3, **environment):
    """The shortest time that `work` takes after `before`."""
    script = f"import time\n{before}\nstart = time.perf_counter()\n{work}\n"
    command = [sys.executable, "-c", script + "print(time.perf_counter() - start)"]
    options = {"env": os.environ | environment, "stderr": subprocess.DEVNULL}
    return min(float(subprocess.check_output(command, **options)) for _ in range(repeats))


def run() -> list[Comparison]:
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (in_new_process(EVERY_LOOP, IMPORTS, 1, NUMBA_CACHE_DIR=cache) for _ in "12")
    in_new_process(FIRST_FIT, IMPORTS, 1)
    another = IMPORTS + FIRST_FIT.replace("cos", "sin")
    network = "wb.mlp(3, {}, bias=False).linearize([1, 1, 1], [0.1] * {})"
    return [
        Comparison(
            "import workbench",
            in_new_process("import workbench"),
            "import sympy",
            in_new_process("import sympy"),
            1 / 1.5,
        ),
        Comparison(
            "first fit in a new process",
            in_new_process(FIRST_FIT, IMPORTS),
            "a limit",
            1.0,
            1,
            "loads Numba",
        ),
        Comparison(
            "first fit of a further formula", in_new_process(FIRST_FIT, another), "a limit", 1.0, 1
        ),
        Comparison("one-off compilation, every loop", cold - warm, "a limit", 30.0, 1),
        Comparison(
            "derive and compile 100 units",
            in_new_process(network.format(100, 500), another),
            "Matrix.jacobian, lambdify",
            in_new_process(WHOLE_JACOBIAN, IMPORTS, 1),
            10,
            "Numba already loaded",
        ),
        Comparison(
            "derive and compile 1000 units",
            in_new_process(network.format(1000, 5000), another),
            "our 5 units",
            in_new_process(network.format(5, 25), another),
        ),
    ]
