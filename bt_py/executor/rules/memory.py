"""Remembers the verdicts of a load under ROS_HOME, so that the next start need not repeat it."""

from __future__ import annotations

import hashlib
import json
import os
import pickle
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import MappingProxyType
from typing import Any

import bt_py
from bt_py.core.clock import IMPORTED_AT
from bt_py.core.data.blackboard import MISSING
from bt_py.core.engine.facts import Facts
from bt_py.core.model import NodeDef
from bt_py.executor.atomic_files import home_folder
from bt_py.ros.config.data import DataFile
from bt_py.ros.config.settings import Settings
from bt_py.script import Program


class ProofMemory:
    """A place for what is true of these trees and `inputs`, with the code that is loaded now.

    Its file starts with a digest of all that and of the rest of the file. So one that is stale,
    torn or damaged counts as missing. The short names put a bound on the number of files.
    """

    def __init__(self, roots: Sequence[NodeDef], inputs: object) -> None:
        self._key = b""
        with suppress(Exception):  # as from a user's value that cannot be pickled
            classes: dict[object, int] = {}  # two may have the same name
            order = [classes.setdefault(it.cls, len(classes)) for r in roots for it in _specs(r)]
            declared = [*map(_declarations, classes)]
            basis = roots, inputs, order, declared, sys.version, _code_stamps()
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
    """Spell what JSON cannot. A `repr` would not do for a user's value: it may leave parts out."""
    if isinstance(value, type | Program) or value is MISSING:
        return [repr(value)]
    if isinstance(value, MappingProxyType):
        return value.copy()
    if isinstance(value, set | frozenset):
        return sorted(json.dumps(each, default=_plain) for each in value)
    if isinstance(value, Facts | Settings):
        return vars(value)
    return pickle.dumps(value.content.raw if isinstance(value, DataFile) else value).hex()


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
    traits = [
        (name, value)
        for base in cls.__mro__
        for name, value in vars(base).items()
        if isinstance(value, int | str | Facts) and not name.startswith("__")
    ]
    return ports, bases, traits, cls.child_count, [it.calls_back for it in cls.declared_resources]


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
    if any(each.st_ctime_ns > IMPORTED_AT for each in stats.values()):
        raise ValueError("a file has changed since this process began")
    return [(file, each.st_size, each.st_ctime_ns) for file, each in stats.items()]
