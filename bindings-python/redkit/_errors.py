from typing import Any


class Error(Exception):
    """The base of redkit's errors. Each says what was being done, to which name, and why."""

    sent: int = 0
    """How many of the first messages of a `send_many`, or items of a `bulk_load`, went in."""
    replies: list[Any] | None = None
    """For a pipeline or a transaction applied in part: a reply, or an error, for every command."""


class LockTimeout(Error):
    """The lock stayed busy for the whole wait."""


class LockLost(Error):
    """The lease on a lock or a message ended before its holder was done."""


class Unavailable(Error):
    """The server could not be reached and the call had no effect: it is safe to repeat."""


class OutcomeUnknown(Error):
    """The request was sent and no reply came: it may have been applied."""


class AuthError(Error):
    """The server refused the credentials."""


class ServerError(Error):
    """The server replied with an error."""

    code: str | None = None
    """Its first word, such as `WRONGTYPE`."""


class Conflict(Error):
    """A transaction ran out of retries."""


class QueueFull(Error):
    """The queue has reached its `max_length`."""


class UnsafeServer(Error):
    """The server may evict the keys that the call depends on."""


class InvalidArgument(Error, ValueError, TypeError):
    """An argument is wrong, and nothing was sent."""


class Closed(Error):
    """The client is closed."""


class Internal(Error):
    """A fault in redkit, or the system refused it a thread or a descriptor."""


_KINDS = {kind.__name__: kind for kind in Error.__subclasses__()}


def from_native(
    kind: str, message: str, code: str | None, sent: int, replies: list[Any] | None
) -> Error:
    error = _KINDS[kind](message)
    error.sent, error.replies = sent, replies
    if isinstance(error, ServerError):
        error.code = code
    return error
