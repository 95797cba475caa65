"""The current run, and what a start, a stop, an exit and a restart do to it."""

from __future__ import annotations

from collections.abc import Callable

from bt_py.core.run import TreeRun
from bt_py.executor.checkpoints import Checkpoints
from bt_py.executor.missions.missions import Missions, RunFactory
from bt_py.ros.runtime import RosRuntime


class RunControl:
    """Serves the executor and the test kit, with or without missions.

    `copy` makes a fresh run of the same tree. `on_adopt` gets each new current run, and has it
    started once it is STARTING.
    """

    def __init__(
        self,
        ros: RosRuntime,
        checkpoints: Checkpoints,
        runs: RunFactory,
        copy: Callable[[TreeRun], TreeRun],
        on_adopt: Callable[[TreeRun], None],
    ) -> None:
        self.run: TreeRun | None = None
        self.missions = Missions(ros, runs, checkpoints, self.adopt)
        self._log, self._checkpoints, self._runs = ros.log, checkpoints, runs
        self._copy, self._on_adopt = copy, on_adopt
        self._is_used = False

    def adopt(self, run: TreeRun) -> None:
        """Put a fresh run in the place of the current one, and give it what carries over."""
        if self.run is not None:
            self._runs.discard(self.run)
        self.run, self._is_used = run, False
        self._checkpoints.kept.hand_to(run.tree.blackboard)
        self._on_adopt(run)

    def fresh_run(self) -> TreeRun:
        """Return the run that `start` will start. One that has been used is replaced."""
        assert self.run is not None
        if self._is_used:
            self.run.stop()
            self.adopt(self._copy(self.run))
        return self.run

    def start(self) -> str:
        """Run the tree from the beginning, or give up an interrupted mission. Say what follows."""
        if self.missions.actions:
            return self.missions.start_afresh()
        run = self._use_fresh_run()
        self._checkpoints.follow(run)
        run.prepare()
        return f"starting {run.tree.name}"

    def stop(self) -> None:
        """Halt the tree, and end every mission, also those that are queued."""
        had_mission = self.missions.current is not None
        self.missions.stop("the operator stopped the executor")
        if self.run is not None:
            if not had_mission:
                self.run.stop()
            self._checkpoints.discard()

    def leave(self, reason: str) -> None:
        """Stop the robot, but keep the checkpoint."""
        if self.missions.actions:
            self.missions.deactivate(reason)
        elif self.run is not None and self.run.under_way:
            self._checkpoints.leave()
            self.run.stop()
            self._checkpoints.save()  # a halt hook may have written a kept key

    def recover(self) -> bool:
        """Bring a tree up PAUSED at its checkpoint. Tell whether there was one, good or bad."""
        checkpoints = self._checkpoints
        if (saved := checkpoints.saved_run()) is not None and "goal" in saved:
            checkpoints.refuse("it is of a mission")
        elif saved is not None:
            if checkpoints.restore(run := self._use_fresh_run()):
                run.prepare()  # so that it waits for its feeds and servers on resuming
                run.pause()
                return True
            self.fresh_run()
        if checkpoints.undecided:
            self._log.warning("work may be half done, so the tree does not start until ~/start")
        return bool(checkpoints.undecided)

    def _use_fresh_run(self) -> TreeRun:
        run = self.fresh_run()
        self._is_used = True
        return run
