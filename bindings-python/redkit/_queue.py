from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeVar, Unpack

from ._base import MessageBase, QueueBase
from ._transaction import Function, transact
from ._types import (
    BatchOptions,
    ConsumeOptions,
    Duration,
    SendOptions,
    Snapshot,
    Stats,
    TransactionOptions,
)
from ._worker import Worker

if TYPE_CHECKING:
    from ._client import Client

T = TypeVar("T")


class Message(MessageBase):
    """One delivery of a message. Settling one that is no longer held raises `LockLost`."""

    __slots__ = ()
    _client: "Client"

    def ack(self) -> None:
        """Marks it done."""
        self._client._run(self._native.settle(None))

    def transaction(self, function: Function[T], **options: Unpack[TransactionOptions]) -> T:
        """Like `Client.transaction`, but it acks in the same commit, so its writes apply once."""
        return transact(self._client, self._native, function, options)

    def rollback(self) -> None:
        """Puts it back at the head of the queue. No attempt is spent."""
        self._client._run(self._native.settle(("rollback", None)))

    def retry(self, delay: Duration | None = None) -> None:
        """Has it delivered again after `delay`, or the queue's backoff. It spends an attempt."""
        self._client._run(self._native.settle(("retry", delay)))

    def dead_letter(self, reason: str = "") -> None:
        """Moves it to the dead letters."""
        self._client._run(self._native.settle(("dead", reason)))


class Queue(QueueBase):
    """A named queue that delivers each message until it is acked or dead."""

    __slots__ = ()
    _client: "Client"

    def send(self, data: object, **options: Unpack[SendOptions]) -> str:
        """Sends bytes, a str or a JSON value, and returns its id once the server has it."""
        return self._client._run(self._native.send(data, options))

    def send_many(self, items: Iterable[object], **options: Unpack[SendOptions]) -> list[str]:
        """Sends messages in order. The options go to each item that is not an `Outgoing`."""
        return self._client._run(self._native.send_many(items, options))

    def consume(
        self, handler: Callable[[Message], object], **options: Unpack[ConsumeOptions]
    ) -> Worker:
        """Starts calling `handler` on background threads. A message is done when it returns."""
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

    def receive(self, wait: Duration | None = None) -> Message | None:
        """Takes the next message, or returns None after `wait`. Settle it, or it comes again."""
        message = self._client._run(self._native.receive(wait))
        return None if message is None else Message(self._client, message)

    def stats(self) -> Stats:
        return self._client._run(self._native.stats())

    def peek(self, limit: int | None = None) -> list[Snapshot]:
        """Copies of the messages that are next to be delivered, 10 by default."""
        return self._client._run(self._native.peek(limit))

    def pause(self) -> None:
        """Stops deliveries to every consumer, until `resume`."""
        self._client._run(self._native.pause())

    def resume(self) -> None:
        self._client._run(self._native.resume())

    def cancel(self, id: str) -> bool:
        """Removes a message that is delayed or behind others of its group, and says if it was."""
        return self._client._run(self._native.cancel(id))

    def purge(self) -> int:
        """Deletes the messages that are waiting or delayed, and returns how many."""
        return self._client._run(self._native.purge())

    def dead_letters(self, limit: int | None = None, after: str | None = None) -> list[Snapshot]:
        """A page of dead letters, 100 by default, oldest first, from just after a `cursor`."""
        return self._client._run(self._native.dead_letters(limit, after))

    def redrive(self) -> int:
        """Queues the dead letters again, with their attempts restored, and returns how many."""
        return self._client._run(self._native.redrive())

    def purge_dead(self) -> int:
        """Deletes the dead letters, and returns how many."""
        return self._client._run(self._native.purge_dead())
