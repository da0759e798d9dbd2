import inspect
import threading
from collections.abc import Callable, Mapping
from typing import Self, TypeVar

from . import _native, _process
from ._base import QueueBase
from ._errors import InvalidArgument
from ._handlers import in_handler, verdict
from ._types import Duration, Health

T = TypeVar("T")

_NOT_BLOCKING = "a handler must be a plain function; for an async one, use redkit.asyncio"


def refuse_unfinished(result: object) -> None:
    """Such a handler's body has not run, so the message is not done."""
    if inspect.isawaitable(result) or inspect.isgenerator(result):
        raise InvalidArgument(_NOT_BLOCKING)


class Worker:
    """Runs a handler on daemon threads, one for each unit of concurrency, until it is stopped."""

    def __init__(
        self,
        queue: QueueBase,
        handler: Callable[[T], object],
        options: Mapping[str, object],
        wrap: Callable[[list[_native.Message]], T],
        *,
        batches: bool,
    ) -> None:
        if not callable(handler) or inspect.iscoroutinefunction(handler):
            raise InvalidArgument(_NOT_BLOCKING)
        self._queue = queue
        self._native, lanes = queue._native.consume_on_threads(options, batches)
        _process.workers.add(self._native)
        for lane in lanes:
            work = (lane, handler, wrap)
            threading.Thread(target=self._work, args=work, name="redkit", daemon=True).start()

    def _work(
        self,
        lane: _native.Lane,
        handler: Callable[[T], object],
        wrap: Callable[[list[_native.Message]], T],
    ) -> None:
        in_handler.set(True)
        outcome = None
        while job := lane.advance(outcome):
            try:
                if (result := handler(wrap(job))) is not None:
                    refuse_unfinished(result)
                outcome = None
            except BaseException as error:
                outcome = verdict(error, self._queue.name, job)
        _process.workers.discard(self._native)

    def stop(self, timeout: Duration | None = None) -> None:
        """Finishes what has started and gives back the rest, with no attempt spent.

        After `timeout`, 25 s by default, running messages stop being `held` and go back too.
        Called from a handler, it returns at once.
        """
        stopping = self._native.stop(timeout)
        if not in_handler.get():
            self._queue._client._run(stopping)

    def health(self) -> Health:
        """How it is getting on, for a health check. It costs no round trip."""
        return self._native.health()

    def wait(self) -> None:
        """Waits until it has stopped. Meanwhile Ctrl-C and SIGTERM stop every worker cleanly."""
        with _process.stopping_on_signals():
            self._queue._client._run(self._native.wait())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
