"""How a request fails, and what its reply says about that."""

from __future__ import annotations

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

from bt_py.transport.goal_protocol import Outcome
from bt_py.transport.messages import Kind, MessageKind


class CallFailed(Exception):
    """A goal or a service call did not succeed.

    `outcome` says how the goal ended. It is None for a service, and for a goal that has not ended.
    `result` is the server's reply, or None if none came.
    """

    def __init__(self, reason: str, outcome: Outcome | None = None, result: Any = None) -> None:
        super().__init__(reason)
        self.reason, self.outcome, self.result = reason, outcome, result


class _Convention(NamedTuple):
    """A field by which a reply says that the work was done. A list on the way means each item."""

    path: str
    good: bool | int
    only_for: tuple[str, ...] = ()
    """The types that it holds for, or their packages. Without any, it holds for all."""
    not_for: tuple[str, ...] = ()

    def holds_for(self, kind: MessageKind) -> bool:
        is_meant = not self.only_for or kind.name.startswith(self.only_for)
        return is_meant and not kind.name.startswith(self.not_for)


_MOVEIT_SUCCESS = 1
_NAVIGATIONS = ("nav2_msgs/action/Navigate",)
"""Their results also have the code of an error that the navigator has recovered from."""
_CONVENTIONS = (  # Flags come first: where one says yes, a code is only a remark.
    _Convention("success", True),
    _Convention("successful", True),
    _Convention("ok", True),  # ros2_control
    _Convention("mode_sent", True),  # mavros
    _Convention("results.successful", True),  # rcl_interfaces
    _Convention("result.successful", True),
    _Convention("result", True, ("nav2_msgs/srv/SaveMap",)),
    _Convention("is_valid", True, ("nav2_msgs/srv/IsPathValid",)),
    _Convention("valid", True, ("moveit_msgs/srv/GetStateValidity",)),
    _Convention("status", True, ("slam_toolbox/",)),
    _Convention("error_code", 0, not_for=_NAVIGATIONS),  # Nav2 and control_msgs
    _Convention("error_code.val", _MOVEIT_SUCCESS),
    _Convention("response.error_code.val", _MOVEIT_SUCCESS),
    _Convention("motion_plan_response.error_code.val", _MOVEIT_SUCCESS),
    _Convention("result", 0, ("slam_toolbox/", "nav_msgs/srv/LoadMap", "nav2_msgs/srv/LoadMap")),
    _Convention("return_code", 0, ("action_msgs/",)),
    _Convention("error.error", 0, ("tf2_msgs/",)),
)
_GOOD_CODES = ("SUCCESS", "SUCCESSFUL", "SUCCEEDED", "OK", "NO_ERROR")
_CODES = ("error_code", "val", "error", "return_code", "result", "result_code", "code", "status")
_TEXTS = (
    "message", "msg", "reason", "error", "error_msg", "error_message", "error_string",
    "failure_reason", "return_message", "status", "status_message",
)  # fmt: skip
_VERDICT_WORDS = {
    "accepted", "ack", "code", "complete", "completed", "done", "err", "errno", "error", "failed",
    "failure", "finished", "ok", "outcome", "passed", "reached", "refused", "rejected", "result",
    "ret", "stalled", "status", "succeeded", "success", "successful", "valid",
}  # fmt: skip
_PARTIAL_RESULTS = ("fraction", "missed_waypoints", "was_completed")
"""Fields that can say that only a part was done, although the reply's code says success."""


class _Field(NamedTuple):
    """A field of a reply, and the message or part of a message that has it."""

    name: str
    value: Any
    holder: Any
    kind: Kind


def objection(
    reply: Any, kind: MessageKind, server: str, success_if: bool | None = None, test: str = ""
) -> str:
    """Say why a reply is no success, if it is none. `success_if` is the user's own answer.

    `test` shows what was asked, if that can be shown.
    """
    if success_if is None and _refusal(reply, kind) is not None:
        return f"{server} replied that it had no success{explanation(reply, kind)}"
    if success_if is False:
        return f"success_if is false for {server}'s reply{explanation(reply, kind)}{test}"
    return ""


