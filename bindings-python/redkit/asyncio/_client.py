from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import Any, Self, TypeVar, Unpack

from .. import _events, _native
from .._arguments import many
from .._base import ClientBase, RwLock
from .._commands import AwaitedCommands
from .._handlers import in_handler
from .._loads import native_filter
from .._replies import Shape, scored_as
from .._types import (
    Argument,
    CacheOptions,
    ClientOptions,
    Duration,
    LockOptions,
    LockState,
    QueueOptions,
    SemaphoreOptions,
    TransactionOptions,
)
from ._bloom import Bloom
from ._cache import Cache
from ._limiter import RateLimiter
from ._lock import Lock
from ._loop import run, spawn
from ._pipeline import Pipeline
from ._pubsub import Subscription
from ._queue import Queue
from ._transaction import Function, transact

T = TypeVar("T")


class Client(ClientBase, AwaitedCommands):
    """A handle on one server. Any event loop, on any thread, may use it."""

    async def call(self, *args: Argument) -> Any:
        """Runs any command, once, and returns its reply as it came."""
        return await run(self._native.call(args))

    def _command(self, args: tuple[Argument, ...], shape: Shape) -> Awaitable[Any]:
        return run(self._native.call(args), shape)

    def pipeline(self, *, atomic: bool = False) -> Pipeline:
        """Gathers commands to send together. With `atomic`, they run as one step."""
        return Pipeline(self, self._native.pipeline(atomic))

    async def bulk_load(
        self,
        items: Iterable[T],
        add: Callable[[Pipeline, T], object],
        progress: Callable[[int], object] | None = None,
    ) -> int:
        """Has `add` put each item's commands on a pipeline, which is sent whenever it is full.

        `progress` gets the number of items loaded so far, and the result is the total.
        """
        pipeline, loaded = self.pipeline(), 0
        for batch, loaded in pipeline._batches(items, add):
            await run(batch)
            if progress:
                progress(loaded)
        return loaded

    async def transaction(self, function: Function[T], **options: Unpack[TransactionOptions]) -> T:
        """Runs `function(read, write)`, again if its reads have changed, and commits its writes."""
        return await transact(self, self._native, function, options)

    async def delete_many(self, keys: Iterable[Argument]) -> int:
        """Deletes any number of keys, in slices, and returns how many existed."""
        return await run(self._native.delete_many(many(keys)))

    async def delete_matching(self, pattern: Argument) -> int:
        """Deletes the keys that match a glob, without holding up the server."""
        return await run(self._native.delete_matching((pattern,)))

    async def _pages(
        self, scan: _native.Scan, paired: Callable[[Any], Any] | None = None
    ) -> AsyncIterator[Any]:
        while page := await run(scan.next_page()):
            for item in page if paired is None else scored_as(paired)(page):
                yield item

    def scan_iter(
        self, match: Argument | None = None, count: int | None = None, _type: str | None = None
    ) -> AsyncIterator[Any]:
        return self._pages(self._scan("SCAN", match=match, count=count, type=_type))

    def sscan_iter(
        self, name: Argument, match: Argument | None = None, count: int | None = None
    ) -> AsyncIterator[Any]:
        return self._pages(self._scan("SSCAN", name, match=match, count=count))

    def hscan_iter(
        self, name: Argument, match: Argument | None = None, count: int | None = None
    ) -> AsyncIterator[tuple[Any, Any]]:
        return self._pages(self._scan("HSCAN", name, match=match, count=count), lambda same: same)

    def zscan_iter(
        self, name: Argument, match: Argument | None = None, count: int | None = None
    ) -> AsyncIterator[tuple[Any, float]]:
        return self._pages(self._scan("ZSCAN", name, match=match, count=count), float)

    async def subscribe(
        self, *channels: Argument, patterns: Iterable[Argument] = (), buffer: int | None = None
    ) -> Subscription:
        """Subscribes. Up to `buffer` messages, 10,000 by default, wait for a slow reader."""
        subscribing = self._native.subscribe(channels, many(patterns), {"buffer": buffer})
        return Subscription(self, await run(subscribing))

    def lock(self, name: str, **options: Unpack[LockOptions]) -> Lock:
        """The mutex whose key is `name`."""
        return Lock(self, self._native.lock(name, options))

    def rwlock(self, name: str, **options: Unpack[LockOptions]) -> RwLock[Lock]:
        """The read-write lock whose key is `name`."""
        return RwLock(*(Lock(self, side) for side in self._native.rwlock(name, options)))

    def semaphore(self, name: str, permits: int, **options: Unpack[SemaphoreOptions]) -> Lock:
        """The semaphore whose key is `name`. All who use it must agree on `permits`."""
        return Lock(self, self._native.semaphore(name, {"permits": permits, **options}))

    def multi_lock(self, names: Iterable[str], **options: Unpack[LockOptions]) -> Lock:
        """The mutexes of all these names as one. Such locks cannot deadlock each other."""
        return Lock(self, self._native.multi_lock(many(names), options))

    async def inspect_lock(self, name: str) -> LockState:
        """Who holds the lock of this name, whatever its kind, and who waits for it."""
        return await run(self._native.inspect_lock(name))

    async def revoke_lock(self, name: str) -> int:
        """Stops its holders from renewing, and returns how many. Their leases then run out."""
        return await run(self._native.revoke_lock(name))

    def cache(
        self, name: str, *, bloom: Bloom | None = None, **options: Unpack[CacheOptions]
    ) -> Cache:
        """The cache of this name. With `bloom`, only keys that the filter has are loaded."""
        return Cache(self, self._native.cache(name, native_filter(bloom), options))

    def bloom(self, name: str, capacity: int, error_rate: float | None = None) -> Bloom:
        """The Bloom filter of this name. `error_rate` is 0.01 by default."""
        shape = {"capacity": capacity, "error_rate": error_rate}
        return Bloom(self, self._native.bloom(name, shape))

    def rate_limiter(
        self, name: str, limit: int, per: Duration | None = None, *, burst: int | None = None
    ) -> RateLimiter:
        """Each key gains `limit` units every `per`, 1 s by default, and saves up to `burst`."""
        rate = {"limit": limit, "per": per, "burst": burst}
        return RateLimiter(self, self._native.rate_limiter(name, rate))

    def queue(self, name: str, **options: Unpack[QueueOptions]) -> Queue:
        """The queue whose list of ready messages is `name`."""
        return Queue(self, self._native.queue(name, options))

    async def close(self, timeout: Duration | None = None) -> None:
        """Stops workers as `Worker.stop` does, releases guards, and disconnects."""
        closing = run(self._native.close(timeout))
        if in_handler.get():
            spawn(closing)
        else:
            await closing
            _events.flush()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


async def connect(
    url: str | None = None, *, decode_responses: bool = False, **options: Unpack[ClientOptions]
) -> Client:
    """Connects to `url`, or else to `$REDIS_URL`, and checks that the server answers."""
    client = Client(url, decode_responses=decode_responses, **options)
    await run(client._native.connect())
    return client
