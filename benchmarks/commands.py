"""The command line, from start to exit, with its loops already compiled."""

import subprocess
import sys
import tempfile

from benchmarks.harness import Comparison, seconds

LIMITS = {"verify separable": 30.0, "reproduce example-2": 90.0, "report .": 60.0}


def run() -> list[Comparison]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for command, limit in LIMITS.items():
            words = [sys.executable, "-m", "workbench", *command.split()]

            def call(words=words):
                subprocess.run(words, cwd=folder, check=True, capture_output=True)

            taken = seconds(call, repeats=1, warm_up=False)
            rows.append(Comparison(f"workbench {command}", taken, "a limit", limit, 1, "all cores"))
    return rows
