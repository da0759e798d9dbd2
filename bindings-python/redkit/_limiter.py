from typing import TYPE_CHECKING

from . import _native
from ._base import HandleBase
from ._types import Admission, Argument, Duration

if TYPE_CHECKING:
    from ._client import Client


class RateLimiter(HandleBase[_native.RateLimiter]):
    """In any stretch of time, it admits for each key at most the burst and what the rate adds."""

    __slots__ = ()
    _client: "Client"

    def try_acquire(self, key: Argument = "", *, cost: int | None = None) -> Admission:
        """Spends `cost` units, 1 by default, if the key has them now."""
        return self._client._run(self._native.try_acquire((key,), cost))

    def acquire(
        self, key: Argument = "", *, cost: int | None = None, wait: Duration | None = None
    ) -> None:
        """Waits for its turn. It raises `LockTimeout` once that is known to be past `wait`."""
        self._client._run(self._native.acquire((key,), cost, wait))
