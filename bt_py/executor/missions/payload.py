"""Reads the payload of an ExecuteTree goal, which is whatever text a client has sent."""

from __future__ import annotations

import json
import reprlib
from typing import Any

from bt_py.core.errors import TreeError

MAX_CHARACTERS = 100_000
MAX_DEPTH = 32


def keys_of_payload(payload: str) -> dict[str, Any]:
    """Return the text as `payload`, and a JSON object's members too. Or raise TreeError."""
    if len(payload) > MAX_CHARACTERS:
        raise TreeError(f"the payload is too long: the limit is {MAX_CHARACTERS:,} characters")
    text = payload.lstrip("\ufeff \t\r\n")
    members = _read_object(text) if text.startswith("{") else {}
    for key in members:
        if not key or key.startswith("@"):
            raise TreeError(f"the payload's member {reprlib.repr(key)} cannot be a key")
    return {"payload": payload, **members}


def _read_object(text: str) -> dict[str, Any]:
    too_deep = TreeError(f"the payload is nested too deeply: the limit is {MAX_DEPTH} levels")
    try:
        members: dict[str, Any] = json.loads(text)
        # Python also reads NaN, infinity and half a character, none of which is JSON.
        json.dumps(members, allow_nan=False, ensure_ascii=False).encode()
    except ValueError as error:
        raise TreeError(f"the payload starts with '{{', but is not JSON: {error}") from None
    except RecursionError:
        raise too_deep from None
    level: list[Any] = [members]
    for _ in range(MAX_DEPTH):
        groups = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for group in groups for item in group if isinstance(item, dict | list)]
    if level:
        raise too_deep
    return members
