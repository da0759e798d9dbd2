"""Takes the core's events to `logging`."""

import contextlib
import logging
import math
import os
import threading
from _thread import allocate_lock, get_ident, start_new_thread
from time import monotonic, sleep

from . import _native

log = logging.getLogger("redkit")

# The thread sleeps between looks. A wait inside the core would stall gevent, and a descriptor
# to wait on could be closed, and its number reused, by a child that makes itself a daemon.
_PAUSE = 0.1
_PATIENCE = 1.0

_delivering = allocate_lock()
_started = allocate_lock()
_watcher: int | None = None


def fields(kind: str, name: str) -> dict[str, str]:
    return {"redkit_kind": kind, "redkit_name": name}


def _deliver(until: float = math.inf) -> None:
    while monotonic() < until and (event := _native.next_event()):
        is_error, kind, name, message = event
        level = logging.ERROR if is_error else logging.WARNING
        try:
            log.log(level, "%s", message, extra=fields(kind, name))
        except Exception as fault:
            threading.excepthook(
                threading.ExceptHookArgs((type(fault), fault, fault.__traceback__, None))
            )


def _watch() -> None:
    global _watcher
    _watcher = get_ident()
    while True:
        sleep(_PAUSE)
        with _delivering:
            _deliver()


def start() -> None:
    if _started.acquire(blocking=False):
        # An interpreter that is exiting starts no thread.
        with contextlib.suppress(RuntimeError):
            # Not a `threading.Thread`, as some programs join every one of those.
            start_new_thread(_watch, ())


def is_watcher(thread: threading.Thread) -> bool:
    """Logging makes it known to `threading`."""
    return thread.ident == _watcher


def flush(*, for_good: bool = False) -> None:
    """Logs what is waiting. At exit the thread must then stay away from the files that close."""
    delivering = _delivering
    if delivering.acquire(timeout=_PATIENCE):
        try:
            _deliver(monotonic() + _PATIENCE)
        finally:
            if not for_good:
                delivering.release()


def _after_fork() -> None:
    global _delivering, _started, _watcher
    was_started = _started.locked()
    _delivering, _started, _watcher = allocate_lock(), allocate_lock(), None
    if was_started:
        start()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
