"""The guarded process's side: it tells the guardian of each goal, and that the loop turns."""

from __future__ import annotations

import os
from logging import ERROR

from bt_py.executor.guardian import shared_memory
from bt_py.executor.guardian.goal_list import MARK_SIZE, ListedGoal, ListFolder
from bt_py.executor.guardian.goal_list_writer import GoalListWriter
from bt_py.executor.guardian.goal_table import SharedGoalTable
from bt_py.executor.guardian.orphans import OpenLine
from bt_py.executor.guardian.process import GuardianProcess
from bt_py.executor.guardian.stalls import LoopHeartbeat
from bt_py.executor.guardian.startup_cleanup import StartupCleanup
from bt_py.ros.requests.guardian_hooks import GuardianHooks
from bt_py.ros.runtime import RosRuntime
from bt_py.transport.goal_protocol import Goal, GoalState, Outcome
from bt_py.transport.interface import Stop

_DISK_PATIENCE = 5.0
"""Seconds that the first tick waits for the tree's actions to be on the disk."""


class GuardianLink(GuardianHooks):
    """Starts a guardian for a node's goals, or raises OSError.

    The guardian keeps `descriptors` open. The first is a socket that becomes readable once the
    process has been told to stop.
    """

    def __init__(
        self,
        ros: RosRuntime,
        open_line: OpenLine,
        domain: int,
        enclave: str,
        descriptors: list[int],
    ) -> None:
        self._ros = ros
        self._mark = os.urandom(MARK_SIZE)
        self._services: dict[str, str] = {}
        """Each action's cancel service, after remapping."""
        self._new_action_at = 0.0
        self._goals: dict[bytes, ListedGoal] = {}
        self._streams: set[bytes] = set()
        self._table = SharedGoalTable.create(self._mark)
        folder = ListFolder(domain, ros.transport.name.rpartition("/")[0])
        file = folder.file_for(self._mark)
        arguments = [ros.transport.name, enclave, file.path, os.getpid(), self._table.descriptor]
        arguments += [descriptors[0], *shared_memory.own_lock_files()]
        self._process = GuardianProcess(
            [str(each) for each in arguments], [self._table.descriptor, *descriptors], ros.log
        )
        self._cleanup = StartupCleanup(ros, folder, open_line)  # before our own list is there
        self._writer = GoalListWriter(self._table, file, ros.log)
        self._heartbeat = LoopHeartbeat(ros, self._table, self._on_stall)

    def close(self) -> None:
        """Stop the loop's heartbeat. The guardian stays only if a goal has not ended."""
        self._heartbeat.stop()
        self._cleanup.close()
        if not self._goals and not self._streams:
            self._writer.discard()
            self._process.dismiss(self._table.release)

    def new_id(self) -> bytes:
        return super().new_id()[:-MARK_SIZE] + self._mark

    def note_action(self, name: str) -> None:
        if name not in self._services:
            self._services[name] = self._ros.transport.resolve(f"{name}/_action/cancel_goal")
            self._new_action_at = self._ros.steady.now()
            self._table.add_service(self._services[name])
            self._writer.save_soon(urgent=True)

    def note_goal(self, goal_id: bytes, action: str, owner: str, goal: Goal) -> None:
        acknowledged = goal.state in (GoalState.ACTIVE, GoalState.CANCELLING)
        listed = ListedGoal(goal_id, self._services[action], owner, acknowledged)
        if goal.live and self._goals.get(goal_id) != listed:
            self._goals[goal_id] = listed
            self._table.put_goal(listed)
            self._writer.save_soon()
        elif not goal.live and goal_id in self._goals:
            del self._goals[goal_id]
            self._table.remove_goal(goal_id)
            self._writer.save_soon()

    def note_stop(self, stream_id: bytes, stop: Stop) -> None:
        self._streams.add(stream_id)
        self._table.set_stop(stream_id, stop)
        self._writer.save_soon()

    def forget_stop(self, stream_id: bytes) -> None:
        self._streams.discard(stream_id)
        self._table.set_stop(stream_id, None)
        self._writer.save_soon()

    def notice_stalls(self) -> int:
        self._heartbeat.check()
        return self._heartbeat.stalls

    def inherited(self) -> list[Goal]:
        return [*self._cleanup.orphans.live()]

    def awaited(self) -> list[str]:
        awaited = self._cleanup.awaited()
        unsaved = self._writer.saved_services < len(self._services)
        if unsaved and not self._ros.steady.passed(_DISK_PATIENCE, self._new_action_at):
            awaited.append("the list of goals to be written")
        return awaited

    def _on_stall(self, where: str) -> None:
        wanted = [goal for goal in self._ros.goals.live() if goal.outcome is None]
        for goal in wanted:
            goal.stall = where
            goal.cancel(self._ros.steady.now(), Outcome.STALLED)
        if wanted or self._streams:
            self._ros.log_line(ERROR, f"the loop was stuck {where}, so its goals were cancelled")
            self._ros.wake()
