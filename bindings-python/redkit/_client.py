import threading
from typing import Any, Self, Unpack

from . import _native
from ._base import ClientBase
from ._handlers import in_handler
from ._lock import Lock
from ._queue import Queue
from ._types import Argument, ClientOptions, Duration, LockOptions, QueueOptions


class Client(ClientBase):
    """A handle on one server. Any thread or forked child may use it."""

    def __init__(
        self,
        url: str | None = None,
        *,
        decode_responses: bool = False,
        **options: Unpack[ClientOptions],
    ) -> None:
        super().__init__(url, decode_responses=decode_responses, **options)
        self._run = _native.Blocking().run

    def call(self, *args: Argument) -> Any:
        """Runs any command, once, and returns its reply as it came."""
        return self._run(self._native.call(args))

    def lock(self, name: str, **options: Unpack[LockOptions]) -> Lock:
        """The lock whose key is `name`."""
        return Lock(self, self._native.lock(name, options))

    def queue(self, name: str, **options: Unpack[QueueOptions]) -> Queue:
        """The queue whose list of ready messages is `name`."""
        return Queue(self, self._native.queue(name, options))

    def close(self, timeout: Duration | None = None) -> None:
        """Stops workers as `Worker.stop` does, releases guards, and disconnects."""
        closing = self._native.close(timeout)
        if in_handler.get():
            threading.Thread(target=self._run, args=(closing,), daemon=False).start()
        else:
            self._run(closing)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(
    url: str | None = None, *, decode_responses: bool = False, **options: Unpack[ClientOptions]
) -> Client:
    """Connects to `url`, or else to `$REDIS_URL`, and checks that the server answers."""
    client = Client(url, decode_responses=decode_responses, **options)
    client._run(client._native.connect())
    return client