def explanation(reply: Any, kind: MessageKind) -> str:
    """Return a reply's code, by name, and its text, to append to a reason."""
    refusal = _refusal(reply, kind)
    holder, holder_kind = (reply, kind) if refusal is None else (refusal.holder, refusal.kind)
    codes = (_Field(name, _read(holder, name), holder, holder_kind) for name in _CODES)
    parts = [_spelt(code) for code in codes if type(code.value) is int and code.value][:1]
    if refusal is not None and not parts and refusal.name not in ("success", "successful"):
        parts = [f"{refusal.name} is false" if refusal.value is False else _spelt(refusal)]
    texts = [_read(each, name) for each in (holder, reply) for name in _TEXTS]
    parts += dict.fromkeys(text for text in texts if isinstance(text, str) and text)
    return f" ({': '.join(parts)})" if parts else ""


def unjudged_fields(kind: MessageKind, is_question: bool = False) -> list[str]:
    """Return the fields of a reply that look like a verdict, but follow no known convention."""
    found = [name for name in _PARTIAL_RESULTS if name in kind.fields]
    if _is_judged(kind) or kind.name.startswith(_NAVIGATIONS):
        return found
    for name, field in kind.fields.items():
        is_flag, is_code = field.python_type is bool, field.limits is not None
        is_part = isinstance(field, MessageKind) and (_is_judged(field) or unjudged_fields(field))
        has_the_name = not _VERDICT_WORDS.isdisjoint(name.split("_"))
        if (is_flag and is_question) or (has_the_name and (is_flag or is_code or is_part)):
            found.append(name)
    return list(dict.fromkeys(found))


def _is_judged(kind: MessageKind) -> bool:
    return any(each.holds_for(kind) and _has(kind, each) for each in _CONVENTIONS)


def _has(kind: Kind, convention: _Convention) -> bool:
    for step in convention.path.split("."):
        kind = kind.item_message() or kind
        if not isinstance(kind, MessageKind) or step not in kind.fields:
            return False
        kind = kind.fields[step]
    return kind.python_type is type(convention.good)


def _refusal(reply: Any, kind: MessageKind) -> _Field | None:
    """Return the field by which a reply says no, if it does."""
    has_said_yes = False
    for convention in _CONVENTIONS:
        is_flag = convention.good is True
        if not convention.holds_for(kind) or (has_said_yes and not is_flag):
            continue
        for field in _fields_at(reply, kind, convention.path):
            if type(field.value) is not type(convention.good):
                continue
            if field.value != (True if is_flag else _good_code(field.kind, convention.good)):
                return field
            has_said_yes |= is_flag
    return None


def _good_code(kind: Kind, usual: int) -> int:
    """A type may well count from a SUCCESS of 1."""
    constants = kind.constants if isinstance(kind, MessageKind) else {}
    return next((constants[name] for name in _GOOD_CODES if name in constants), usual)


def _fields_at(message: Any, kind: Kind, path: str) -> Iterator[_Field]:
    name, _, rest = path.partition(".")
    value = _read(message, name)
    if value is not None and not rest:
        yield _Field(name, value, message, kind)
    elif value is not None and isinstance(kind, MessageKind):
        inner = kind.step(name)
        for each in value if isinstance(value, list) else [value]:
            yield from _fields_at(each, inner.item_message() or inner, rest)


def _read(message: Any, name: str) -> Any:
    """Return a field, or None. A message without a definition would gain one by being asked."""
    if isinstance(message, SimpleNamespace):
        return vars(message).get(name)
    return getattr(message, name, None)


def _spelt(code: _Field) -> str:
    constants = code.kind.constants if isinstance(code.kind, MessageKind) else {}
    names = [name for name, value in constants.items() if value == code.value]
    label = "error code" if code.name in ("val", "error") else code.name.replace("_", " ")
    return ", ".join([f"{label} {code.value}", *names[:1]])
