"""redkit for asyncio. Errors, `Rollback` and the like are those of `redkit`."""

from ._client import Client, connect
from ._lock import Guard, Lock
from ._queue import Message, Queue
from ._worker import Worker

__all__ = ["Client", "Guard", "Lock", "Message", "Queue", "Worker", "connect"]
