"""Translates what version 1 of the checkpoint has stored under other names."""

from __future__ import annotations

from typing import Any

from bt_py.core.engine.node import Node


def upgrade_node(node: Node, data: dict[str, Any]) -> dict[str, Any]:
    """Return one node's data as it is stored today."""
    data = dict(data)
    state = data["state"] = dict(data.get("state", {}))
    state.pop("_sent_since_halt", None)
    server, goal_id = data.pop("goal", ("", ""))
    reply = state.pop("_restored_reply", None)
    if goal_id or reply is not None:
        data["requests"] = [{"server": server, "goal_id": goal_id, "reply": reply}]
    for each in state.pop("_saved_replies", {}).get("tuple", ()):
        fields = zip(("server", "once", "number", "reply"), each["tuple"], strict=True)
        data.setdefault("requests", []).append(dict(fields))
    return data
