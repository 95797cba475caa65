"""Translates version 1 of the checkpoint, which had only one run, into today's parts."""

from __future__ import annotations

import hashlib
import json
import uuid
from typing import Any

from bt_py.core.snapshot import blackboards_of, own_entries
from bt_py.core.tree import Tree


def parts_of_file(content: dict[str, Any]) -> dict[str, Any]:
    """Return the parts. The run's own can only be made with its tree, by `parts_of_run`."""
    about = {"tree": content["tree"]}
    parts = {"run/about": about, "run/version_1": content}
    if content["about"] is not None:  # a mission, whose goal's ID was not saved
        mission, board = dict(content["about"]["dict"]), content["blackboards"][0]
        about["goal"] = goal_id = uuid.uuid4().hex
        keys = {key: board[key] for key in mission.pop("inputs") if key in board}
        parts[f"goal/{goal_id}"] = {**mission, "keys": keys}
        parts[f"progress/{goal_id}"] = {"has_begun": True}
    return parts


def parts_of_run(content: dict[str, Any], tree: Tree) -> dict[str, Any]:
    """Return the parts below `run/`. There is no outline, so the tree must be the same."""
    if content["tree_hash"] != _content_hash(tree):
        raise ValueError(f"{tree.name} has changed since it was saved")
    parts = {"not_stored": content["not_stored"], "succeeded": content.get("succeeded")}
    parts |= {f"node/{data['uid']}": upgrade_node(data) for data in content["nodes"]}
    boards = blackboards_of(tree.nodes).items()
    for (uid, board), saved in zip(boards, content["blackboards"], strict=True):
        parts |= {
            f"key/{uid}/{key}": []
            for key, entry in own_entries(board)
            if entry.version and key not in board.data
        }
        parts |= {f"key/{uid}/{key}": [data] for key, data in saved.items()}
    return parts


def upgrade_node(data: dict[str, Any]) -> dict[str, Any]:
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


def _content_hash(tree: Tree) -> str:
    nodes = []
    for spec in (node.spec for node in tree.nodes):
        attributes = spec._replace(notes={}).as_attributes()
        nodes.append([spec.id, len(spec.children), sorted(attributes.items())])
    return hashlib.sha256(json.dumps(nodes).encode()).hexdigest()
