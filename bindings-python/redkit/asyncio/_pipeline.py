from typing import Any, Self

from .._pipeline import PipelineBase
from ._loop import run


class Pipeline(PipelineBase):
    """Commands that are gathered, and then sent together. Only `execute` is awaited."""

    async def execute(self, raise_on_error: bool = True) -> list[Any]:
        """Sends the commands and returns their replies, in order. The pipeline is then empty.

        An error has every reply in `.replies`. Without `raise_on_error`, that of a command that
        ran only stands in the list.
        """
        with self._shaping() as shaped:
            return shaped(await run(self._native.execute(raise_on_error)))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.reset()
