"""Gives replies the types that redis-py gives them."""

from collections.abc import Callable
from typing import Any, TypeAlias

Shape: TypeAlias = Callable[[Any], Any] | None


def text(reply: str | bytes) -> str:
    return reply if isinstance(reply, str) else reply.decode()


def true_or_none(reply: object) -> bool | None:
    return None if reply is None else True


def optional_float(reply: str | bytes | None) -> float | None:
    return None if reply is None else float(reply)


def optional_floats(reply: list[str | bytes | None]) -> list[float | None]:
    return [optional_float(item) for item in reply]


def optional_tuple(reply: list[Any] | None) -> tuple[Any, ...] | None:
    return None if reply is None else tuple(reply)


def integers(reply: list[str | bytes]) -> tuple[int, ...]:
    return tuple(map(int, reply))


def mapping(reply: list[Any]) -> dict[Any, Any]:
    return dict(zip(reply[::2], reply[1::2], strict=True))


def scored_as(cast: Callable[[Any], Any]) -> Callable[[list[Any]], list[tuple[Any, Any]]]:
    return lambda reply: list(zip(reply[::2], map(cast, reply[1::2]), strict=True))
