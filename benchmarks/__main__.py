"""Run the benchmarks named on the command line, or all of them, on one thread."""

import importlib
import os
import platform
import sys

TOPICS = [
    "online",
    "machine",
    "streams",
    "fitting",
    "dynamics",
    "estimator",
    "claims",
    "jitter",
    "waiting",
    "commands",
]


def duration(seconds: float) -> str:
    for unit, size in ("s", 1), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= size:
            return f"{seconds / size:,.3g} {unit}" if seconds < 1000 else f"{seconds:,.0f} s"
    return f"{seconds * 1e9:.0f} ns"


def main() -> None:
    # Before NumPy or JAX is imported, so that we and every peer get the same single thread.
    for name in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NPROC":
        os.environ[name] = "1"
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
    print(f"Python {platform.python_version()} on {platform.machine()}, one thread, float64")
    for topic in sys.argv[1:] or TOPICS:
        print(f"\n## {topic}\n", flush=True)
        rows = importlib.import_module(f"benchmarks.{topic}").run()
        print("\n| Work | Ours | Peer | Its time | Ratio | Aim | Peak memory | Note |")
        print("|---" * 8 + "|")
        for row in rows:
            aim = (
                ""
                if row.target is None
                else f"{row.target:.3g}" + ", missed" * (row.ratio < row.target)
            )
            memory = "" if row.peak_bytes is None else f"{row.peak_bytes / 1e6:.2g} MB"
            ratio = f"{row.ratio:,.0f}" if row.ratio >= 100 else f"{row.ratio:.3g}"
            cells = [row.work, duration(row.ours), row.peer_name, duration(row.peer), ratio]
            print("| " + " | ".join([*cells, aim, memory, row.note]) + " |", flush=True)


if __name__ == "__main__":
    main()
