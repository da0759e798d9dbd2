"""Single calls that block, made by as many threads as the job is wide."""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

from job import KEYS, PLENTY, Job
from libraries import open_client, open_lock

Call = Callable[[int], object]
"""Does the operation of this number, and says whether it came out as it should."""


def holding(locks: list[Any]) -> Call:
    def call(number: int) -> bool:
        with locks[number % len(locks)]:
            return True

    return call


def lock(job: Job) -> Call:
    client = open_client(job.library, job.url)
    return holding([open_lock(job.library, client, name) for name in job.lane_names])


def semaphore(job: Job) -> Call:
    return holding([open_client(job.library, job.url).semaphore(job.name, KEYS)])


def put(job: Job) -> Call:
    client, name, body = open_client(job.library, job.url), job.name, job.body
    return lambda _: client.set(name, body)


def transaction(job: Job) -> Call:
    client, keys = open_client(job.library, job.url), job.lane_names

    def ours(number: int) -> bool:
        def increment(read: Any, write: Any) -> int:
            write.set(key, (count := int(read.get(key) or 0)) + 1)
            return count

        key = keys[number % job.width]
        return bool(client.transaction(increment) == number // job.width)

    def theirs(number: int) -> bool:
        def increment(pipe: Any) -> int:
            count = int(pipe.get(key) or 0)
            pipe.multi()
            pipe.set(key, count + 1)
            return count

        key = keys[number % job.width]
        count = client.transaction(increment, key, value_from_callable=True)
        return bool(count == number // job.width)

    return ours if job.library == "redkit" else theirs


def cache(job: Job) -> Call:
    client, keys, loads = open_client(job.library, job.url), job.keys, []

    def load(key: int) -> str:
        loads.append(key)
        return job.body

    if job.library == "redkit":
        ours = client.cache(job.name)

        def get(key: int) -> object:
            return ours.get(key, load)
    else:
        get = import_module("pottery").redis_cache(redis=client, key=job.name, timeout=300)(load)
    for key in range(keys):
        get(key)
    return lambda number: get(number % keys) == job.body and len(loads) == keys


def open_filter(job: Job) -> Any:
    client = open_client(job.library, job.url)
    if job.library == "redkit":
        return client.bloom(job.name, capacity=10**6, error_rate=0.01)
    shape = {"num_elements": 10**6, "false_positives": 0.01}
    return import_module("pottery").BloomFilter(redis=client, key=job.name, **shape)


def bloom(job: Job) -> Call:
    known = open_filter(job)
    for item in range(KEYS):
        known.add(item)
    return lambda number: number % KEYS in known


def bloom_add(job: Job) -> Call:
    known, conflict = open_filter(job), import_module("redis").WatchError

    def call(number: int) -> bool:
        # pottery watches the filter in every call, so its callers conflict.
        while True:
            with suppress(conflict):
                known.add(number)
                return number % KEYS > 0 or number in known

    return call


def limit(job: Job) -> Call:
    if job.library == "redkit":
        limiter = open_client(job.library, job.url).rate_limiter(job.name, PLENTY, per=10**6)
        return lambda number: limiter.try_acquire(number % KEYS).allowed
    limits = import_module("limits")
    # Its fastest strategy, which can admit twice the limit around a window's edge.
    storage = limits.storage.storage_from_string(job.url, max_connections=1000)
    window = limits.strategies.FixedWindowRateLimiter(storage)
    rate = limits.RateLimitItemPerHour(PLENTY)
    return lambda number: window.hit(rate, job.name, str(number % KEYS))


CALLS = {
    call.__name__: call
    for call in (lock, semaphore, put, transaction, cache, bloom, bloom_add, limit)
}
