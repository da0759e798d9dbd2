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
    deployment: str = "single"

    def whole(self, count: float) -> int:
        """Round up to whole batches."""
        return math.ceil(count / self.width) * self.width


@dataclass(frozen=True)
class Figure:
    read: Callable[[Sample], float]
    template: str
    is_cost: bool = False
    relative: bool = True  # whether the target is a ratio to the best peer


RATE = Figure(lambda s: s["count"] / s["seconds"], "{:,.0f}/s")
GAP = Figure(lambda s: s["gap"] * 1e6, "{:,.0f} µs", is_cost=True)
P50 = Figure(lambda s: s["p50"] * 1e6, "{:,.0f} µs", is_cost=True)
P99 = Figure(lambda s: s["p99"] * 1e6, "{:,.0f} µs", is_cost=True)
INEQUALITY = Figure(lambda s: s["inequality"], "{:.1%}", is_cost=True, relative=False)
MEMORY = Figure(lambda s: s["memory"], "{:,.0f} B", is_cost=True)
LATENESS = Figure(lambda s: s["latest"], "{:,.1f} ms", is_cost=True, relative=False)
BUSIEST = Figure(lambda s: s["busiest"], "{:.1%}", is_cost=True, relative=False)
STALL = Figure(lambda s: s["stall"], "{:,.1f} ms", is_cost=True, relative=False)


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    work: Work
    target: float | None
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
BACKLOG = Work("bulk", NODE_QUEUES[:2], width=1000, count=200_000)
KB = 1024
PY_CLIENTS = among("python", "redkit", "redis-py")
PY_AWAITED = among("python", "redkit.asyncio", "redis-py.asyncio", "valkey-glide.asyncio")
NODE_CLIENTS = among("node", "redkit", "node-redis", "ioredis")
CPP_CLIENTS = among("cpp", "redkit", "hiredis")
SPREAD = Work("consume", among("python", "redkit.partitioned", "redkit"), deployment="cluster")
FEATURES = among("node", "redkit", "bullmq")
ALONE = FEATURES[:1]


def feature(name: str, title: str, *, peer: bool = True, size: int = 100) -> Row:
    """Sends messages that use a feature and sees them through, in Node, at concurrency 100."""
    work = Work(name, FEATURES if peer else ALONE, 100, size)
    return Row(f"queue/{name}", title, work, 2 if peer else None)


def alone_and_many(name: str, case: str, peer: str, title: str) -> list[Row]:
    """Not behind the peer with one caller, and twice as fast with 100."""
    entrants = among(name.split("/")[0], "redkit", peer)
    return [
        Row(name, f"{title} ×1", Work(case, entrants), 1),
        Row(f"{name}-many", "100 callers", Work(case, entrants, 100), 2),
    ]


def latencies(name: str, title: str, work: Work) -> list[Row]:
    return [
        Row(f"{name}-p50", title, work, None, P50),
        Row(f"{name}-p99", "the same", work, None, P99),
    ]


def deployed(name: str, case: str, *peers: str, width: int = 1, target: float | None = 2) -> Row:
    """A Python row again, on the deployment that its name starts with."""
    work = Work(case, among("python", "redkit", *peers), width, deployment=name.split("/")[0])
    return Row(name, f"Python, {width:,} at a time", work, target)


