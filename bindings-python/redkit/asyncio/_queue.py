from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeVar, Unpack

from .._base import MessageBase, QueueBase
from .._types import (
    BatchOptions,
    ConsumeOptions,
    Duration,
    SendOptions,
    Snapshot,
    Stats,
    TransactionOptions,
)
from ._loop import run
from ._transaction import Function, transact
from ._worker import Worker

if TYPE_CHECKING:
    from ._client import Client

T = TypeVar("T")


class Message(MessageBase):
    """One delivery of a message. Settling one that is no longer held raises `LockLost`."""

    __slots__ = ()
    _client: "Client"

    async def ended(self) -> bool:
        """Waits until it is no longer held: True if it was lost, False if settled."""
        return await run(self._native.ended())

    async def ack(self) -> None:
        """Marks it done."""
        await run(self._native.settle(None))

    async def transaction(self, function: Function[T], **options: Unpack[TransactionOptions]) -> T:
        """Like `Client.transaction`, but it acks in the same commit, so its writes apply once."""
        return await transact(self._client, self._native, function, options)

    async def rollback(self) -> None:
        """Puts it back at the head of the queue. No attempt is spent."""
        await run(self._native.settle(("rollback", None)))

    async def retry(self, delay: Duration | None = None) -> None:
        """Has it delivered again after `delay`, or the queue's backoff. It spends an attempt."""
        await run(self._native.settle(("retry", delay)))

    async def dead_letter(self, reason: str = "") -> None:
        """Moves it to the dead letters."""
        await run(self._native.settle(("dead", reason)))


class Queue(QueueBase):
    """A named queue that delivers each message until it is acked or dead."""

    __slots__ = ()
    _client: "Client"

    async def send(self, data: object, **options: Unpack[SendOptions]) -> str:
        """Sends bytes, a str or a JSON value, and returns its id once the server has it."""
        return await run(self._native.send(data, options))

    async def send_many(self, items: Iterable[object], **options: Unpack[SendOptions]) -> list[str]:
        """Sends messages in order. The options go to each item that is not an `Outgoing`."""
        return await run(self._native.send_many(items, options))

    def consume(
        self, handler: Callable[[Message], object], **options: Unpack[ConsumeOptions]
    ) -> Worker:
        """Starts calling `handler` on the running loop. A message is done when it returns."""
        client = self._client
        return Worker(self, handler, options, lambda job: Message(client, job[0]), batches=False)

    def consume_batch(
        self, handler: Callable[[list[Message]], object], **options: Unpack[BatchOptions]
    ) -> Worker:
        """Like `consume`, with lists. What the handler does not settle itself gets its outcome."""
        client = self._client
        return Worker(
            self, handler, options, lambda job: [Message(client, one) for one in job], batches=True
        )

    async def receive(self, wait: Duration | None = None) -> Message | None:
        """Takes the next message, or returns None after `wait`. Settle it, or it comes again."""
        message = await run(self._native.receive(wait))
        return None if message is None else Message(self._client, message)

    async def stats(self) -> Stats:
        return await run(self._native.stats())

    async def peek(self, limit: int | None = None) -> list[Snapshot]:
        """Copies of the messages that are next to be delivered, 10 by default."""
        return await run(self._native.peek(limit))

    async def pause(self) -> None:
        """Stops deliveries to every consumer, until `resume`."""
        await run(self._native.pause())

    async def resume(self) -> None:
        await run(self._native.resume())

    async def cancel(self, id: str) -> bool:
        """Removes a message that is delayed or behind others of its group, and says if it was."""
        return await run(self._native.cancel(id))

    async def purge(self) -> int:
        """Deletes the messages that are waiting or delayed, and returns how many."""
        return await run(self._native.purge())

    async def dead_letters(
        self, limit: int | None = None, after: str | None = None
    ) -> list[Snapshot]:
        """A page of dead letters, 100 by default, oldest first, from just after a `cursor`."""
        return await run(self._native.dead_letters(limit, after))

    async def redrive(self) -> int:
        """Queues the dead letters again, with their attempts restored, and returns how many."""
        return await run(self._native.redrive())

    async def purge_dead(self) -> int:
        """Deletes the dead letters, and returns how many."""
        return await run(self._native.purge_dead())
