"""Options and plain results. An option that is left out, or None, has its default."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal, TypeAlias, TypedDict

from ._errors import Error

Duration: TypeAlias = float | timedelta
"""Seconds, or a timedelta."""

Argument: TypeAlias = str | bytes | bytearray | memoryview | int | float


class ClientOptions(TypedDict, total=False):
    namespace: str | None
    """Goes in front of the name of every lock, queue, cache, filter and limiter."""
    timeout: Duration | None
    """How long a call tries to reach the server, or bears its silence. Default: 5 s."""
    allow_eviction: bool | None
    """Use locks and queues even where the server may evict their keys."""
    pool_size: int | None
    """How many blocking commands, long pipelines and transactions run at once. Default: 128."""
    pool_idle: int | None
    """How many of their connections stay open when idle. Default: 32."""
    pool_wait: Duration | None
    """How long one waits for a free connection. Default: 5 s."""
    replicas: int | None
    """How many replicas must have a write. Default: all with Sentinel or Cluster, else one."""
    warn_after: Duration | None
    """A lock or a message that is held for this long is reported. Default: 10 minutes."""


class TransactionOptions(TypedDict, total=False):
    max_attempts: int | None
    """How often the function may run before `Conflict`. Default: 1000."""
    timeout: Duration | None
    """No attempt starts after this long. Default: 30 s."""


class LockOptions(TypedDict, total=False):
    lease: Duration | None
    """How long the lock outlives a holder that dies. A live one renews it. Default: 30 s."""
    wait: Duration | None
    """How long to wait before `LockTimeout`. Default: until it is won."""
    max_hold: Duration | None
    """The lock is lost after this long, even by a live holder."""
    holder: str | None
    """A label for operators."""
    reentrant: bool | None
    """The thread, or asyncio task, that holds it may take it again."""


class SemaphoreOptions(LockOptions, total=False):
    weight: int | None
    """How many permits each acquire takes. Default: 1."""


class CacheOptions(TypedDict, total=False):
    ttl: Duration | None
    """The longest that a value counts as fresh. Default: 5 minutes."""
    jitter: float | None
    """Each value's time is cut by up to this part, at random. Default: 0.1."""
    stale: Duration | None
    """For this long after its time, others get a value while one reloads it. Default: 0."""
    miss_ttl: Duration | None
    """How long it is remembered that a key has no value. Default: 5 s."""
    wait: Duration | None
    """How long to wait for another's load before `LockTimeout`. Default: until that ends."""
    max_load: Duration | None
    """After this long a load counts as hung, and another caller takes over. Default: 1 minute."""


class QueueOptions(TypedDict, total=False):
    lease: Duration | None
    """How long messages stay with a consumer that has died. Default: 30 s."""
    max_attempts: int | None
    """A message is dead after this many failed attempts. Default: 10."""
    backoff: Duration | None
    """The delay before the first retry, which doubles each time. Default: 1 s."""
    max_backoff: Duration | None
    """The longest delay between retries. Default: 10 minutes."""
    max_rollbacks: int | None
    """A message is dead when it is rolled back more often than this."""
    max_length: int | None
    """Sends fail or wait while this many messages are waiting."""
    rate_limit: int | None
    """At most this many deliveries in any `rate_period`, over all consumers that set it."""
    rate_period: Duration | None
    """Default: 1 s."""
    dead_retention: Duration | None
    """Workers delete dead letters older than this. Default: they are kept."""
    partitions: int | None
    """Spreads it over this many slots of a Cluster. Senders must agree on it. Default: 1."""


class SendOptions(TypedDict, total=False):
    delay: Duration | None
    at: datetime | float | None
    """A datetime with a time zone, or seconds since 1970, by the server's clock."""
    priority: int | None
    """From 0, the default, to 9. Higher goes first."""
    group: str | None
    """One group's messages run one at a time, in the order they were sent."""
    dedupe_key: str | None
    """While a message with this key is waiting or running, another send returns that one's id."""
    dedupe_window: Duration | None
    """The key also holds for this long after the send, even if the message is done."""
    headers: Mapping[str, str] | None
    wait: Duration | None
    """How long to wait for room in a full queue before `QueueFull`. Default: not at all."""


class ConsumeOptions(TypedDict, total=False):
    concurrency: int | None
    """How many handlers run at once. Default: 1, which keeps the queue's order."""
    time_limit: Duration | None
    """A handler that runs for longer is signalled, and its attempt has failed."""


class BatchOptions(ConsumeOptions, total=False):
    batch_size: int | None
    """The most messages that one call of the handler gets. Default: 100."""


@dataclass(frozen=True, slots=True)
class Stats:
    """How many messages a queue has in each state."""

    ready: int
    active: int
    delayed: int
    dead: int
    paused: bool


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A copy of a message that is waiting or dead. The last three fields are for dead ones."""

    id: str | None
    data: Any
    attempts: int
    priority: int
    group: str | None
    headers: dict[str, str]
    sent_at: datetime | None
    error: str | None
    died_at: datetime | None
    cursor: str | None
    """Pass it to `dead_letters` as `after`, for the next page."""


@dataclass(frozen=True, slots=True)
class Party:
    """One who holds a lock or waits for it. Of a foreign holder only `expires_in` is known."""

    label: str | None
    host: str | None
    process: int | None
    since: datetime | None
    weight: int
    shared: bool
    expires_in: float | None
    """Seconds left of a holder's lease."""
    revoked: bool


@dataclass(frozen=True, slots=True)
class LockState:
    """A lock at one instant. `kind` is None while nobody holds it."""

    kind: Literal["mutex", "read-write", "semaphore"] | None
    permits: int | None
    holders: list[Party]
    waiters: list[Party]


@dataclass(slots=True)
class Admission:
    """A rate limiter's answer, which is true if the call may go ahead."""

    allowed: bool
    retry_after: float
    """If it is not allowed: in how many seconds it could be."""
    remaining: int

    def __bool__(self) -> bool:
        return self.allowed


@dataclass(frozen=True, slots=True)
class Published:
    """A message that was published to a channel."""

    channel: Any
    data: Any
    pattern: Any
    """The pattern that the channel matched, or None."""


@dataclass(frozen=True, slots=True)
class Gap:
    """Messages may have been missed here. The subscription is in place again."""


@dataclass(frozen=True, slots=True)
class Counters:
    """What a client has done in this process. Each only grows."""

    locks_acquired: int
    locks_lost: int
    messages_sent: int
    messages_received: int
    messages_acked: int
    messages_dead: int
    handler_errors: int
    reconnects: int
    events_dropped: int


@dataclass(frozen=True, slots=True)
class Health:
    """A worker at one instant."""

    healthy: bool
    """Whether its state is `running`."""
    state: Literal["running", "failing", "stuck", "stopping", "stopped"]
    busy: int
    """How many handlers are running."""
    longest: float
    """How many seconds the oldest of them has run."""
    error: Error | None
    """Why it is failing, or why it stopped by itself."""
