"""Aids for testing code that uses redkit. `redkit.asyncio.testing` has the calls, awaited."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Self

from . import _events, _native
from ._client import Client
from ._draining import MOST_DELIVERIES, Outcome, endless
from ._queue import Message, Queue
from ._worker import refuse_unfinished

__all__ = ["LocalServer", "drain", "lose_lock"]


class LocalServer:
    """A real server on a free loopback port. It saves nothing, and ends with this process."""

    def __init__(self, *args: str, program: str | os.PathLike[str] | None = None) -> None:
        """Starts `program`, or else `redis-server` or `valkey-server`, with `args` added."""
        native = _native.LocalServer(program, args)
        self.url: str = native.url
        self.port: int = native.port
        self.socket: Path | None = native.socket
        """Its Unix socket, except on Windows."""
        self.pid: int = native.pid
        self._native = native
        _running.add(self)

    def stop(self) -> None:
        """Kills it, and deletes its folder. A second call does nothing."""
        self._native.stop()
        _running.discard(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<redkit LocalServer {self.url}>"


_running: set[LocalServer] = set()
"""Keeps a server whose caller has kept only its URL."""


def drain(queue: Queue, handler: Callable[[Message], object], limit: int = MOST_DELIVERIES) -> int:
    """Calls `handler` on this thread until no message is ready, and returns how often.

    Outcomes are as in a worker, but a handler's error is raised here too.
    """
    for count in range(limit):
        if not (message := queue.receive(0)):
            return count
        outcome = Outcome()
        with outcome:
            refuse_unfinished(handler(message))
        if settling := outcome.settle(message):
            queue._client._run(settling)
        outcome.raise_any_error()
    if queue.stats().ready:
        raise endless(queue, limit)
    return limit


def lose_lock(client: Client, name: str) -> None:
    """Takes the lock of this name from the client's guards, as if its lease had run out."""
    client._run(client._native.lose_lock(name))
    _events.flush()
