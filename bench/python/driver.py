"""The Python driver. bench/drivers.py describes the protocol."""

import asyncio
import json
import multiprocessing
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import asynccontextmanager
from itertools import pairwise
from statistics import mean
from threading import Barrier
from typing import NamedTuple

import awaited
import blocking
from job import Figures, Job, expect, percentiles, timed
from libraries import QUEUES, Queue, open_client, open_lock

FILL_BYTES = 10**7
HOLD_SECONDS = 0.001
SEND_PAUSE = 0.002


class Turn(NamedTuple):
    start: float
    end: float
    holder: int


def on_threads(job: Job, lane: Callable[[range], int]) -> int:
    if job.width == 1:
        return lane(job.lanes[0])
    with ThreadPoolExecutor(job.width) as pool:
        return sum(pool.map(lane, job.lanes))


async def call_blocking(case: str, job: Job) -> Figures:
    call = blocking.CALLS[case](job)
    with timed() as figures:
        right = on_threads(job, lambda numbers: sum(map(bool, map(call, numbers))))
    expect("right answers", right, job.count)
    return figures


async def call_awaited(case: str, job: Job) -> Figures:
    call, check = await awaited.CALLS[case](job)

    async def lane(numbers: range) -> int:
        return [check(await call(number)) for number in numbers].count(True)

    with timed() as figures:
        right = sum(await asyncio.gather(*map(lane, job.lanes)))
    expect("right answers", right, job.count)
    return figures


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
    for first in range(0, job.count, batch):
        await queue.send_many([job.body] * min(batch, job.count - first))


def take_turns(job: Job, holder: int, ready: Barrier) -> list[Turn]:
    mutex = open_lock(job.library, open_client(job.library, job.url), job.name)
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
    gaps = [b.start - a.end for a, b in pairwise(contested)]
    return {
        "seconds": turns[-1].end - turns[0].start,
        "gap": mean(gaps),
        "inequality": (max(shares) - min(shares)) / mean(shares),
        **percentiles(gaps),
    }


async def send(job: Job) -> Figures:
    async def lane(numbers: range) -> int:
        for _ in numbers:
            await queue.send(job.body)
        return len(numbers)

    async with open_queue(job, leaves=job.count) as queue:
        with timed() as figures:
            if queue.blocks and job.width > 1:
                on_threads(job, lambda numbers: asyncio.run(lane(numbers)))
            else:
                await asyncio.gather(*map(lane, job.lanes))
    return figures


async def bulk(job: Job) -> Figures:
    async with open_queue(job, leaves=job.count) as queue:
        with timed() as figures:
            await fill(queue, job, job.width)
    return figures


async def consume(job: Job) -> Figures:
    loop, complete = asyncio.get_running_loop(), asyncio.Event()
    sizes: list[int] = []

    def handle(body: str) -> None:
        sizes.append(len(body))
        if len(sizes) == job.count:
            loop.call_soon_threadsafe(complete.set)

    async with open_queue(job, leaves=0) as queue:
        await fill(queue, job, min(100, FILL_BYTES // len(job.body)))
        with timed() as figures:
            queue.consume(handle, job.width)
            await complete.wait()
            await queue.settle()
    expect("bytes handled", sum(sizes), job.count * len(job.body))
    return figures


async def latency(job: Job) -> Figures:
    """From just before a send to its handler, in an idle worker with a client of its own."""
    delays: list[float] = []
    async with open_queue(job, leaves=0) as producer, open_queue(job, leaves=0) as consumer:
        consumer.consume(lambda sent: delays.append(time.perf_counter() - float(sent)), job.width)
        await asyncio.sleep(0.1)
        for _ in range(job.count):
            await producer.send(str(time.perf_counter()))
            await asyncio.sleep(SEND_PAUSE)
        while len(delays) < job.count:
            await asyncio.sleep(SEND_PAUSE)
        await consumer.settle()
    return {"seconds": sum(delays), **percentiles(delays)}


async def pipeline(job: Job) -> Figures:
    client, added = open_client(job.library, job.url), 0
    options = {} if job.library == "redkit" else {"transaction": False}
    name, body = job.name, job.body
    with timed() as figures:
        for first in range(0, job.count, job.width):
            batch = client.pipeline(**options)
            for number in range(first, first + job.width):
                batch.hset(f"{name}:{number}", "field", body)
            added += sum(batch.execute())
    expect("fields added", added, job.count)
    return figures


CASES: dict[str, Callable[[Job], Awaitable[Figures]]] = {
    case.__name__: case for case in (contend, send, bulk, consume, latency, pipeline)
}


async def run(case: str, job: Job) -> Figures:
    if case in CASES:
        return await CASES[case](job)
    return await (call_awaited if job.library.endswith(".asyncio") else call_blocking)(case, job)


async def main(case: str, library: str, url: str, *numbers: str) -> None:
    warmup, count, width, size = map(int, numbers)
    await run(case, Job(library, url, "warmup", warmup, width, "x" * size))
    print(json.dumps(await run(case, Job(library, url, "bench", count, width, "x" * size))))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
