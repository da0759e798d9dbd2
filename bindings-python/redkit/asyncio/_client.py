from typing import Any, Self, Unpack

from .._base import ClientBase
from .._handlers import in_handler
from .._types import Argument, ClientOptions, Duration, LockOptions, QueueOptions
from ._lock import Lock
from ._loop import run, spawn
from ._queue import Queue


class Client(ClientBase):
    """A handle on one server. Any event loop, on any thread, may use it."""

    async def call(self, *args: Argument) -> Any:
        """Runs any command, once, and returns its reply as it came."""
        return await run(self._native.call(args))

    def lock(self, name: str, **options: Unpack[LockOptions]) -> Lock:
        """The lock whose key is `name`."""
        return Lock(self, self._native.lock(name, options))

    def queue(self, name: str, **options: Unpack[QueueOptions]) -> Queue:
        """The queue whose list of ready messages is `name`."""
        return Queue(self, self._native.queue(name, options))

    async def close(self, timeout: Duration | None = None) -> None:
        """Stops workers as `Worker.stop` does, releases guards, and disconnects."""
        closing = run(self._native.close(timeout))
        if in_handler.get():
            spawn(closing)
        else:
            await closing

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


async def connect(
    url: str | None = None, *, decode_responses: bool = False, **options: Unpack[ClientOptions]
) -> Client:
    """Connects to `url`, or else to `$REDIS_URL`, and checks that the server answers."""
    client = Client(url, decode_responses=decode_responses, **options)
    await run(client._native.connect())
    return client
