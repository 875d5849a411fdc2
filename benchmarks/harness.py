"""What every benchmark shares: a clock, and one row of results."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@dataclass(frozen=True)
class Comparison:
    """Seconds that we and a peer take for the same work, and the ratio aimed at."""

    work: str
    ours: float
    peer_name: str
    peer: float
    target: float | None = None
    note: str = ""
    peak_bytes: int | None = None

    @property
    def ratio(self) -> float:
        return self.peer / self.ours


def seconds(work: Callable[[], object], repeats: int = 5, warm_up: bool = True) -> float:
    """The shortest wall time of `repeats` calls, after one that pays for compilation."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_bytes(work: Callable[[], object]) -> int:
    """The most memory that one call holds at a time, in Python objects and arrays."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
