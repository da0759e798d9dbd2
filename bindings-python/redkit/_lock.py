from _thread import start_new_thread
from collections.abc import Callable
from threading import get_ident
from typing import TYPE_CHECKING, Self, TypeVar, Unpack

from . import _native
from ._base import GuardBase, LockBase
from ._errors import LockLost
from ._transaction import Function, transact
from ._types import Duration, TransactionOptions

if TYPE_CHECKING:
    from ._client import Client

T = TypeVar("T")


class Guard(GuardBase):
    """Proof of holding a lock. It belongs to no thread."""

    __slots__ = ()
    _client: "Client"

    def transaction(self, function: Function[T], **options: Unpack[TransactionOptions]) -> T:
        """Like `Client.transaction`, but it commits only while the lock is held."""
        return transact(self._client, self._native, function, options)

    def on_lost(self, callback: Callable[[], object]) -> None:
        """Has `callback()` run, on a thread of its own, if the lock is lost or already has been."""
        ended = self._native.ended()
        # A `threading.Thread` would count as user code that may still rely on the lock at exit.
        start_new_thread(lambda: _native.Blocking().run(ended) and callback(), ())

    def release(self) -> None:
        """Raises `LockLost` if the lock was not held up to now. A second call does nothing."""
        self._client._run(self._native.release())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            self.release()
        except LockLost:
            if failure is None:
                raise


class Lock(LockBase[Guard]):
    """A named lock of any kind. Threads that share one `Lock` contend as any others do."""

    __slots__ = ()
    _client: "Client"

    def acquire(self, wait: Duration | None = None) -> Guard:
        """Waits in line, and raises `LockTimeout` after `wait`. Keep the guard: it is the lock."""
        return Guard(self._client, self._client._run(self._native.acquire(wait, None)))

    def try_acquire(self) -> Guard | None:
        """Takes the lock if it is free and nobody is waiting."""
        guard = self._client._run(self._native.try_acquire(None))
        return None if guard is None else Guard(self._client, guard)

    def __enter__(self) -> Guard:
        return self._enter(get_ident(), self.acquire())

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._leave(get_ident()).__exit__(failure)
