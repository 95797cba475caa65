"""Reads the payload of an ExecuteTree goal, which is whatever text a client has sent."""

from __future__ import annotations

import json
import re
import reprlib
from contextlib import suppress
from typing import Any

from bt_py.core.errors import TreeError
from bt_py.ros.config.data import read_yaml

MAX_CHARACTERS = 100_000
MAX_DEPTH = 32
_BLOCK_MAP = re.compile(r"\s*(?:---\s+)?\w+:\s")


def keys_of_payload(payload: str) -> dict[str, Any]:
    """Return the text as `payload`, and a JSON or YAML map's members too. Or raise TreeError."""
    if len(payload) > MAX_CHARACTERS:
        raise TreeError(f"the payload is too long: the limit is {MAX_CHARACTERS:,} characters")
    text, members = payload.lstrip("\ufeff"), {}
    if text.lstrip().startswith("{"):
        members = _read_object(text.lstrip())
    elif _BLOCK_MAP.match(text):
        with suppress(TreeError):  # it may be a sentence with a colon
            members = read_yaml(text)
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
    except json.JSONDecodeError:
        try:
            members = read_yaml(text)
        except TreeError as error:
            why = error.message[:200]
            raise TreeError(
                f"the payload starts with '{{', but is not JSON or YAML: {why}"
            ) from None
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
