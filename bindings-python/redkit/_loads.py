"""What the blocking and asyncio caches have in common."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from . import _native
from ._base import HandleBase
from ._errors import InvalidArgument
from ._types import Argument

K = TypeVar("K", bound=Argument)


def native_filter(bloom: HandleBase[_native.Bloom] | None) -> _native.Bloom | None:
    if bloom is None:
        return None
    if not isinstance(getattr(bloom, "_native", None), _native.Bloom):
        raise InvalidArgument(f"bloom must be a Bloom filter, not {type(bloom).__name__}")
    return bloom._native


def finish(
    load: _native.Load, loaded: Mapping[K, object]
) -> "_native.Op[list[Any] | _native.Load]":
    if not isinstance(loaded, Mapping):
        kind = type(loaded).__name__
        raise InvalidArgument(f"the loader must return a mapping of keys to values, not {kind}")
    found = {key: value for key, value in loaded.items() if value is not None}
    return load.finish(tuple(found), list(found.values()))


def existing(keys: Iterable[K], values: list[Any]) -> dict[K, Any]:
    return {key: value for key, value in zip(keys, values, strict=True) if value is not None}
