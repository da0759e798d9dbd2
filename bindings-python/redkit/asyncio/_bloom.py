from collections.abc import Iterable

from .. import _native
from .._arguments import many
from .._base import HandleBase
from .._types import Argument
from ._loop import run


class Bloom(HandleBase[_native.Bloom]):
    """A set that can say only "no" or "probably". It never says no to an item that was added."""

    __slots__ = ()

    async def add(self, item: Argument) -> bool:
        """Returns True if the item was certainly new."""
        return bool(await run(self._native.add((item,))))

    async def add_many(self, items: Iterable[Argument]) -> int:
        """Returns how many were certainly new."""
        return await run(self._native.add(many(items)))

    async def contains(self, item: Argument) -> bool:
        return (await run(self._native.contains((item,))))[0]

    async def contains_many(self, items: Iterable[Argument]) -> list[bool]:
        return await run(self._native.contains(many(items)))

    async def clear(self) -> None:
        """Deletes the filter, whatever its shape."""
        await run(self._native.clear())
