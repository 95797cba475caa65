"""What dead processes of this robot have left behind. A new one clears it up before it sends."""

from __future__ import annotations

import threading

from bt_py.ros.goals.protocol import GIVE_UP
from bt_py.ros.guardian.goal_list import ListFile, ListFolder
from bt_py.ros.guardian.orphans import POLL, OpenLine, Orphans, action_of
from bt_py.ros.runtime import RosRuntime

_FIRST_STATUS = 2.0
"""Seconds that the first tick waits for a server's list of goals. One that had none sends none."""


class Legacy:
    """Cancels those goals on the loop. If their guardian is still at work, both of them ask."""

    def __init__(self, ros: RosRuntime, folder: ListFolder, open_line: OpenLine) -> None:
        self.orphans = Orphans(open_line, ros.steady, ros.log)
        self._ros = ros
        self._files: list[ListFile] = []
        self._searched: set[str] = set()
        """The cancel services that may have a goal which no list names."""
        self._began = ros.steady.now()
        self._timer = ros.loop.timer(POLL, self._poll)
        for file in folder.files():
            self._take_over(file)
        if self._files:
            self._timer.start()

    def awaited(self) -> list[str]:
        """Say what is not cleared up yet."""
        awaited = [f"the end of {goal}" for goal in self.orphans.live()]
        if not self._ros.steady.passed(_FIRST_STATUS, self._began):
            awaited += [f"the goals of {action_of(name)}" for name in self._unheard()]
        return awaited

    def _unheard(self) -> list[str]:
        return sorted(self._searched - self.orphans.heard)

    def _take_over(self, file: ListFile) -> None:
        try:
            if file.owner_is_alive():
                return
            left = file.read()
            for goal in left.goals:
                self.orphans.adopt(goal, "a goal was left behind")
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
        searching = self._unheard() and not self._ros.steady.passed(GIVE_UP, self._began)
        if not searching and not self.orphans.live():
            self._timer.stop()
            self.orphans.close()
            for file in self._files:
                threading.Thread(target=file.remove, name="goal list").start()
