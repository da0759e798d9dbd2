from collections.abc import Iterable
from typing import Any

from ._arguments import many
from ._types import Argument


class Script:
    """A Lua script. Its source goes with each call, so no flush or restart can lose it."""

    def __init__(self, client: Any, script: str | bytes) -> None:
        self._client = client
        self.script = script

    def __call__(
        self, keys: Iterable[Argument] = (), args: Iterable[Argument] = (), client: Any = None
    ) -> Any:
        keys = many(keys)
        target = self._client if client is None else client
        return target.eval(self.script, len(keys), *keys, *many(args))