ROWS = [
    Row("python/lock", "lock and release ×1", Work("lock", PY_LOCKS), 2.2),
    Row("python/contend-gap", "8 processes, 1 ms hold: gap between holders", CONTEND, 0.5, GAP),
    Row("python/contend-turns", "the same: most turns less fewest", CONTEND, 0.02, INEQUALITY),
    *latencies("python/contend", "the same: from release to the next holder", CONTEND),
    *latencies("python/latency", "from send to handler", Work("latency", PY_QUEUES, count=400)),
    Row("python/send", "×1", Work("send", PY_QUEUES), 3),
    Row("python/bulk", "batches of 1,000", Work("bulk", PY_BULK, 1000), 5),
    Row("python/consume-1", "concurrency 1", Work("consume", PY_QUEUES), 20),
    Row("python/consume-asyncio", "concurrency 100", Work("consume", PY_ASYNCIO, 100), 5),
    Row("python/set", "×1", Work("put", PY_CLIENTS), 2),
    Row(
        "python/pipeline", "10,000 HSET, building included", Work("pipeline", PY_CLIENTS, 10_000), 5
    ),
    Row("python/transaction", "read, then write, ×1", Work("transaction", PY_CLIENTS), 2.2),
    Row("python/get-asyncio", "×1", Work("get", PY_AWAITED), 1.5),
    Row("python/get-asyncio-many", "100 tasks", Work("get", PY_AWAITED, 100), 5),
    Row("node/lock", "lock and release ×1", Work("lock", NODE_LOCKS), 1),
    Row("node/lock-many", "100 names at once", Work("lock", NODE_LOCKS, 100), 2),
    Row("node/send", "×1", Work("send", NODE_QUEUES), 1),
    Row("node/send-many", "100 at once", Work("send", NODE_QUEUES, 100), 4),
    Row("node/bulk", "batches of 1,000", Work("bulk", NODE_QUEUES, 1000), 5),
    Row("node/consume-1", "concurrency 1", Work("consume", NODE_QUEUES), 40),
    Row("node/consume-many", "concurrency 100", Work("consume", NODE_QUEUES, 100), 12),
    *latencies("node/latency", "from send to handler", Work("latency", NODE_QUEUES, count=400)),
    Row("node/get", "×1", Work("get", NODE_CLIENTS), 1),
    Row("node/get-many", "100 at once", Work("get", NODE_CLIENTS, 100), 1),
    Row(
        "node/pipeline", "10,000 HSET, building included", Work("pipeline", NODE_CLIENTS, 10_000), 2
    ),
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
    Row("cpp/set", "×1", Work("put", CPP_CLIENTS), 0.9),
    Row("cpp/pipeline", "10,000 HSET, building included", Work("pipeline", CPP_CLIENTS, 10_000), 1),
    *alone_and_many("node/semaphore", "semaphore", "redis-semaphore", "take and release"),
    *alone_and_many("node/reader", "reader", "redis-semaphore", "of a read-write lock"),
    *alone_and_many("node/several", "several", "redis-semaphore", "a lock over two names"),
    *alone_and_many("node/limiter", "limit", "rate-limiter-flexible", "1,000 keys"),
    *alone_and_many("python/limiter", "limit", "limits", "1,000 keys"),
    *alone_and_many("python/cache", "cache", "pottery", "a hit"),
    *alone_and_many("python/bloom-add", "bloom_add", "pottery", "an item"),
    *alone_and_many("python/bloom-contains", "bloom", "pottery", "an item"),
    feature("plain", "no feature"),
    feature("delay", "of 1 ms"),
    feature("priority", "from 1 to 9"),
    feature("dedupe", "each key sent twice"),
    feature("headers", "one of 55 bytes; BullMQ has it in the data"),
    feature("retry", "each fails once"),
    feature("dead", "each dies, is listed and redriven, and succeeds"),
    feature("rateLimit", "set too high to hold anything up"),
    feature("large", "1 MB", size=KB * KB),
    feature("cancel", "delayed, then cancelled one by one"),
    feature("purge", "sent, then purged"),
    feature("inspect", "pause, peek at 10, resume"),
    feature("maxLength", "of 2,000, with a producer that waits", peer=False),
    feature("timeLimit", "never reached", peer=False),
    feature("batch", "handlers of 100", peer=False),
    feature("fewGroups", "10 groups", peer=False),
    feature("manyGroups", "100,000 groups", peer=False),
    Row("queue/lateness", "latest of 100 delays", Work("lateness", ALONE, count=100), 50, LATENESS),
    Row(
        "queue/stall", "longest command, at a million", Work("stall", ALONE, count=10**6), 10, STALL
    ),
    Row("memory", "on the server, per waiting message", BACKLOG, 0.5, MEMORY),
    deployed("tls/lock", "lock", "redis-py"),
    deployed("tls/pipeline", "pipeline", "redis-py", width=10_000),
    deployed("tls/consume", "consume", "dramatiq"),
    # The peers do not wait for the replica, so these show the price of doing so.
    deployed("replica/lock", "lock", "redis-py", target=None),
    deployed("replica/send", "send", "dramatiq", target=None),
    deployed("replica/bulk", "bulk", "chasquimq", width=1000),
    deployed("cluster/lock", "lock", "redis-py.cluster"),
    deployed("cluster/set", "put", "redis-py.cluster"),
    deployed("cluster/pipeline", "pipeline", "redis-py.cluster", width=10_000),
    # Beside a plain queue. An even spread over three shards is 33.3%.
    Row("cluster/partitions-load", "6 partitions: the busiest shard's share", SPREAD, 0.4, BUSIEST),
    Row("cluster/partitions-rate", "the same: consumed at concurrency 1", SPREAD, None),
]
