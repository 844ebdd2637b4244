"""The one way to write stored data as JSON."""

from collections.abc import Callable
from typing import Any

import orjson


def dumps(value: Any, default: Callable[[Any], Any] | None = None) -> bytes:
    """JSON with whole numbers of any size. `default` converts the types that JSON lacks.

    orjson stops at 64 bits, but a stored number may be longer: PostgreSQL gives 1e20 back
    with all its digits. Such numbers are rare, so they are only looked for after a refusal.
    """
    try:
        return orjson.dumps(value, default)
    except orjson.JSONEncodeError:
        return orjson.dumps(_with_long_numbers_spelled(value), default)


def _with_long_numbers_spelled(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_long_numbers_spelled(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_long_numbers_spelled(item) for item in value]
    if isinstance(value, int) and value.bit_length() > 63:
        return orjson.Fragment(str(value))
    return value
