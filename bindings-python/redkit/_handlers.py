"""What a handler raises, and what the core is told about it."""

import traceback
from contextvars import ContextVar

from . import _native
from ._events import fields, log
from ._types import Duration

in_handler = ContextVar("in_handler", default=False)
"""A handler must not wait for its own worker to stop."""


class Rollback(Exception):
    """Puts the message back at the head of the queue. No attempt is spent."""


class Retry(Exception):
    """Has the message delivered again after `delay`, or the queue's backoff, for one attempt."""

    def __init__(self, delay: Duration | None = None) -> None:
        super().__init__(delay)
        self.delay = delay


class DeadLetter(Exception):
    """Moves the message to the dead letters now, with this exception's text as the reason."""


def judge(error: BaseException) -> tuple[str, object]:
    if isinstance(error, Rollback):
        return "rollback", None
    if isinstance(error, Retry):
        return "retry", error.delay
    if isinstance(error, DeadLetter):
        return "dead", error
    return "error", "".join(traceback.format_exception_only(error)).strip()


def verdict(error: BaseException, queue: str, job: list[_native.Message]) -> tuple[str, object]:
    """Logs an error here, where its traceback is."""
    judged = judge(error)
    if judged[0] == "error":
        text, extra = (
            "the handler failed on message %s of queue %r",
            fields("handler_failed", queue),
        )
        log.error(text, job[0].id, queue, exc_info=error, extra=extra)
    return judged
