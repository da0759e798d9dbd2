from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeAlias, TypeVar

from .. import _native
from .._base import ClientBase
from .._commands import AwaitedCommands
from .._replies import Shape
from .._transaction import Owner, Writes
from .._types import Argument
from ._awaiting import resolved
from ._loop import run

T = TypeVar("T")


class Reads(AwaitedCommands):
    """A transaction's reads. Every key that they touch is watched."""

    def __init__(self, native: _native.Transaction) -> None:
        self._native = native

    async def _command(self, args: tuple[Argument, ...], shape: Shape) -> Any:
        return await run(self._native.read(args), shape)

    async def call(self, *args: Argument) -> Any:
        """Runs any command that only reads keys."""
        return await self._command(args, None)


Function: TypeAlias = Callable[[Reads, Writes], Awaitable[T]]


async def transact(
    client: ClientBase, owner: Owner, function: Function[T], options: Mapping[str, object]
) -> T:
    native = client._native.transaction(owner, options)
    read, write = Reads(native), Writes(native)
    try:
        while True:
            try:
                result: T = await resolved(function(read, write))
            except Exception:
                if await run(native.conclude(False)):
                    raise
            else:
                if await run(native.conclude(True)):
                    return result
    finally:
        native.abandon()
