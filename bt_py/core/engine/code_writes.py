"""Finds the keys that a class writes through `self.blackboard`, before it has ever run."""

from __future__ import annotations

import dis
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from types import CodeType

_KEY = re.compile(r"@?\w+")
_WRITES_AN_ITEM = {"STORE_SUBSCR", "DELETE_SUBSCR", "COPY", "DUP_TOP_TWO"}
"""What follows the key in `x[key] = 1`, in `del x[key]` and in `x[key] += 1`."""


@lru_cache(maxsize=1024)
def keys_in_code(cls: type) -> tuple[str, ...]:
    """Return the keys that its methods spell out, as in `self.blackboard["armed"] = True`."""
    users = (base for base in cls.__mro__ if not base.__module__.startswith("bt_py."))
    members = (each for base in users for each in vars(base).values())
    methods = (getattr(each, "__wrapped__", each) for each in members if callable(each))
    codes = (each.__code__ for each in methods if hasattr(each, "__code__"))
    return tuple(dict.fromkeys(key for code in codes for key in _keys_in(code)))


def _keys_in(code: CodeType) -> Iterator[str]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _keys_in(inner)
    if "blackboard" in code.co_names:
        for load, use in pairwise(dis.get_instructions(code)):
            key = load.argval if load.opname == "LOAD_CONST" else None
            if isinstance(key, str) and use.opname in _WRITES_AN_ITEM and _KEY.fullmatch(key):
                yield key
