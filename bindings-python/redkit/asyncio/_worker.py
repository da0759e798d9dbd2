import asyncio
import contextlib
import inspect
from collections.abc import Awaitable, Callable, Generator, Mapping
from typing import Generic, Self, TypeVar

from .. import _native, _process
from .._base import QueueBase
from .._errors import Error, InvalidArgument
from .._handlers import in_handler, verdict
from .._types import Duration, Health
from ._loop import run, spawn

T = TypeVar("T")


class Worker:
    """Runs a handler in tasks until it is stopped. One past its time, or a stop's, is cancelled."""

    def __init__(
        self,
        queue: QueueBase,
        handler: Callable[[T], object],
        options: Mapping[str, object],
        wrap: Callable[[list[_native.Message]], T],
        *,
        batches: bool,
    ) -> None:
        if not callable(handler):
            raise InvalidArgument(f"a handler must be a function, not {type(handler).__name__}")
        asyncio.get_running_loop()
        self._native, lanes = queue._native.consume_on_loop(options, batches)
        _process.workers.add(self._native)
        spawn(_Dispatcher(queue, self._native, lanes, handler, wrap).dispatch())

    async def stop(self, timeout: Duration | None = None) -> None:
        """Finishes what has started and gives back the rest, with no attempt spent.

        After `timeout`, 25 s by default, handlers are cancelled and their messages go back too.
        Called from a handler, it returns at once.
        """
        stopping = self._native.stop(timeout)
        if not in_handler.get():
            await run(stopping)

    def health(self) -> Health:
        """How it is getting on, for a health check. It costs no round trip."""
        return self._native.health()

    async def wait(self) -> None:
        """Waits until it has stopped. Meanwhile Ctrl-C and SIGTERM stop every worker cleanly."""
        with _process.stopping_on_signals():
            await run(self._native.wait())

    def __await__(self) -> Generator[None, None, Self]:
        """It is already running, so awaiting `consume` is allowed and does nothing."""
        yield from ()
        return self

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()


def _being_cancelled() -> bool:
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


class _Dispatcher(Generic[T]):
    def __init__(
        self,
        queue: QueueBase,
        worker: _native.Worker,
        lanes: _native.LoopLanes,
        handler: Callable[[T], object],
        wrap: Callable[[list[_native.Message]], T],
    ) -> None:
        self.queue, self.worker, self.lanes = queue, worker, lanes
        self.handler, self.wrap = handler, wrap
        self.tasks: dict[int, asyncio.Task[None]] = {}

    async def dispatch(self) -> None:
        in_handler.set(True)
        try:
            while await run(self.lanes.ready()):
                while started := self.lanes.start():
                    self.tasks[started[0]] = spawn(self.work(*started))
            # The core has logged it, and `wait` raises it.
            with contextlib.suppress(Error):
                await run(self.worker.wait())
        finally:
            self.worker.stop(0)
            _process.workers.discard(self.worker)
            for task in self.tasks.values():
                task.cancel()

    async def work(self, lane: int, job: list[_native.Message]) -> None:
        handler, wrap, advance, timed = (
            self.handler,
            self.wrap,
            self.lanes.advance,
            self.worker.timed,
        )
        while job:
            try:
                result = handler(wrap(job))
                if result is not None and inspect.isawaitable(result):
                    await (self.until_lost(result, job) if timed else result)
                outcome = None
            except BaseException as error:
                # A handler can also leak a cancellation that was not meant for this task.
                if isinstance(error, GeneratorExit | KeyboardInterrupt) or _being_cancelled():
                    self.lanes.abandon(lane)
                    raise
                outcome = verdict(error, self.queue.name, job)
            job = advance(lane, outcome)

    async def until_lost(self, handling: Awaitable[object], job: list[_native.Message]) -> None:
        async def watch() -> None:
            for message in job:
                if await run(message.ended()):
                    return limit.reschedule(0)

        async with asyncio.timeout(None) as limit:
            watcher = spawn(watch())
            try:
                await handling
            finally:
                watcher.cancel()
