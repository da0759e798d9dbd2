"""Checks that redkit is as fast at full scale as at a tenth of it, and prints a Markdown table.

It needs about 2 GB of memory for the server, and a few minutes.
"""

import asyncio
import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from threading import Event

import deployments
import redkit
import throwaway
from drivers import cpu_seconds

BODY = "x" * 100
BATCH = 1000
TURNS = 20_000
IDLE_SECONDS = 10

Rates = dict[str, float]


def rate(count: int, work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return count / (time.perf_counter() - start)


def backlog(url: str, count: int) -> Rates:
    queue, complete, seen = redkit.connect(url).queue("q"), Event(), 0

    def handle(_: redkit.Message) -> None:
        nonlocal seen
        seen += 1
        if seen == count:
            complete.set()

    def send() -> None:
        for _ in range(count // BATCH):
            queue.send_many([BODY] * BATCH)

    def consume() -> None:
        with queue.consume(handle):
            complete.wait()

    rates = {"sent": rate(count, send), "consumed": rate(count, consume)}
    assert (seen, queue.stats().ready, queue.stats().active) == (count, 0, 0)
    return rates


def take_locks(url: str, callers: int, turns: int, name: Callable[[int], str]) -> float:
    async def lane(client: redkit.asyncio.Client, first: int) -> None:
        for number in range(first, turns, callers):
            async with client.lock(name(number)):
                pass

    async def run() -> None:
        async with await redkit.asyncio.connect(url) as client:
            await asyncio.gather(*(lane(client, first) for first in range(callers)))

    return rate(turns, lambda: asyncio.run(run()))


def names(url: str, count: int) -> Rates:
    rates = {"taken and released": take_locks(url, 100, count, str)}
    client, deadline = redkit.connect(url), time.monotonic() + 30
    while next(client.scan_iter(), None):
        assert time.monotonic() < deadline, "keys were left behind"
    return rates


def waiters(url: str, count: int) -> Rates:
    return {"turns": take_locks(url, count, TURNS, lambda _: "one")}


def with_memory(work: Callable[[str, int], Rates], url: str, count: int) -> tuple[Rates, int]:
    return work(url, count), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def compare(
    servers: deployments.Deployment, work: Callable[[str, int], Rates], what: str, count: int
) -> None:
    results = []
    for size in (count // 10, count):
        servers.empty()
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            results.append(fresh.submit(with_memory, work, servers.url, size).result())
    (small, small_memory), (full, memory) = results
    for name in full:
        rates = f"{small[name]:,.0f}/s | {full[name]:,.0f}/s | {full[name] / small[name]:.2f}×"
        print(
            f"| {count:,} {what}: {name} | {rates} | {small_memory} MB, {memory} MB |", flush=True
        )


def idle_workers(servers: deployments.Deployment, count: int) -> None:
    def server_load() -> float:
        pids = [servers.primaries[0].process.pid]
        before = cpu_seconds(pids)
        time.sleep(IDLE_SECONDS)
        return (cpu_seconds(pids) - before) / IDLE_SECONDS

    servers.empty()
    alone = server_load()
    workers = [redkit.connect(servers.url).queue("q").consume(print) for _ in range(count)]
    time.sleep(2)
    print(f"\n{count} idle workers, each with its own client, take the server from", end=" ")
    print(f"{alone:.2%} of a core to {server_load():.2%}.")
    for worker in workers:
        worker.stop()


def main() -> None:
    throwaway.clean_up_on_sigterm()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 10_000), most))
    print("| Work | At a tenth | In full | Ratio | The client's peak memory at each |")
    print("|---|--:|--:|--:|--:|")
    with deployments.start("single") as servers:
        compare(servers, backlog, "waiting messages", 10**7)
        compare(servers, names, "lock names", 10**6)
        compare(servers, waiters, "waiters on one lock", 1000)
        idle_workers(servers, 200)


if __name__ == "__main__":
    main()
