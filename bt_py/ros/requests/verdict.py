"""How a request fails, and what its reply says about that."""

from __future__ import annotations

from typing import Any

from bt_py.transport.goal_protocol import Outcome


class CallFailed(Exception):
    """A goal or a service call did not succeed.

    `outcome` says how the goal ended. It is None for a service, and for a goal that has not ended.
    `result` is the server's reply, or None if none came.
    """

    def __init__(self, reason: str, outcome: Outcome | None = None, result: Any = None) -> None:
        super().__init__(reason)
        self.reason, self.outcome, self.result = reason, outcome, result


def explanation(reply: Any) -> str:
    """Return what a reply says about its own failure, to append to a reason."""
    code = getattr(reply, "error_code", 0)
    texts = [getattr(reply, name, "") for name in ("message", "error_msg", "error_string")]
    parts = [f"error code {code}"] if isinstance(code, int) and code else []
    parts += [text for text in texts if isinstance(text, str) and text]
    return f" ({': '.join(parts)})" if parts else ""


def objection(reply: Any, server: str, success_if: bool | None, test: str = "") -> str:
    """Say why a reply is no success, if it is none. `success_if` is the user's own answer.

    `test` shows what was asked, if that can be shown.
    """
    if success_if is None and getattr(reply, "success", None) is False:
        return f"{server} replied that it had no success{explanation(reply)}"
    if success_if is False:
        return f"success_if is false for {server}'s reply{explanation(reply)}{test}"
    return ""
