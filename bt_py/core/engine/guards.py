"""Pre- and post-conditions: the scripts that any node may carry as attributes."""

from __future__ import annotations

from collections.abc import Callable, Mapping

PRE_CONDITIONS = ("_failureIf", "_successIf", "_skipIf", "_while")
POST_CONDITIONS = ("_onSuccess", "_onFailure", "_post", "_onHalted")


def _nothing() -> None:
    """Stand for a script that the node does not have."""


class Guards:
    """One node's conditions, ready to run. A pre-condition gives True or False."""

    def __init__(self, scripts: Mapping[str, Callable[[], object]], fed: bool = False) -> None:
        self.failure_if = scripts.get("_failureIf")
        self.success_if = scripts.get("_successIf")
        self.skip_if = scripts.get("_skipIf")
        self.only_while = scripts.get("_while")
        self.on_success = scripts.get("_onSuccess", _nothing)
        self.on_failure = scripts.get("_onFailure", _nothing)
        self.post = scripts.get("_post", _nothing)
        self.on_halted = scripts.get("_onHalted", _nothing)
        self.fed = fed
        """Whether a pre-condition reads a feed. Its answer must then not outlive the data."""
