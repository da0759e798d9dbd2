"""Every feature through every language, at each size, number of callers and distance.

That is too many rows for one run, so a run draws some. A fifth size is drawn at random for each
feature, so that nothing can be tuned to the list.
"""

import random
from itertools import product

from rows import KB, Row, Work, among

SIZES = (100, KB, 64 * KB, KB * KB)
CALLERS = (1, 8, 100)
HAS_BODY = {"put", "get", "pipeline", "send", "bulk", "consume", "cache"}
# For these the width is a batch's, which is kept to about this many bytes.
BATCHED, BATCH_BYTES = {"pipeline", "bulk"}, 4 * KB * KB

NEWER: dict[str, tuple[str, ...]] = dict.fromkeys(("semaphore", "cache", "bloom", "limit"), ())
RUST = {
    **NEWER,
    **dict.fromkeys(("put", "pipeline"), ("redis",)),
    **dict.fromkeys(("send", "bulk", "consume"), ("chasquimq",)),
    "lock": ("rslock",),
    "transaction": (),
}
# Each interface's cases, with their peers.
PEERS: dict[str, dict[str, tuple[str, ...]]] = {
    "python": {
        **NEWER,
        **dict.fromkeys(("put", "pipeline", "transaction", "lock"), ("redis-py",)),
        **dict.fromkeys(("cache", "bloom"), ("pottery",)),
        "send": ("dramatiq",),
        "bulk": ("chasquimq",),
        "consume": ("chasquimq", "dramatiq"),
        "limit": ("limits",),
    },
    "asyncio": {
        **NEWER,
        **dict.fromkeys(("transaction", "lock"), ("redis-py.asyncio",)),
        **dict.fromkeys(("send", "bulk", "consume"), ("chasquimq", "bullmq")),
        "get": ("redis-py.asyncio", "valkey-glide.asyncio"),
        "limit": ("limits.asyncio",),
    },
    "node": {
        **NEWER,
        **dict.fromkeys(("get", "pipeline"), ("node-redis", "ioredis")),
        **dict.fromkeys(("lock", "semaphore", "reader", "several"), ("redis-semaphore",)),
        **dict.fromkeys(("send", "bulk", "consume"), ("bee-queue", "bullmq")),
        "transaction": ("ioredis",),
        "limit": ("rate-limiter-flexible",),
    },
    "rust": RUST,
    "cpp": dict.fromkeys(RUST, ()),
}


def row(interface: str, case: str, size: int, callers: int, deployment: str) -> Row:
    language, ours = (
        ("python", "redkit.asyncio") if interface == "asyncio" else (interface, "redkit")
    )
    entrants = among(language, ours, *PEERS[interface][case])
    entrants += among("rust", "redkit") if interface == "cpp" else ()
    width = max(1, min(callers * 10, BATCH_BYTES // size)) if case in BATCHED else callers
    title = [f"{size:,} B"] if case in HAS_BODY else []
    title.append(f"batches of {width:,}" if case in BATCHED else f"{width} at once")
    title += ["1 ms away"] if deployment == "far" else []
    work = Work(case, entrants, width, size, deployment=deployment)
    return Row(f"{interface}/{case}", ", ".join(title), work, None)


def every_row(seed: int) -> list[Row]:
    chance, rows = random.Random(seed), []
    for interface, cases in PEERS.items():
        for case in cases:
            sizes = (*SIZES, int(10 ** chance.uniform(1, 6))) if case in HAS_BODY else SIZES[:1]
            rows += [
                row(interface, case, *rest) for rest in product(sizes, CALLERS, ("single", "far"))
            ]
    return rows


def draw(rows: list[Row], count: int, seed: int) -> list[Row]:
    """Takes the features in turn, so that a draw covers as many as it can."""
    seen: dict[str, int] = {}
    ranked = []
    for one in random.Random(seed).sample(rows, len(rows)):
        seen[one.name] = seen.get(one.name, 0) + 1
        ranked.append((seen[one.name], one))
    drawn = [one for _, one in sorted(ranked, key=lambda pair: pair[0])[:count]]
    return sorted(drawn, key=lambda one: (one.work.deployment == "far", one.name))
