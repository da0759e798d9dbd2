from asyncio import Task, current_task
from collections.abc import Callable
from itertools import count
from typing import TYPE_CHECKING, Self, TypeVar, Unpack
from weakref import WeakKeyDictionary

from .._base import GuardBase, LockBase
from .._errors import LockLost
from .._types import Duration, TransactionOptions
from ._awaiting import resolved
from ._loop import run, spawn
from ._transaction import Function, transact

if TYPE_CHECKING:
    from ._client import Client

T = TypeVar("T")

_numbers = count()
_owners: WeakKeyDictionary[Task[object], int] = WeakKeyDictionary()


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

    def on_lost(self, callback: Callable[[], object]) -> None:
        """Has `callback()` run, and awaits it if it is async, if the lock is lost or has been."""
        ended = self._native.ended()

        async def watch() -> None:
            if await run(ended):
                await resolved(callback())

        spawn(watch())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            await self.release()
        except LockLost:
            if failure is None:
                raise


class Lock(LockBase[Guard]):
    """A named lock of any kind. Tasks that share one `Lock` contend as any others do."""

    __slots__ = ()
    _client: "Client"

    def _owner(self) -> int | None:
        if not self._native.reentrant:
            return None
        number, task = next(_numbers), current_task()
        return number if task is None else _owners.setdefault(task, number)

    async def acquire(self, wait: Duration | None = None) -> Guard:
        """Waits in line, and raises `LockTimeout` after `wait`. Keep the guard: it is the lock."""
        return Guard(self._client, await run(self._native.acquire(wait, self._owner())))

    async def try_acquire(self) -> Guard | None:
        """Takes the lock if it is free and nobody is waiting."""
        guard = await run(self._native.try_acquire(self._owner()))
        return None if guard is None else Guard(self._client, guard)

    async def __aenter__(self) -> Guard:
        return self._enter(current_task(), await self.acquire())

    async def __aexit__(self, failure: type[BaseException] | None, *_: object) -> None:
        await self._leave(current_task()).__aexit__(failure)
