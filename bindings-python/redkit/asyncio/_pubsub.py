from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Self

from .. import _native
from .._errors import Closed
from .._types import Duration, Gap, Published
from ._loop import run


class Subscription:
    """Messages from channels. It subscribes again after a reconnect, and then gives a `Gap`."""

    def __init__(self, client: object, native: _native.Subscription) -> None:
        self._client = client
        self._native = native

    async def receive(self, wait: Duration | None = None) -> Published | Gap | None:
        """The next event, or None after `wait`. It raises `Unavailable` during a long outage."""
        while (event := self._native.take()) is None:
            if not await run(self._native.ready(wait)):
                break
        return event

    async def __aiter__(self) -> AsyncIterator[Published | Gap]:
        """Yields events until it is closed."""
        with suppress(Closed):
            while event := await self.receive():
                yield event

    async def close(self) -> None:
        self._native.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
