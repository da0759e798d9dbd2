import inspect
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


async def resolved(result: T | Awaitable[T]) -> T:
    """The result of a user's function, whether or not that is async."""
    return await result if inspect.isawaitable(result) else result
