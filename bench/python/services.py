"""Caches, Bloom filters and rate limiters behind one interface: a function of a number."""

from collections.abc import Callable
from importlib import import_module

from libraries import open_client

KEYS = 1000
PLENTY = 10**9

Call = Callable[[int], bool]
"""Does one operation, and says whether it came out as it should."""


def cache_hit(library: str, url: str, name: str, body: str) -> Call:
    client, loads = open_client(library, url), []

    def load(key: int) -> str:
        loads.append(key)
        return body

    if library == "redkit":
        cache = client.cache(name)

        def get(key: int) -> object:
            return cache.get(key, load)
    else:
        get = import_module("pottery").redis_cache(redis=client, key=name, timeout=300)(load)
    for key in range(KEYS):
        get(key)
    return lambda number: get(number % KEYS) == body and len(loads) == KEYS


def open_filter(library: str, url: str, name: str) -> tuple[Callable[[int], object], Call]:
    client = open_client(library, url)
    if library == "redkit":
        bloom = client.bloom(name, capacity=10**6, error_rate=0.01)
    else:
        shape = {"num_elements": 10**6, "false_positives": 0.01}
        bloom = import_module("pottery").BloomFilter(redis=client, key=name, **shape)
    return bloom.add, bloom.__contains__


def bloom_contains(library: str, url: str, name: str, body: str) -> Call:
    add, contains = open_filter(library, url, name)
    for item in range(KEYS):
        add(item)
    return lambda number: contains(number % KEYS)


def bloom_add(library: str, url: str, name: str, body: str) -> Call:
    add, contains = open_filter(library, url, name)

    def call(number: int) -> bool:
        # pottery watches the filter as it adds, so its callers conflict.
        while True:
            try:
                add(number)
            except import_module("redis").WatchError:
                continue
            return number % KEYS > 0 or contains(number)

    return call


def limit(library: str, url: str, name: str, body: str) -> Call:
    if library == "redkit":
        limiter = open_client(library, url).rate_limiter(name, PLENTY, per=10**6)
        return lambda number: limiter.try_acquire(number % KEYS).allowed
    limits = import_module("limits")
    # Its fastest strategy, which can admit twice the limit around a window's edge.
    storage = limits.storage.storage_from_string(url, max_connections=1000)
    window = limits.strategies.FixedWindowRateLimiter(storage)
    rate = limits.RateLimitItemPerHour(PLENTY)
    return lambda number: window.hit(rate, name, str(number % KEYS))


SERVICES = {service.__name__: service for service in (cache_hit, bloom_contains, bloom_add, limit)}
