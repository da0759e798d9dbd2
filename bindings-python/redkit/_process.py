"""The whole process's part: termination signals, and exit."""

import atexit
import contextlib
import signal
import threading
import weakref
from collections.abc import Iterator

from . import _events, _native

_SIGNALS = (signal.SIGINT, signal.SIGTERM)

workers: set[_native.Worker] = set()
"""Those that are running."""

_clients: weakref.WeakSet[_native.Client] = weakref.WeakSet()
_waits = 0
_previous: dict[signal.Signals, object] = {}


def _restore() -> None:
    while _previous:
        number, handler = _previous.popitem()
        signal.signal(number, handler)  # type: ignore[arg-type]


def _stop_workers(*_: object) -> None:
    # A second signal does what it always did, for an operator who will not wait.
    _restore()
    for worker in list(workers):
        worker.stop(None)


@contextlib.contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Has Ctrl-C and SIGTERM stop every worker. Python gives signals only to the main thread."""
    global _waits
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    _waits += 1
    for number in _SIGNALS:
        if number not in _previous and signal.getsignal(number) not in (None, signal.SIG_IGN):
            _previous[number] = signal.signal(number, _stop_workers)
    try:
        yield
    finally:
        _waits -= 1
        if not _waits:
            _restore()


def tidy_at_exit(client: _native.Client) -> None:
    _clients.add(client)


@atexit.register
def _tidy() -> None:
    # A daemon thread runs on until the very end, and may be relying on a lock.
    alone = sum(not _events.is_watcher(thread) for thread in threading.enumerate()) == 1
    blocking = _native.Blocking()
    for client in list(_clients):
        blocking.run(client.exit(alone))
    _events.flush(for_good=True)
