"""Pre- and post-conditions: the scripts that any node may carry as attributes."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from bt_py.core.data.arguments import Script
from bt_py.core.data.blackboard import Blackboard
from bt_py.core.data.feed import Feed
from bt_py.core.data.values import Enums
from bt_py.core.errors import TreeError

PRE_CONDITIONS = ("_failureIf", "_successIf", "_skipIf", "_while")
POST_CONDITIONS = ("_onSuccess", "_onFailure", "_post", "_onHalted")
CONDITIONS = (*PRE_CONDITIONS, *POST_CONDITIONS)


def _nothing() -> None:
    """Stand for a script that the node does not have."""


def _bind(name: str, script: Script, board: Blackboard, enums: Enums) -> Callable[[], object]:
    try:
        return (script.bind_condition if name in PRE_CONDITIONS else script.bind)(board, enums)
    except (ValueError, TreeError) as error:
        raise TreeError(f"{name}: {error}") from None


class Guards:
    """One node's conditions, ready to run. A pre-condition gives True or False."""

    def __init__(self, conditions: Mapping[str, Script], board: Blackboard, enums: Enums) -> None:
        scripts = {name: _bind(name, script, board, enums) for name, script in conditions.items()}
        self.failure_if = scripts.get("_failureIf")
        self.success_if = scripts.get("_successIf")
        self.skip_if = scripts.get("_skipIf")
        self.only_while = scripts.get("_while")
        self.after_success = [scripts[name] for name in ("_onSuccess", "_post") if name in scripts]
        self.after_failure = [scripts[name] for name in ("_onFailure", "_post") if name in scripts]
        self.on_halted = scripts.get("_onHalted", _nothing)
        self.fed = bool(board.feeds) and any(
            isinstance(board.entry(key), Feed)
            for name in conditions.keys() & PRE_CONDITIONS
            for key in conditions[name].reads(enums)
        )
        """Whether a pre-condition reads a feed. Its answer must then not outlive the data."""
