"""redkit for asyncio. Errors, `Rollback` and the like are those of `redkit`."""

from .._base import RwLock
from .._transaction import Writes
from ._bloom import Bloom
from ._cache import Cache
from ._client import Client, connect
from ._limiter import RateLimiter
from ._lock import Guard, Lock
from ._pipeline import Pipeline
from ._pubsub import Subscription
from ._queue import Message, Queue
from ._transaction import Reads
from ._worker import Worker

__all__ = [
    "Bloom",
    "Cache",
    "Client",
    "Guard",
    "Lock",
    "Message",
    "Pipeline",
    "Queue",
    "RateLimiter",
    "Reads",
    "RwLock",
    "Subscription",
    "Worker",
    "Writes",
    "connect",
]
