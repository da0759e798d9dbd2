from collections.abc import Iterable
from typing import TYPE_CHECKING

from . import _native
from ._arguments import many
from ._base import HandleBase
from ._types import Argument

if TYPE_CHECKING:
    from ._client import Client


class Bloom(HandleBase[_native.Bloom]):
    """A set that can say only "no" or "probably". It never says no to an item that was added."""

    __slots__ = ()
    _client: "Client"

    def add(self, item: Argument) -> bool:
        """Returns True if the item was certainly new."""
        return bool(self._client._run(self._native.add((item,))))

    def add_many(self, items: Iterable[Argument]) -> int:
        """Returns how many were certainly new."""
        return self._client._run(self._native.add(many(items)))

    def contains(self, item: Argument) -> bool:
        return (self._client._run(self._native.contains((item,))))[0]

    def contains_many(self, items: Iterable[Argument]) -> list[bool]:
        return self._client._run(self._native.contains(many(items)))

    def clear(self) -> None:
        """Deletes the filter, whatever its shape."""
        self._client._run(self._native.clear())

    __contains__ = contains
