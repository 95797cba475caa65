"""What a navigation's blackboard says about its result: an error code, and each waypoint's fate."""

from __future__ import annotations

from typing import Any

from bt_py.core.data.blackboard import Blackboard
from bt_py.nav2.nodes.goal_lists import COMPLETED, FAILED, PENDING
from bt_py.nav2.robot.geometry import replaced
from bt_py.nav2.settings import NavigatorSettings


def error_keys(settings: NavigatorSettings) -> dict[str, str]:
    """Return each key for an error code, with the key for its message, if it has one."""
    prefixes = settings.error_code_name_prefixes
    paired = {f"{prefix}_error_code": f"{prefix}_error_msg" for prefix in prefixes}
    return dict.fromkeys(settings.error_code_names, "") | paired


def clear_errors(board: Blackboard, settings: NavigatorSettings) -> None:
    """Give those keys the values that mean no error."""
    keys = error_keys(settings)
    board.update(dict.fromkeys(keys, 0) | dict.fromkeys(filter(None, keys.values()), ""))


def take_error(board: Blackboard, settings: NavigatorSettings) -> tuple[int, str]:
    """Return the smallest code that is not 0 and its message, and clear them all."""
    errors = [
        (code, str(board.get(message_key) or "") if message_key else "")
        for key, message_key in error_keys(settings).items()
        if type(code := board.get(key)) is int and 0 < code < 2**16
    ]
    clear_errors(board, settings)
    return min(errors, default=(0, ""))


def settled(statuses: list[Any], succeeded: bool) -> list[Any]:
    """Return waypoint statuses in which those still pending share the navigation's end."""
    end = COMPLETED if succeeded else FAILED
    return [
        replaced(each, waypoint_status=end) if each.waypoint_status == PENDING else each
        for each in statuses
    ]
