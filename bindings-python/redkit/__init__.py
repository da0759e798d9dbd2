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
from ._types import (
    Admission,
    BatchOptions,
    CacheOptions,
    ClientOptions,
    ConsumeOptions,
    Counters,
    Duration,
    Gap,
    Health,
    LockOptions,
    LockState,
    Party,
    Published,
    QueueOptions,
    SemaphoreOptions,
    SendOptions,
    Snapshot,
    Stats,
    TransactionOptions,
)
from ._worker import Worker

__all__ = [
    "Admission",
    "AuthError",
    "BatchOptions",
    "Bloom",
    "Cache",
    "CacheOptions",
    "Client",
    "ClientOptions",
    "Closed",
    "Conflict",
    "ConsumeOptions",
    "Counters",
    "DeadLetter",
    "Duration",
    "Error",
    "Gap",
    "Guard",
    "Health",
    "Internal",
    "InvalidArgument",
    "Lock",
    "LockLost",
    "LockOptions",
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
    "QueueOptions",
    "RateLimiter",
    "Reads",
    "Retry",
    "Rollback",
    "RwLock",
    "Script",
    "SemaphoreOptions",
    "SendOptions",
    "ServerError",
    "Snapshot",
    "Stats",
    "Subscription",
    "TransactionOptions",
    "Unavailable",
    "UnsafeServer",
    "Worker",
    "Writes",
    "connect",
]
