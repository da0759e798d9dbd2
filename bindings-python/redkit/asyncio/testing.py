"""The calls of `redkit.testing`, awaited."""

import inspect
from collections.abc import Callable

from .. import _events
from .._draining import MOST_DELIVERIES, Outcome, endless
from ._client import Client
from ._loop import run
from ._queue import Message, Queue

__all__ = ["drain", "lose_lock"]


async def drain(
    queue: Queue, handler: Callable[[Message], object], limit: int = MOST_DELIVERIES
) -> int:
    """Calls `handler` in this task until no message is ready, and returns how often.

    Outcomes are as in a worker, but a handler's error is raised here too.
    """
    for count in range(limit):
        if not (message := await queue.receive(0)):
            return count
        outcome = Outcome()
        with outcome:
            if inspect.isawaitable(result := handler(message)):
                await result
        if settling := outcome.settle(message):
            await run(settling)
        outcome.raise_any_error()
    if (await queue.stats()).ready:
        raise endless(queue, limit)
    return limit


async def lose_lock(client: Client, name: str) -> None:
    """Takes the lock of this name from the client's guards, as if its lease had run out."""
    await run(client._native.lose_lock(name))
    _events.flush()
