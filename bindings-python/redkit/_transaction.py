import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeVar, Unpack

from . import _native
from ._base import QueueBase
from ._commands import Commands, GatheredCommands
from ._errors import InvalidArgument
from ._replies import Shape
from ._types import Argument, SendOptions

if TYPE_CHECKING:
    from ._client import Client

T = TypeVar("T")
Owner: TypeAlias = _native.Client | _native.Guard | _native.Message


class Reads(Commands):
    """A transaction's reads. Every key that they touch is watched."""

    def __init__(self, client: "Client", native: _native.Transaction) -> None:
        self._run = client._run
        self._native = native

    def _command(self, args: tuple[Argument, ...], shape: Shape) -> Any:
        reply = self._run(self._native.read(args))
        return reply if shape is None else shape(reply)

    def call(self, *args: Argument) -> Any:
        """Runs any command that only reads keys."""
        return self._command(args, None)


class Writes(GatheredCommands):
    """A transaction's writes. They go when its function returns; its reads do not see them."""

    def __init__(self, native: _native.Transaction) -> None:
        self._native = native

    def _command(self, args: tuple[Argument, ...], shape: Shape) -> Self:
        self._native.write(args)
        return self

    def call(self, *args: Argument) -> Self:
        """Adds any command."""
        return self._command(args, None)

    def send(self, queue: QueueBase, data: object, **options: Unpack[SendOptions]) -> Self:
        """Adds a message that is sent if, and only if, the transaction commits."""
        if not isinstance(queue, QueueBase):
            raise InvalidArgument(f"send takes a queue, not {type(queue).__name__}")
        self._native.send(queue._native, data, options)
        return self


Function: TypeAlias = Callable[[Reads, Writes], T]


def transact(
    client: "Client", owner: Owner, function: Function[T], options: Mapping[str, object]
) -> T:
    if inspect.iscoroutinefunction(function):
        raise InvalidArgument("a transaction's function must not be async; use redkit.asyncio")
    native = client._native.transaction(owner, options)
    read, write = Reads(client, native), Writes(native)
    try:
        while True:
            try:
                result = function(read, write)
            except Exception:
                if client._run(native.conclude(False)):
                    raise
            else:
                if client._run(native.conclude(True)):
                    return result
    finally:
        native.abandon()
