from asyncio import current_task
from typing import TYPE_CHECKING, Self, TypeVar, Unpack

from .._base import GuardBase, LockBase
from .._errors import LockLost
from .._types import Duration, TransactionOptions
from ._loop import run
from ._transaction import Function, transact

if TYPE_CHECKING:
    from ._client import Client

T = TypeVar("T")


class Guard(GuardBase):
    """Proof of holding a lock. It belongs to no task."""

    __slots__ = ()
    _client: "Client"

    async def transaction(self, function: Function[T], **options: Unpack[TransactionOptions]) -> T:
        """Like `Client.transaction`, but it commits only while the lock is held."""
        return await transact(self._client, self._native, function, options)

    async def release(self) -> None:
        """Raises `LockLost` if the lock was not held up to now. It completes even if cancelled."""
        await run(self._native.release())

    async def ended(self) -> bool:
        """Waits until it is no longer held: True if the lock was lost, False if released."""
        return await run(self._native.ended())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            await self.release()
        except LockLost:
            if failure is None:
                raise


class Lock(LockBase[Guard]):
    """A named mutex. Tasks that share one `Lock` exclude each other; it is not re-entrant."""

    __slots__ = ()
    _client: "Client"

    async def acquire(self, wait: Duration | None = None) -> Guard:
        """Waits in line, and raises `LockTimeout` after `wait`. Keep the guard: it is the lock."""
        return Guard(self._client, await run(self._native.acquire(wait)))

    async def try_acquire(self) -> Guard | None:
        """Takes the lock if it is free and nobody is waiting."""
        guard = await run(self._native.try_acquire())
        return None if guard is None else Guard(self._client, guard)

    async def __aenter__(self) -> Guard:
        guard = await self.acquire()
        self._entered.append((current_task(), guard))
        return guard

    async def __aexit__(self, failure: type[BaseException] | None, *_: object) -> None:
        await self._leave(current_task()).__aexit__(failure)
