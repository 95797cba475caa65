"""What dead processes of this robot have left behind. A new one clears it up before it sends."""

from __future__ import annotations

import threading

from bt_py.executor.guardian.goal_list import ListFile, ListFolder
from bt_py.executor.guardian.orphans import POLL, OpenLine, Orphans, action_of
from bt_py.executor.guardian.stops import Stops
from bt_py.ros.runtime import RosRuntime
from bt_py.transport.goal_protocol import GIVE_UP

_DISCOVERY = 2.0
"""Seconds that the first tick waits for a server to be found."""
_FIRST_STATUS = 4.0
"""Seconds that it then waits for the server's list of goals. One that had no goal sends none.

Fast DDS may offer that list only with its next heartbeat, and those are 3 s apart.
"""


class StartupCleanup:
    """Cancels those goals on the loop. If their guardian is still at work, both of them ask."""

    def __init__(self, ros: RosRuntime, folder: ListFolder, open_line: OpenLine) -> None:
        self.orphans = Orphans(open_line, ros.steady, ros.log)
        self._stops = Stops(
            ros.transport.message_type, ros.transport.publisher, ros.steady, ros.log
        )
        self._ros = ros
        self._files: list[ListFile] = []
        self._searched: set[str] = set()
        """The cancel services that may have a goal which no list names."""
        self._found_at: dict[str, float] = {}
        self._began = ros.steady.now()
        self._timer = ros.loop.timer(POLL, self._poll)
        for file in folder.files():
            self._take_over(file)
        if self._files:
            self._timer.start()

    def close(self) -> None:
        """Take its clients and publishers off the graph."""
        self.orphans.close()
        self._stops.close()

    def awaited(self) -> list[str]:
        """Say what is not cleared up yet."""
        awaited = [f"the end of {goal}" for goal in self.orphans.live()]
        awaited += [f"the stop on {stop.topic}" for stop in self._stops.pending.values()]
        expected = filter(self._may_still_answer, self._unheard())
        return awaited + [f"the goals of {action_of(name)}" for name in expected]

    def _may_still_answer(self, service: str) -> bool:
        steady = self._ros.steady
        if service not in self._found_at and self.orphans.connect(service).ready():
            self._found_at[service] = steady.now()
        if service in self._found_at:
            return not steady.passed(_FIRST_STATUS, self._found_at[service])
        return not steady.passed(_DISCOVERY, self._began)

    def _unheard(self) -> list[str]:
        return sorted(self._searched - self.orphans.heard)

    def _take_over(self, file: ListFile) -> None:
        try:
            if file.owner_is_alive():
                return
            left = file.read()
            for goal in left.goals:
                self.orphans.adopt(goal, "a goal was left behind")
            for stream_id, stop in left.stops.items():
                self._stops.adopt(stream_id, stop, "a command was left standing")
            for service in () if left.complete else left.services:
                self.orphans.connect(service)
                self._searched.add(service)
        except FileNotFoundError:
            return  # its guardian has just finished
        except OSError as error:
            self._ros.log.warning(f"cannot read the list of goals {file.path}: {error.strerror}")
            return
        except ValueError as error:
            self._ros.log.warning(
                f"cannot use the list of goals {file.path}, since {error}; "
                "goals of an earlier run may still be running"
            )
        else:
            self.orphans.look_for(left.mark)
        self._files.append(file)

    def _poll(self) -> None:
        self.orphans.poll()
        self._stops.poll()
        searching = self._unheard() and not self._ros.steady.passed(GIVE_UP, self._began)
        if not self.awaited() and not searching:
            self._timer.stop()
            self._searched.clear()
            self.close()
            for file in self._files:
                threading.Thread(target=file.remove, name="goal list").start()
