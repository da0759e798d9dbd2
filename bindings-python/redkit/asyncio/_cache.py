from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import closing
from typing import Any, cast

from .. import _native
from .._arguments import many
from .._base import HandleBase
from .._loads import K, existing, finish
from .._types import Argument
from ._awaiting import resolved
from ._loop import run


class Cache(HandleBase[_native.Cache]):
    """Loads each key once, however many callers in however many processes miss it together."""

    __slots__ = ()

    async def get(self, key: K, loader: Callable[[K], object]) -> Any:
        """The key's value. `loader(key)` gives bytes, a str, JSON, or None if there is none."""
        step = await run(self._native.look_up((key,)))
        while isinstance(step, _native.Load):
            with closing(step):
                step = await run(finish(step, {key: await resolved(loader(key))}))
        return step[0]

    async def get_many(
        self,
        keys: Iterable[K],
        loader: Callable[[list[K]], Mapping[K, object] | Awaitable[Mapping[K, object]]],
    ) -> dict[K, Any]:
        """The values of the keys that have one. `loader(keys)` leaves out what does not exist."""
        asked = cast("tuple[K, ...]", many(keys))
        step = await run(self._native.look_up(asked))
        while isinstance(step, _native.Load):
            with closing(step):
                loaded = await resolved(loader([asked[position] for position in step.positions]))
                step = await run(finish(step, loaded))
        return existing(asked, step)

    async def invalidate(self, key: Argument) -> None:
        """Forgets a key. A load that began earlier cannot store its value."""
        await run(self._native.invalidate((key,)))

    async def invalidate_many(self, keys: Iterable[Argument]) -> None:
        await run(self._native.invalidate(many(keys)))
