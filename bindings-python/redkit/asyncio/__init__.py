"""redkit for asyncio. Errors, `Rollback` and the like are those of `redkit`."""

from .._transaction import Writes
from ._client import Client, connect
from ._lock import Guard, Lock
from ._pipeline import Pipeline
from ._pubsub import Subscription
from ._queue import Message, Queue
from ._transaction import Reads
from ._worker import Worker

__all__ = [
    "Client",
    "Guard",
    "Lock",
    "Message",
    "Pipeline",
    "Queue",
    "Reads",
    "Subscription",
    "Worker",
    "Writes",
    "connect",
]
