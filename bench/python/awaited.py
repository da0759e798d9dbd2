"""Single calls that are awaited, made by as many tasks as the job is wide."""

from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import Any

from job import KEYS, LEASE, PLENTY, Job
from libraries import open_awaited_client

Call = tuple[Callable[[int], Awaitable[Any]], Callable[[Any], object]]
"""Does the operation of this number, and says whether its result is as it should be."""


def holding(locks: list[Any]) -> Call:
    async def call(number: int) -> bool:
        async with locks[number % len(locks)]:
            return True

    return call, bool


async def lock(job: Job) -> Call:
    client = await open_awaited_client(job.library, job.url)
    options = {"timeout": LEASE} if job.library == "redis-py.asyncio" else {}
    return holding([client.lock(name, **options) for name in job.lane_names])


async def semaphore(job: Job) -> Call:
    return holding([(await open_awaited_client(job.library, job.url)).semaphore(job.name, KEYS)])


async def get(job: Job) -> Call:
    client, name, size = await open_awaited_client(job.library, job.url), job.name, len(job.body)
    await client.set(name, job.body)
    return lambda _: client.get(name), lambda value: len(value) == size


async def transaction(job: Job) -> Call:
    client, keys = await open_awaited_client(job.library, job.url), job.lane_names

    async def ours(number: int) -> bool:
        async def increment(read: Any, write: Any) -> int:
            write.set(key, (count := int(await read.get(key) or 0)) + 1)
            return count

        key = keys[number % job.width]
        return bool(await client.transaction(increment) == number // job.width)

    async def theirs(number: int) -> bool:
        async def increment(pipe: Any) -> int:
            count = int(await pipe.get(key) or 0)
            pipe.multi()
            pipe.set(key, count + 1)
            return count

        key = keys[number % job.width]
        count = await client.transaction(increment, key, value_from_callable=True)
        return bool(count == number // job.width)

    return ours if job.library == "redkit.asyncio" else theirs, bool


async def cache(job: Job) -> Call:
    ours, keys = (await open_awaited_client(job.library, job.url)).cache(job.name), job.keys
    await ours.get_many(range(keys), lambda missing: dict.fromkeys(missing, job.body))
    return lambda number: ours.get(number % keys, str), job.body.__eq__


async def bloom(job: Job) -> Call:
    known = (await open_awaited_client(job.library, job.url)).bloom(job.name, 10**6)
    await known.add_many(range(KEYS))
    return lambda number: known.contains(number % KEYS), bool


async def limit(job: Job) -> Call:
    if job.library == "redkit.asyncio":
        limiter = (await open_awaited_client(job.library, job.url)).rate_limiter(
            job.name, PLENTY, 10**6
        )
        return lambda number: limiter.try_acquire(number % KEYS), bool
    limits, options = (
        import_module("limits"),
        {"implementation": "redispy", "max_connections": 1000},
    )
    storage = limits.storage.storage_from_string(f"async+{job.url}", **options)
    window = import_module("limits.aio.strategies").FixedWindowRateLimiter(storage)
    rate = limits.RateLimitItemPerHour(PLENTY)
    return lambda number: window.hit(rate, job.name, str(number % KEYS)), bool


CALLS = {call.__name__: call for call in (lock, semaphore, get, transaction, cache, bloom, limit)}
