"""Distributed locks and a reliable message queue on Redis and Valkey.

This is the blocking interface. `redkit.asyncio` has the same objects, awaited.
"""

from . import asyncio as asyncio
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
from ._lock import Guard, Lock
from ._native import Outgoing
from ._queue import Message, Queue
from ._types import Snapshot, Stats
from ._worker import Worker

__all__ = [
    "AuthError",
    "Client",
    "Closed",
    "Conflict",
    "DeadLetter",
    "Error",
    "Guard",
    "Internal",
    "InvalidArgument",
    "Lock",
    "LockLost",
    "LockTimeout",
    "Message",
    "OutcomeUnknown",
    "Outgoing",
    "Queue",
    "QueueFull",
    "Retry",
    "Rollback",
    "ServerError",
    "Snapshot",
    "Stats",
    "Unavailable",
    "UnsafeServer",
    "Worker",
    "connect",
]
