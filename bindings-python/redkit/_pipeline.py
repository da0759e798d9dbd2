from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self, TypeVar

from . import _native
from ._commands import GatheredCommands
from ._errors import Error
from ._replies import Shape
from ._types import Argument

if TYPE_CHECKING:
    from ._client import Client

T = TypeVar("T")


class PipelineBase(GatheredCommands):
    def __init__(self, client: Any, native: _native.Pipeline) -> None:
        self._client = client
        self._native = native
        self._shapes: dict[int, Callable[[Any], Any]] = {}

    def _command(self, args: tuple[Argument, ...], shape: Shape) -> Self:
        position = self._native.push(args)
        if shape is not None:
            self._shapes[position] = shape
        return self

    def call(self, *args: Argument) -> Self:
        """Adds any command."""
        return self._command(args, None)

    def reset(self) -> None:
        """Discards the commands."""
        self._native.reset()
        self._shapes = {}

    def __len__(self) -> int:
        return len(self._native)

    def __bool__(self) -> bool:
        return True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.reset()

    @contextmanager
    def _shaping(self) -> Iterator[Callable[[list[Any]], list[Any]]]:
        """Yields what shapes the replies, and applies it to those of an error too."""
        shapes, self._shapes = self._shapes, {}

        def shaped(replies: list[Any]) -> list[Any]:
            for position, shape in shapes.items():
                if not isinstance(replies[position], Error):
                    replies[position] = shape(replies[position])
            return replies

        try:
            yield shaped
        except Error as error:
            error.replies = error.replies and shaped(error.replies)
            raise

    def _batches(
        self, items: Iterable[T], add: Callable[[Self, T], object]
    ) -> Iterator[tuple["_native.Op[None]", int]]:
        """Yields each batch of a bulk load, and how many items there have been up to its end."""
        native, loaded, added = self._native, 0, 0
        for added, item in enumerate(items, 1):
            add(self, item)
            if native.is_full:
                self._shapes = {}
                yield native.load(loaded), added
                loaded = added
        if added > loaded:
            yield native.load(loaded), added


class Pipeline(PipelineBase):
    """Commands that are gathered, and then sent together."""

    _client: "Client"

    def execute(self, raise_on_error: bool = True) -> list[Any]:
        """Sends the commands and returns their replies, in order. The pipeline is then empty.

        An error has every reply in `.replies`. Without `raise_on_error`, that of a command that
        ran only stands in the list.
        """
        with self._shaping() as shaped:
            return shaped(self._client._run(self._native.execute(raise_on_error)))
