import json

from ._errors import InvalidArgument

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def encode(data: object) -> str:
    try:
        return _encode(data)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidArgument(
            f"a message or a cached value must be bytes, str or JSON: {error}"
        ) from error
