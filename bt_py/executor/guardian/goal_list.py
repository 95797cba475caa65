"""A process's live goals, and the file under ROS_HOME that keeps them over a power cut."""

from __future__ import annotations

import fcntl
import json
import os
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from bt_py.executor.atomic_files import home_folder, replace_file
from bt_py.transport.interface import Qos, Stop

VERSION = 1
MARK_SIZE = 7
_ID_SIZE = 16

Change = tuple[str, str, Any]
"""One of GoalList's fields, the key of an entry, and its value in JSON. None removes the entry."""


class ListedGoal(NamedTuple):
    """A goal that a server may be working on."""

    id: bytes
    service: str
    """The full name of its action's cancel service."""
    owner: str
    acknowledged: bool


class GoalList(NamedTuple):
    """All that is needed to cancel a process's goals."""

    mark: bytes
    """Each ID of that process ends with it, so a goal too new to be listed is recognised too."""
    services: list[str]
    """The cancel services of all the actions that it uses."""
    goals: list[ListedGoal]
    complete: bool = False
    """Whether it was written after the process had ended, so that no goal is missing."""
    stops: Mapping[bytes, Stop] = MappingProxyType({})
    """For each live stream of commands, the message that ends it."""

    def after(self, changes: Iterable[Change]) -> GoalList:
        """Return the list with these changes made."""
        services = dict.fromkeys(self.services)
        goals, stops = {goal.id: goal for goal in self.goals}, dict(self.stops)
        for field, key, value in changes:
            if field == "services":
                services[str(key)] = None
            elif value is None:
                (goals if field == "goals" else stops).pop(bytes.fromhex(key), None)
            elif field == "goals":
                goal = _read_goal(key, *value)
                goals[goal.id] = goal
            else:
                stops |= _read_stops({key: value})
        return self._replace(services=[*services], goals=[*goals.values()], stops=stops)

    def encode(self) -> bytes:
        """Return the list as one line of JSON."""
        goals = [{**goal._asdict(), "id": goal.id.hex()} for goal in self.goals]
        fields = {"version": VERSION, **self._asdict(), "mark": self.mark.hex(), "goals": goals}
        fields["stops"] = {key.hex(): stop for key, stop in self.stops.items()}
        return json.dumps(fields).encode()

    @staticmethod
    def decode(data: bytes) -> GoalList:
        """Read what `encode` has written and any lines of changes, or raise ValueError."""
        first, *later = data.split(b"\n")
        try:
            fields = json.loads(first)
            if fields["version"] != VERSION:
                raise ValueError(f"it has version {fields['version']}, and not {VERSION}")
            goals = [
                _read_goal(goal["id"], goal["service"], goal["owner"], goal["acknowledged"])
                for goal in fields["goals"]
            ]
            services = [str(name) for name in fields["services"]]
            mark, stops = _id(fields["mark"], MARK_SIZE), _read_stops(fields.get("stops", {}))
            return GoalList(mark, services, goals, fields["complete"], stops).after(_changes(later))
        except (AttributeError, KeyError, TypeError, json.JSONDecodeError, UnicodeDecodeError):
            raise ValueError("it is damaged") from None


def _changes(lines: list[bytes]) -> list[Change]:
    """Read lines of changes. A power cut may have torn the last."""
    changes = [change for line in lines[:-1] for change in json.loads(line)]
    with suppress(ValueError, IndexError):
        changes += json.loads(lines[-1])
    return changes


def _read_goal(key: str, service: Any, owner: Any, acknowledged: Any) -> ListedGoal:
    return ListedGoal(_id(key, _ID_SIZE), str(service), str(owner), bool(acknowledged))


def _read_stops(entries: Mapping[str, Any]) -> dict[bytes, Stop]:
    """Take stop messages back from their form in JSON."""
    return {
        _id(key, _ID_SIZE): Stop(str(topic), str(kind), Qos(*map(bool, qos)), fields, str(owner))
        for key, (topic, kind, qos, fields, owner) in entries.items()
    }


def _id(text: str, size: int) -> bytes:
    found = bytes.fromhex(text)
    if len(found) != size or not any(found):  # to a server, an ID of zeros means every goal
        raise ValueError("it has a damaged ID")
    return found


class ListFile:
    """One process's list. That process holds a lock beside it for as long as it lives.

    The kernel drops the lock at the death, and no forked child inherits it. Unlike a process ID,
    it means the same in every container and after a reboot.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = path.with_suffix(".lock")

    def claim(self) -> None:
        """Become the owner, until this process ends."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        lock = os.open(self._lock, os.O_WRONLY | os.O_CREAT, 0o644)
        fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def owner_is_alive(self) -> bool:
        """Look at the lock. The owner must not ask, since closing the file would release it."""
        try:
            with self._lock.open("rb") as lock:
                try:
                    fcntl.lockf(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except OSError:
                    return True
        except FileNotFoundError:
            pass
        return False

    def read(self) -> GoalList:
        """Return the list, or raise OSError or ValueError."""
        return GoalList.decode(self.path.read_bytes())

    def write(self, goals: GoalList) -> None:
        """Replace the list, and wait until it is on the disk."""
        replace_file(self.path, goals.encode(), draft=self.path.with_suffix(".new"))

    def append(self, changes: list[Change]) -> None:
        """Add a line of changes to a list that has been written, and wait for the disk."""
        with self.path.open("r+b") as file:
            file.seek(0, os.SEEK_END)
            file.write(b"\n" + json.dumps(changes).encode())
            file.flush()
            os.fsync(file.fileno())

    def remove(self) -> None:
        """Delete the list, if that is possible."""
        for suffix in (".json", ".new", ".lock"):
            with suppress(OSError):
                self.path.with_suffix(suffix).unlink()


class ListFolder:
    """The lists of one robot, which is a namespace in a ROS domain."""

    def __init__(self, domain: int, namespace: str) -> None:
        self.path = home_folder() / "goals"
        self._prefix = f"{domain}-{zlib.crc32(namespace.encode()):08x}"

    def file_for(self, mark: bytes) -> ListFile:
        """Return the place for a process's list."""
        return ListFile(self.path / f"{self._prefix}-{mark.hex()}.json")

    def files(self) -> list[ListFile]:
        """Return the lists that are there."""
        return [ListFile(path) for path in sorted(self.path.glob(f"{self._prefix}-*.json"))]
