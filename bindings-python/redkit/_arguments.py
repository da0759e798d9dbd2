"""Turns redis-py's kinds of argument into what is sent, and refuses what is of the wrong type."""

import contextlib
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from itertools import chain
from typing import Any, NoReturn

from ._errors import InvalidArgument
from ._types import Argument


def _refuse(name: str, expected: str, value: object) -> NoReturn:
    raise InvalidArgument(f"{name} must be {expected}, not {value!r:.40}")


def integer(name: str, value: Any, expected: str = "an integer") -> int:
    if type(value) is int:
        return value
    with contextlib.suppress(ValueError):
        if isinstance(value, str | bytes) or (
            hasattr(value, "__index__") and type(value) is not bool
        ):
            return int(value)
    _refuse(name, expected, value)


def number(name: str, value: Any) -> Argument:
    with contextlib.suppress(ValueError, TypeError):
        if type(value) is not bool and float(value) == float(value):
            return value if isinstance(value, int | float | str | bytes) else str(value)
    _refuse(name, "a number", value)


def _whole(name: str, value: Any, unit: timedelta, units: str) -> int:
    if isinstance(value, timedelta):
        # Rounded up, as an expiry of zero deletes the key.
        return -(-value // unit)
    return integer(name, value, f"a timedelta or a whole number of {units}")


def seconds(name: str, value: Any) -> int:
    return _whole(name, value, timedelta(seconds=1), "seconds")


def millis(name: str, value: Any) -> int:
    return _whole(name, value, timedelta(milliseconds=1), "milliseconds")


def unix(name: str, value: Any, per_second: int = 1) -> int:
    if isinstance(value, datetime):
        return int(value.timestamp() * per_second)
    return integer(name, value, "a datetime or an integer")


def unix_millis(name: str, value: Any) -> int:
    return unix(name, value, 1000)


def many(values: Argument | Iterable[Argument]) -> tuple[Argument, ...]:
    if isinstance(values, str | bytes | bytearray | memoryview) or not isinstance(values, Iterable):
        return (values,)
    return tuple(values)


def pairs(mapping: Mapping[Any, Argument]) -> Iterable[Argument]:
    if (type(mapping) is not dict and not isinstance(mapping, Mapping)) or not mapping:
        _refuse("mapping", "a mapping with something in it", mapping)
    return chain.from_iterable(mapping.items())


def scores(mapping: Mapping[Any, float]) -> list[Argument]:
    flat = list(pairs(mapping))
    flat[::2], flat[1::2] = [number("a score", score) for score in flat[1::2]], flat[::2]
    return flat


def fields(
    key: Any, value: Any, mapping: Mapping[Any, Argument] | None, items: Iterable[Argument] | None
) -> Iterable[Argument]:
    if mapping is None and items is None:
        if key is None:
            raise InvalidArgument("hset needs a key and a value, a mapping or items")
        return key, value
    if items is None and key is None and mapping is not None:
        return pairs(mapping)
    return (
        *(items or ()),
        *(() if key is None else (key, value)),
        *(pairs(mapping) if mapping else ()),
    )
