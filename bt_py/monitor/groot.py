"""The server's side of Groot2's monitoring protocol, without its breakpoints and hooks."""

from __future__ import annotations

import re
import struct
import threading
import time
from collections import deque
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import msgpack
import zmq

from bt_py.core.status import IDLE, RUNNING, SKIPPED
from bt_py.loader import palette_element
from bt_py.monitor.description import Description
from bt_py.monitor.hub import Hub
from bt_py.monitor.state import Record, State
from bt_py.monitor.status_changes import StatusChanges

_PROTOCOL = b"\x02"
_MAX_UID = 0xFFFF
_MAX_REQUEST = 1 << 20
_MOST_REPEATS = 1000
_WAS = 10
"""Added to the last status of a node that is idle again."""
_TAG = re.compile(r"[^\W\d][\w.-]*")


class _Refusal(Exception):
    """Why a request gets an error for an answer."""


class GrootServer:
    """Answers on a thread of its own, from the hub's state."""

    def __init__(self, hub: Hub, host: str, port: int) -> None:
        self._hub = hub
        self._transitions: deque[bytes] = deque(maxlen=1000)
        self._recording_since: float | None = None
        self._origin: tuple[object, float] = (None, 0.0)
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.REP)
        self._socket.linger = 0
        self._socket.maxmsgsize = _MAX_REQUEST
        self._socket.sndhwm = self._socket.rcvhwm = 8
        self._socket.ipv6 = ":" in host
        address = "127.0.0.1" if host == "localhost" else f"[{host}]" if ":" in host else host
        try:
            self._socket.bind(f"tcp://{address}:{port or '*'}")
        except zmq.ZMQError as error:
            self._context.destroy()
            reason = zmq.strerror(error.errno)
            raise OSError(f"the Groot2 server cannot listen on {host}:{port}: {reason}") from None
        self.port = int(self._socket.last_endpoint.rpartition(b":")[2])
        hub.listeners.append(self._note)
        threading.Thread(target=self._serve, name="bt_py groot2", daemon=True).start()

    def close(self) -> None:
        """Stop, and free the port."""
        self._context.term()

    def _serve(self) -> None:
        try:
            while True:
                request = self._socket.recv_multipart()
                try:
                    reply = self._reply(request[0], b"".join(request[1:2]))
                except _Refusal as refusal:
                    reply = [b"error", str(refusal).encode()]
                self._socket.send_multipart(reply)
        except zmq.ContextTerminated:
            pass
        finally:
            self._socket.close()

    def _reply(self, header: bytes, argument: bytes) -> list[bytes]:
        if len(header) != 6:
            raise _Refusal("a request's header must have 6 bytes")
        kind = chr(header[1])
        if kind in "IRU":
            raise _Refusal("bt_py has no breakpoints or hooks: they stop ticking while goals run")
        if kind == "B":
            self._hub.look()
        run = self._hub.run
        if run.subject is None:
            raise _Refusal("no tree is loaded")
        tree = run.subject.description
        if len(tree["nodes"]) > _MAX_UID:
            raise _Refusal(f"Groot2's protocol cannot number more than {_MAX_UID} nodes")
        head = _PROTOCOL + header[1:] + run.subject.id.bytes
        if kind == "T":
            return [head, _tree_xml(tree, palette_element(run.subject.classes))]
        with self._hub.changed:
            if kind == "S":
                return [head, _statuses(tree, run.state)]
            if kind == "B":
                names = argument.decode(errors="replace").split(";")
                return [head, _blackboards(tree, run.state.boards, run.state.feeds, names)]
            return [head, *self._control(kind, argument)]

    def _control(self, kind: str, argument: bytes) -> list[bytes]:
        if kind in "AX":  # there is no hook to remove or disable
            return []
        if kind == "D":
            return [b"[]"]
        if kind == "t":
            drained = b"".join(self._transitions)
            self._transitions.clear()
            return [drained]
        if kind == "r" and argument == b"start":
            self._transitions.clear()
            self._recording_since, self._origin = time.time(), (None, 0.0)
            return [b"%d" % (self._recording_since * 1e6)]
        if kind == "r" and argument == b"stop":
            self._recording_since = None
            return []
        raise _Refusal("unknown request")

    def _note(self, record: Record) -> None:
        run = self._hub.run
        is_tick = "tick" in record or "repeat" in record
        is_tick = is_tick and "stuck" not in record  # that tick will come again, whole
        if self._recording_since is None or run.subject is None or not is_tick:
            return
        if self._origin[0] is not run:
            self._origin = (run, record["t"] - (time.time() - self._recording_since))
            self._changes = StatusChanges()
        stamp = max(0, round((record["t"] - self._origin[1]) * 1e6)) % 2**48
        for _ in range(min(record.get("repeat", 1), _MOST_REPEATS)):
            changes = self._changes.after(run.transitions)
            self._transitions.extend(
                stamp.to_bytes(6, "little") + struct.pack("<HB", node.uid, new.value)
                for node, _, new in changes
                if node.uid <= _MAX_UID
            )
            if not changes or len(self._transitions) == self._transitions.maxlen:
                break


