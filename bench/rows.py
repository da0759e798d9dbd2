"""What the benchmark measures, against whom, and the targets."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

Sample = dict[str, float]


class Entrant(NamedTuple):
    language: str
    library: str


@dataclass(frozen=True)
class Work:
    """One call of a driver's case, made for every entrant. redkit is the first entrant."""

    case: str
    entrants: tuple[Entrant, ...]
    width: int = 1
    size: int = 100
    count: int | None = None  # None: as many as fill the measuring time

    def whole(self, count: float) -> int:
        """Round up to whole batches, both of `width` and of the 100 that fill a queue."""
        step = math.lcm(self.width, 100)
        return math.ceil(count / step) * step


@dataclass(frozen=True)
class Figure:
    read: Callable[[Sample], float]
    template: str
    is_cost: bool = False
    relative: bool = True  # whether the target is a ratio to the best peer


RATE = Figure(lambda s: s["count"] / s["seconds"], "{:,.0f}/s")
GAP = Figure(lambda s: s["gap"] * 1e6, "{:,.0f} µs", is_cost=True)
INEQUALITY = Figure(lambda s: s["inequality"], "{:.1%}", is_cost=True, relative=False)
MEMORY = Figure(lambda s: s["memory"], "{:,.0f} B", is_cost=True)


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    work: Work
    target: float
    figure: Figure = RATE


def among(language: str, *libraries: str) -> tuple[Entrant, ...]:
    return tuple(Entrant(language, library) for library in libraries)


PY_LOCKS = among("python", "redkit", "redis-py", "python-redis-lock")
PY_QUEUES = among("python", "redkit", "chasquimq", "bullmq", "dramatiq")
PY_BULK = among("python", "redkit", "chasquimq", "bullmq")
PY_ASYNCIO = among("python", "redkit.asyncio", "chasquimq", "bullmq")
NODE_LOCKS = among("node", "redkit", "redis-semaphore")
NODE_QUEUES = among("node", "redkit", "bee-queue", "bullmq")
RUST_LOCKS = among("rust", "redkit", "rslock")
RUST_QUEUES = among("rust", "redkit", "chasquimq")
CPP = among("cpp", "redkit") + among("rust", "redkit")

# redis-py is left out: its waiters sleep, so one process keeps the lock to itself.
CONTEND = Work("contend", among("python", "redkit", "python-redis-lock"), width=8, count=1200)
BACKLOG = Work("bulk", NODE_QUEUES[:2], width=1000, count=40_000)
KB = 1024

ROWS = [
    Row("python/lock", "lock and release ×1", Work("lock", PY_LOCKS), 2.2),
    Row("python/contend-gap", "8 processes, 1 ms hold: gap between holders", CONTEND, 0.5, GAP),
    Row("python/contend-turns", "the same: most turns less fewest", CONTEND, 0.02, INEQUALITY),
    Row("python/send", "×1", Work("send", PY_QUEUES), 3),
    Row("python/bulk", "batches of 1,000", Work("bulk", PY_BULK, 1000), 5),
    Row("python/consume-1", "concurrency 1", Work("consume", PY_QUEUES), 20),
    Row("python/consume-asyncio", "concurrency 100", Work("consume", PY_ASYNCIO, 100), 5),
    Row("node/lock", "lock and release ×1", Work("lock", NODE_LOCKS), 1),
    Row("node/lock-many", "100 names at once", Work("lock", NODE_LOCKS, 100), 2),
    Row("node/send", "×1", Work("send", NODE_QUEUES), 1),
    Row("node/send-many", "100 at once", Work("send", NODE_QUEUES, 100), 4),
    Row("node/bulk", "batches of 1,000", Work("bulk", NODE_QUEUES, 1000), 5),
    Row("node/consume-1", "concurrency 1", Work("consume", NODE_QUEUES), 40),
    Row("node/consume-many", "concurrency 100", Work("consume", NODE_QUEUES, 100), 12),
    Row("rust/lock", "lock and release ×1", Work("lock", RUST_LOCKS), 1.5),
    Row("rust/bulk-100b", "batches of 1,000", Work("bulk", RUST_QUEUES, 1000), 5),
    Row("rust/bulk-1kb", "batches of 1,000", Work("bulk", RUST_QUEUES, 1000, KB), 2),
    Row("rust/bulk-64kb", "batches of 20", Work("bulk", RUST_QUEUES, 20, 64 * KB), 1.5),
    Row("rust/consume-100b", "concurrency 100", Work("consume", RUST_QUEUES, 100), 3),
    Row("rust/consume-1kb", "concurrency 100", Work("consume", RUST_QUEUES, 100, KB), 2),
    Row("rust/consume-64kb", "concurrency 100", Work("consume", RUST_QUEUES, 100, 64 * KB), 1.3),
    Row("cpp/lock", "lock and release ×1", Work("lock", CPP), 0.9),
    Row("cpp/send", "×1", Work("send", CPP), 0.9),
    Row("cpp/bulk", "batches of 1,000", Work("bulk", CPP, 1000), 0.9),
    Row("cpp/consume-1", "concurrency 1", Work("consume", CPP), 0.9),
    Row("memory", "on the server, per waiting message", BACKLOG, 0.5, MEMORY),
]
