"""The Python driver. bench/run.py describes the protocol."""

import asyncio
import json
import multiprocessing
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from statistics import mean
from threading import Barrier
from typing import Any, NamedTuple

from libraries import QUEUES, Queue, open_awaited_client, open_client, open_lock
from services import SERVICES

FILL_BATCH = 100
HOLD_SECONDS = 0.001

Figures = dict[str, float]


@dataclass(frozen=True)
class Job:
    library: str
    url: str
    name: str
    count: int
    width: int
    body: str


class Turn(NamedTuple):
    start: float
    end: float
    holder: int


def expect(what: str, actual: int, expected: int) -> None:
    if actual != expected:
        raise RuntimeError(f"{actual} {what}, not {expected}")


def since(start: float) -> Figures:
    return {"seconds": time.perf_counter() - start}


@asynccontextmanager
async def open_queue(job: Job, *, leaves: int) -> AsyncIterator[Queue]:
    queue = QUEUES[job.library]()
    await queue.open(job.url, job.name)
    try:
        yield queue
        expect("queued", await queue.backlog(), leaves)
    finally:
        await queue.close()


async def fill(queue: Queue, job: Job, batch: int) -> None:
    for _ in range(job.count // batch):
        await queue.send_many([job.body] * batch)


async def lock(job: Job) -> Figures:
    mutex = open_lock(job.library, job.url, job.name)
    start = time.perf_counter()
    for _ in range(job.count):
        with mutex:
            pass
    return since(start)


def take_turns(job: Job, holder: int, ready: Barrier) -> list[Turn]:
    mutex = open_lock(job.library, job.url, job.name)
    turns = []
    with mutex:  # connects, so that no process starts behind the others
        pass
    ready.wait()
    for _ in range(job.count // job.width):
        with mutex:
            start = time.monotonic()
            time.sleep(HOLD_SECONDS)
            turns.append(Turn(start, time.monotonic(), holder))
    return turns


async def contend(job: Job) -> Figures:
    context = multiprocessing.get_context("fork")
    with context.Manager() as manager, ProcessPoolExecutor(job.width, context) as pool:
        ready = manager.Barrier(job.width)
        futures = [pool.submit(take_turns, job, holder, ready) for holder in range(job.width)]
        by_holder = [future.result() for future in futures]
    turns = sorted(turn for own in by_holder for turn in own)
    expect("overlapping turns", sum(b.start < a.end for a, b in pairwise(turns)), 0)

    # Every process gets its quota in the end, so fairness shows only until the first has had it.
    first_done = min(own[-1].start for own in by_holder)
    contested = [turn for turn in turns if turn.start <= first_done]
    taken = Counter(turn.holder for turn in contested)
    shares = [taken[holder] for holder in range(job.width)]
    return {
        "seconds": turns[-1].end - turns[0].start,
        "gap": mean(b.start - a.end for a, b in pairwise(contested)),
        "inequality": (max(shares) - min(shares)) / mean(shares),
    }


async def send(job: Job) -> Figures:
    async with open_queue(job, leaves=job.count) as queue:
        start = time.perf_counter()
        for _ in range(job.count):
            await queue.send(job.body)
        return since(start)


async def bulk(job: Job) -> Figures:
    async with open_queue(job, leaves=job.count) as queue:
        start = time.perf_counter()
        await fill(queue, job, job.width)
        return since(start)


async def consume(job: Job) -> Figures:
    loop = asyncio.get_running_loop()
    complete = asyncio.Event()
    seen, expected = 0, job.count * len(job.body)

    def handle(body: str) -> None:
        nonlocal seen
        seen += len(body)
        if seen == expected:
            loop.call_soon_threadsafe(complete.set)

    async with open_queue(job, leaves=0) as queue:
        await fill(queue, job, FILL_BATCH)
        start = time.perf_counter()
        queue.consume(handle, job.width)
        await complete.wait()
        await queue.settle()
        figures = since(start)
    expect("bytes handled", seen, expected)
    return figures


async def put(job: Job) -> Figures:
    client = open_client(job.library, job.url)
    start = time.perf_counter()
    stored = sum(client.set(job.name, job.body) for _ in range(job.count))
    figures = since(start)
    expect("stored", stored, job.count)
    return figures


async def pipeline(job: Job) -> Figures:
    client, added = open_client(job.library, job.url), 0
    options = {} if job.library == "redkit" else {"transaction": False}
    start = time.perf_counter()
    for first in range(0, job.count, job.width):
        batch = client.pipeline(**options)
        for number in range(first, first + job.width):
            batch.hset(f"{job.name}:{number}", "field", job.body)
        added += sum(batch.execute())
    figures = since(start)
    expect("fields added", added, job.count)
    return figures


async def transaction(job: Job) -> Figures:
    client, key = open_client(job.library, job.url), job.name

    def ours(read: Any, write: Any) -> None:
        write.set(key, int(read.get(key) or 0) + 1)

    def theirs(pipe: Any) -> None:
        value = int(pipe.get(key) or 0)
        pipe.multi()
        pipe.set(key, value + 1)

    arguments = (ours,) if job.library == "redkit" else (theirs, key)
    start = time.perf_counter()
    for _ in range(job.count):
        client.transaction(*arguments)
    figures = since(start)
    expect("committed", int(client.get(key)), job.count)
    return figures


async def get(job: Job) -> Figures:
    client = await open_awaited_client(job.library, job.url)
    await client.set(job.name, job.body)

    async def lane() -> int:
        return sum([len(await client.get(job.name)) for _ in range(job.count // job.width)])

    start = time.perf_counter()
    lengths = await asyncio.gather(*(lane() for _ in range(job.width)))
    figures = since(start)
    expect("bytes read", sum(lengths), job.count * len(job.body))
    return figures


async def serve(service: str, job: Job) -> Figures:
    call = SERVICES[service](job.library, job.url, job.name, job.body)
    lanes = [range(first, job.count, job.width) for first in range(job.width)]
    with ThreadPoolExecutor(job.width) as pool:
        start = time.perf_counter()
        right = sum(pool.map(lambda numbers: sum(map(call, numbers)), lanes))
        figures = since(start)
    expect("right answers", right, job.count)
    return figures


CASES: dict[str, Callable[[Job], Awaitable[Figures]]] = {
    case.__name__: case
    for case in (lock, contend, send, bulk, consume, put, pipeline, transaction, get)
} | {service: partial(serve, service) for service in SERVICES}


async def main(case: str, library: str, url: str, *numbers: str) -> None:
    warmup, count, width, size = map(int, numbers)
    await CASES[case](Job(library, url, "warmup", warmup, width, "x" * size))
    print(json.dumps(await CASES[case](Job(library, url, "bench", count, width, "x" * size))))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
