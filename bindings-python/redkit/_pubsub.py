from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from . import _native
from ._errors import Closed
from ._types import Duration, Gap, Published

if TYPE_CHECKING:
    from ._client import Client


class Subscription:
    """Messages from channels. It subscribes again after a reconnect, and then gives a `Gap`."""

    def __init__(self, client: "Client", native: _native.Subscription) -> None:
        self._client = client
        self._native = native

    def receive(self, wait: Duration | None = None) -> Published | Gap | None:
        """The next event, or None after `wait`. It raises `Unavailable` during a long outage."""
        while (event := self._native.take()) is None:
            if not self._client._run(self._native.ready(wait)):
                break
        return event

    def __iter__(self) -> Iterator[Published | Gap]:
        """Yields events until it is closed."""
        with suppress(Closed):
            while event := self.receive():
                yield event

    def close(self) -> None:
        self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
