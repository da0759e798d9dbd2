"""What the blocking and asyncio objects have in common: all that does not wait."""

import warnings
from typing import Any, Generic, TypeVar, Unpack

from . import _events, _native, _process
from ._scripts import Script
from ._types import Argument, ClientOptions, Counters

G = TypeVar("G")
L = TypeVar("L")
N = TypeVar("N")
_UNREAD: Any = object()


class ClientBase:
    def __init__(
        self,
        url: str | None = None,
        *,
        decode_responses: bool = False,
        **options: Unpack[ClientOptions],
    ) -> None:
        """Connects on first use, to `url` or else to `$REDIS_URL`."""
        self._native = _native.Client(url, bool(decode_responses), options)
        _process.tidy_at_exit(self._native)
        _events.start()

    def counters(self) -> Counters:
        """What it has done in this process so far. It costs no round trip."""
        return Counters(**self._native.counters())

    def set_credentials(self, user: str | None, password: str) -> None:
        """Replaces the URL's credentials. Held locks and running workers carry on."""
        self._native.set_credentials(user, password)

    def register_script(self, script: str | bytes) -> Script:
        """A Lua script to call as `script(keys, args)`, here or with `client=` a pipeline."""
        return Script(self, script)

    def _scan(self, *head: Argument, match: Argument | None, **options: object) -> _native.Scan:
        return self._native.scan(head, () if match is None else (match,), options)

    def __repr__(self) -> str:
        return f"<redkit {self._native!r}>"


class LockBase(Generic[G]):
    __slots__ = ("_client", "_entered", "_native")

    def __init__(self, client: Any, native: _native.Lock) -> None:
        self._client = client
        self._native = native
        self._entered: dict[tuple[object, int], G] = {}

    @property
    def name(self) -> str:
        """The lock's key, namespace included."""
        return self._native.name

    # These take no lock of their own, which a forked child could inherit locked.
    def _enter(self, owner: object, guard: G) -> G:
        depth = 0
        while self._entered.setdefault((owner, depth), guard) is not guard:
            depth += 1
        return guard

    def _leave(self, owner: object) -> G:
        """Finds a `with` block's guard."""
        depth = 0
        while (owner, depth + 1) in self._entered:
            depth += 1
        guard = self._entered.pop((owner, depth), None)
        # Some frameworks leave a block on another thread or task than the one that entered it.
        while guard is None:
            guard = self._entered.pop(next(iter(self._entered.copy())), None)
        return guard


class RwLock(Generic[L]):
    """One writer or any number of readers, served in the order that they came."""

    __slots__ = ("_read", "_write")

    def __init__(self, read: L, write: L) -> None:
        self._read = read
        self._write = write

    def read(self) -> L:
        """The lock that readers share."""
        return self._read

    def write(self) -> L:
        """The lock that a writer has alone."""
        return self._write


class GuardBase:
    __slots__ = ("__weakref__", "_client", "_native")

    def __init__(self, client: Any, native: _native.Guard) -> None:
        self._native = native
        self._client = client

    @property
    def name(self) -> str:
        """The lock's key, namespace included."""
        return self._native.name

    @property
    def fence(self) -> int:
        """A number that is larger with every grant of this lock."""
        return self._native.fence

    @property
    def fences(self) -> dict[str, int]:
        """Each of the lock's names, and its fence."""
        return dict(self._native.fences)

    @property
    def held(self) -> bool:
        """False as soon as the lease can no longer be trusted. It costs no round trip."""
        return self._native.held

    def check(self) -> None:
        """Raises `LockLost` unless the lock is held."""
        self._native.check()

    def __del__(self) -> None:
        if self._native.held:
            warnings.warn(f"{self!r} was never released", ResourceWarning, 2, source=self)

    def __repr__(self) -> str:
        return f"<redkit Guard {self.name!r} fence={self.fence}>"


class HandleBase(Generic[N]):
    __slots__ = ("_client", "_native")

    def __init__(self, client: Any, native: N) -> None:
        self._client = client
        self._native = native


class QueueBase(HandleBase[_native.Queue]):
    __slots__ = ()

    @property
    def name(self) -> str:
        """The key of the queue's list of ready messages, namespace included."""
        return self._native.name


class MessageBase:
    __slots__ = ("_client", "_data", "_native")

    def __init__(self, client: Any, native: _native.Message) -> None:
        self._client = client
        self._native = native
        self._data = _UNREAD

    @property
    def data(self) -> Any:
        """Bytes, a str or a JSON value, as it was sent."""
        if self._data is _UNREAD:
            self._data = self._native.data
        return self._data

    @property
    def id(self) -> str:
        return self._native.id

    @property
    def attempt(self) -> int:
        """Which attempt this is, from 1."""
        return self._native.attempt

    @property
    def rollbacks(self) -> int:
        return self._native.rollbacks

    @property
    def group(self) -> str | None:
        return self._native.group

    @property
    def headers(self) -> dict[str, str]:
        return self._native.headers

    @property
    def held(self) -> bool:
        """False once it is settled, or its handler should give up: it will be delivered again."""
        return self._native.held

    def __repr__(self) -> str:
        return f"<redkit Message {self.id} attempt={self.attempt}>"
