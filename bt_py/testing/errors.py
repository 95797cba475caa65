"""The errors for a mistake in a test, such as a name that matches nothing."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NoReturn

from bt_py.core.errors import did_you_mean

__tracebackhide__ = True


class UsageError(Exception):
    """A mistake in a test. It is no TreeError, so a test that expects one cannot swallow it."""


def refuse(what: str, name: object, choices: Iterable[str]) -> NoReturn:
    """Raise the error for a name that is not among the choices."""
    known = sorted(set(choices))
    listed = ", ".join(known[:20]) + ", ..." * (len(known) > 20)
    hint = did_you_mean(str(name), known) or (f"; there are: {listed}" if known else "")
    raise UsageError(f"there is no {what} {name!r}{hint}")
