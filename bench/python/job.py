import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import quantiles

KEYS = 1000
PLENTY = 10**9
LEASE = 30

Figures = dict[str, float]


@dataclass(frozen=True)
class Job:
    library: str
    url: str
    name: str
    count: int
    width: int
    body: str

    @property
    def lanes(self) -> list[range]:
        """The numbers of the operations that each caller does."""
        return [range(first, self.count, self.width) for first in range(self.width)]

    @property
    def lane_names(self) -> list[str]:
        return [f"{self.name}:{lane}" for lane in range(self.width)]

    @property
    def keys(self) -> int:
        """How many keys a cache has."""
        return min(KEYS, 10**7 // len(self.body))


def expect(what: str, actual: int, expected: int) -> None:
    if actual != expected:
        raise RuntimeError(f"{actual} {what}, not {expected}")


@contextmanager
def timed() -> Iterator[Figures]:
    figures: Figures = {}
    input("mark\n")
    start = time.perf_counter()
    yield figures
    figures["seconds"] = time.perf_counter() - start
    input("mark\n")


def percentiles(seconds: list[float]) -> Figures:
    cuts = quantiles(seconds, n=100)
    return {"p50": cuts[49], "p99": cuts[98]}