def _subtree_paths(tree: Description) -> dict[int, str]:
    """Return the path of each subtree instance, by the uid of its SubTree node."""
    paths, prefixes = {}, [""]
    for uid, node in enumerate(tree["nodes"], 1):
        prefix = prefixes[node["parent"]]
        if node["kind"] == "SubTree":
            paths[uid] = prefix + (node["name"] or f"{_subtree_id(node)}::{uid}")
            prefix = paths[uid] + "/"
        prefixes.append(prefix)
    return paths


def _subtree_id(node: dict[str, Any]) -> str:
    return str(node["attributes"].get("ID", node["id"]))


def _main_id(tree: Description) -> str:
    return tree["name"] or "MainTree"


def _tree_xml(tree: Description, palette: Element) -> bytes:
    root = Element("root", BTCPP_format="4")
    holders = [SubElement(root, "BehaviorTree", ID=_main_id(tree), _fullpath="")]
    paths = _subtree_paths(tree)
    for uid, node in enumerate(tree["nodes"], 1):
        attributes = {"name": node["name"] or node["id"], **node["attributes"], "_uid": str(uid)}
        attributes |= node.get("defaults", {})
        holder = holders[node["parent"]]
        if uid in paths:
            instance = {"ID": _subtree_id(node), "_fullpath": paths[uid]}
            attributes["name"] = node["name"] or instance["ID"]
            SubElement(holder, "SubTree", attributes | instance)
            holders.append(SubElement(root, "BehaviorTree", instance))
            continue
        if _TAG.fullmatch(node["id"]):
            holders.append(SubElement(holder, node["id"], attributes))
        else:
            holders.append(SubElement(holder, node["kind"], attributes, ID=node["id"]))
    root.append(palette)
    return bytes(tostring(root, encoding="utf-8"))


def _statuses(tree: Description, state: State) -> bytes:
    """A result stands, as in BehaviorTree.CPP, until the parent that asked for it has finished."""
    packed, status, since, paused = [], state.status, state.since, set(state.paused)
    for index, node in enumerate(tree["nodes"]):
        shown, parent = status[index], node["parent"] - 1
        if since[index] is None or shown == SKIPPED.value:
            shown = IDLE.value
        elif shown == IDLE.value or index + 1 in paused:
            shown = _WAS + RUNNING.value
        elif shown != RUNNING.value and not (
            parent >= 0 and status[parent] == RUNNING.value and since[parent] <= since[index]
        ):
            shown += _WAS
        packed.append(struct.pack("<HB", index + 1, shown))
    return b"".join(packed)


def _blackboards(
    tree: Description, boards: dict[str, Any], feeds: dict[str, Any], names: list[str]
) -> bytes:
    numbers = {path: uid for uid, path in _subtree_paths(tree).items()} | {_main_id(tree): 0}
    found = {}
    for name in numbers.keys() & names if any(names) else numbers:
        values = {key: value for key, (_, value) in boards.get(str(numbers[name]), {}).items()}
        if not numbers[name]:
            values |= {key: feed.get("value") for key, feed in feeds.items()}
        found[name] = values or None
    return bytes(msgpack.packb(found or None, unicode_errors="replace"))
