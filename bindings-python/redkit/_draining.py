"""What the blocking and asyncio `drain` share."""

from . import _native
from ._base import MessageBase, QueueBase
from ._handlers import judge

MOST_DELIVERIES = 10_000


def endless(queue: QueueBase, limit: int) -> RuntimeError:
    return RuntimeError(f"queue {queue.name!r} still has messages after {limit} deliveries")


class Outcome:
    """Catches what a handler raises."""

    def __init__(self) -> None:
        self._verdict: tuple[str, object] | None = None
        self._error: Exception | None = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, raised: BaseException | None, _trace: object) -> bool:
        if not isinstance(raised, Exception):
            return False
        self._verdict = judge(raised)
        self._error = raised if self._verdict[0] == "error" else None
        return True

    def settle(self, message: MessageBase) -> "_native.Op[None] | None":
        """Nothing if the handler has settled it."""
        return message._native.settle(self._verdict) if message.held else None

    def raise_any_error(self) -> None:
        if self._error is not None:
            raise self._error
