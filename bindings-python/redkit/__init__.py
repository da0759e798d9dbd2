"""Distributed locks and a reliable message queue on Redis and Valkey.

This is the blocking interface. `redkit.asyncio` has the same objects, awaited.
"""

from . import asyncio as asyncio
from ._base import RwLock
from ._bloom import Bloom
from ._cache import Cache
from ._client import Client, connect
from ._errors import (
    AuthError,
    Closed,
    Conflict,
    Error,
    Internal,
    InvalidArgument,
    LockLost,
    LockTimeout,
    OutcomeUnknown,
    QueueFull,
    ServerError,
    Unavailable,
    UnsafeServer,
)
from ._handlers import DeadLetter, Retry, Rollback
from ._limiter import RateLimiter
from ._lock import Guard, Lock
from ._native import Outgoing
from ._pipeline import Pipeline
from ._pubsub import Subscription
from ._queue import Message, Queue
from ._scripts import Script
from ._transaction import Reads, Writes
from ._types import Admission, Counters, Gap, Health, LockState, Party, Published, Snapshot, Stats
from ._worker import Worker

__all__ = [
    "Admission",
    "AuthError",
    "Bloom",
    "Cache",
    "Client",
    "Closed",
    "Conflict",
    "Counters",
    "DeadLetter",
    "Error",
    "Gap",
    "Guard",
    "Health",
    "Internal",
    "InvalidArgument",
    "Lock",
    "LockLost",
    "LockState",
    "LockTimeout",
    "Message",
    "OutcomeUnknown",
    "Outgoing",
    "Party",
    "Pipeline",
    "Published",
    "Queue",
    "QueueFull",
    "RateLimiter",
    "Reads",
    "Retry",
    "Rollback",
    "RwLock",
    "Script",
    "ServerError",
    "Snapshot",
    "Stats",
    "Subscription",
    "Unavailable",
    "UnsafeServer",
    "Worker",
    "Writes",
    "connect",
]
