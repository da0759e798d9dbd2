from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any, cast

from . import _native
from ._arguments import many
from ._base import HandleBase
from ._loads import K, existing, finish
from ._types import Argument

if TYPE_CHECKING:
    from ._client import Client


class Cache(HandleBase[_native.Cache]):
    """Loads each key once, however many callers in however many processes miss it together."""

    __slots__ = ()
    _client: "Client"

    def get(self, key: K, loader: Callable[[K], object]) -> Any:
        """The key's value. `loader(key)` gives bytes, a str, JSON, or None if there is none."""
        step = self._client._run(self._native.look_up((key,)))
        while isinstance(step, _native.Load):
            with closing(step):
                step = self._client._run(finish(step, {key: loader(key)}))
        return step[0]

    def get_many(
        self, keys: Iterable[K], loader: Callable[[list[K]], Mapping[K, object]]
    ) -> dict[K, Any]:
        """The values of the keys that have one. `loader(keys)` leaves out what does not exist."""
        asked = cast("tuple[K, ...]", many(keys))
        step = self._client._run(self._native.look_up(asked))
        while isinstance(step, _native.Load):
            with closing(step):
                loaded = loader([asked[position] for position in step.positions])
                step = self._client._run(finish(step, loaded))
        return existing(asked, step)

    def invalidate(self, key: Argument) -> None:
        """Forgets a key. A load that began earlier cannot store its value."""
        self._client._run(self._native.invalidate((key,)))

    def invalidate_many(self, keys: Iterable[Argument]) -> None:
        self._client._run(self._native.invalidate(many(keys)))
