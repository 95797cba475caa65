"""Remembers the verdicts of a load under ROS_HOME, so that the next start need not repeat it."""

from __future__ import annotations

import hashlib
import json
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import bt_py
from bt_py.core.engine.facts import Facts
from bt_py.core.model import NodeDef
from bt_py.executor.atomic_files import home_folder
from bt_py.ros.config.data import DataFile
from bt_py.ros.config.settings import Settings

_STARTED = time.time_ns()
"""This module is imported before any plugin."""


class ProofMemory:
    """A place for what is true of these trees and `inputs`, with the code that is loaded now.

    Its file starts with a digest of all that and of the rest of the file. So one that is stale,
    torn or damaged counts as missing. The short names put a bound on the number of files.
    """

    def __init__(self, roots: Sequence[NodeDef], inputs: object) -> None:
        self._key = b""
        with suppress(Exception):  # also from the `repr` of a user's value
            classes = dict.fromkeys(spec.cls for root in roots for spec in _specs(root))
            basis = roots, inputs, [*map(_declarations, classes)], sys.version, _code_stamps()
            self._key = hashlib.sha256(json.dumps(basis, default=_plain).encode()).digest()
        self._path = home_folder() / "proofs" / self._key.hex()[:3]

    def recall(self) -> Any:
        """Return the JSON data that was stored, or None."""
        with suppress(OSError):
            digest, _, content = self._path.read_bytes().partition(b"\n")
            if self._key and digest == self._digest(content):
                return json.loads(content)
        return None

    def store(self, data: Any) -> None:
        """Keep JSON data, if that is possible."""
        content = json.dumps(data).encode()
        with suppress(OSError):
            if self._key:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.write_bytes(self._digest(content) + b"\n" + content)

    def _digest(self, content: bytes) -> bytes:
        return hashlib.sha256(self._key + content).hexdigest().encode()


def _plain(value: object) -> object:
    """Spell what JSON cannot, in the same way in each process."""
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, Facts | Settings):
        return vars(value)
    return repr(value.content.raw if isinstance(value, DataFile) else value)


def _specs(spec: NodeDef) -> Iterator[NodeDef]:
    yield spec
    for child in spec.children:
        yield from _specs(child)


def _declarations(cls: Any) -> object:
    """Return what a proof believes of a class. A plugin may compute that, as from its options."""
    ports = [
        (type(it), it.name, it.type.name, it.default, it.optional) for it in cls.ports.values()
    ]
    bases = [(base, vars(base).get("also_writes")) for base in cls.__mro__]
    traits = cls.node_facts, cls.asynchronous, cls.reads_topic, cls.falls_back
    return ports, bases, traits, [each.calls_back for each in cls.declared_resources]


def _code_stamps() -> list[tuple[str, int, int]]:
    """Stamp all of bt_py, and each loaded module. Raise if a file is not the code that runs."""
    files = {
        getattr(module, "__dict__", {}).get("__file__")
        for name, module in sys.modules.copy().items()
        if name.partition(".")[0] not in sys.stdlib_module_names
    }
    for folder, subfolders, names in os.walk(os.path.dirname(bt_py.__file__)):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        files.update(f"{folder}/{name}" for name in names)
    stats = {file: os.stat(file) for file in sorted(filter(None, files))}
    if any(each.st_ctime_ns > _STARTED for each in stats.values()):
        raise ValueError("a file has changed since this process began")
    return [(file, each.st_size, each.st_ctime_ns) for file, each in stats.items()]
