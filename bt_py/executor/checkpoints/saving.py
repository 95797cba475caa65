"""When a run is saved, restored and forgotten."""

from __future__ import annotations

from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from bt_py.core.errors import TreeError
from bt_py.core.run import RunState, TreeRun
from bt_py.core.status import RUNNING
from bt_py.executor.checkpoints.file import CheckpointFile, Content, Writer
from bt_py.executor.checkpoints.tree_state import (
    StateReader,
    apply,
    content_hash,
    explain,
    position_of,
)
from bt_py.executor.checkpoints.values import decode
from bt_py.ros.requests.run_requests import RunRecord
from bt_py.ros.resources import resources_of
from bt_py.ros.runtime import RosRuntime

_DISK_PATIENCE = 2.0
"""Seconds after which a write counts as slow, and that an exit waits for one."""


class SavedRun(NamedTuple):
    """An undamaged checkpoint. `about` is what `follow` was told about the run."""

    about: Any
    content: Content


class Checkpoints:
    """Keeps the checkpoint of whichever run it follows. Without a file it does nothing."""

    def __init__(self, ros: RosRuntime) -> None:
        self.refusal = ""
        """Why the checkpoint that was last read has been set aside, if it has."""
        self._ros = ros
        self._disk: _Disk | None = None
        self._record: _Record | None = None

    def open(self, path: str) -> None:
        """Take the file for this program, or raise TreeError. An empty path means no file."""
        self.close()
        try:
            if path:
                file = CheckpointFile(Path(path).expanduser().resolve())
                self._disk = _Disk(file, Writer(self._on_written))
        except (OSError, RuntimeError, ValueError) as error:
            raise TreeError(f"parameter 'checkpoint_file': cannot use {path}: {error}") from None

    def close(self) -> None:
        """Finish writing, and give the file up."""
        self.leave()
        if self._disk is not None:
            if not self.flush():
                self._ros.log.error(f"the last change to {self._disk.file.path} is not on disk")
            self._disk.writer.close()
            self._disk.file.close()
            self._disk = None

    def flush(self, seconds: float = _DISK_PATIENCE) -> bool:
        """Wait until the thread has nothing left to write, and tell whether that is so."""
        return self._disk is None or self._disk.writer.wait(seconds)

    def is_behind(self, since: float) -> bool:
        """Tell whether the disk has yet to show a change from that time, and is worth the wait."""
        return not self.flush(0.0) and not self._ros.steady.passed(_DISK_PATIENCE, since)

    def follow(self, run: TreeRun, about: Any = None) -> None:
        """Save this run from now on, in the place of any other. Its end removes the file."""
        if self._disk is not None:
            self._disk.writer.submit(self._disk.file.remove)
            self._follow(self._disk, run, about)

    def leave(self) -> None:
        """Keep the checkpoint, whatever becomes of the run. Call it before an exit stops that."""
        record, self._record = self._record, None
        if record is not None:
            if record.run.tree.root.node_status is RUNNING:  # an interrupted tick halts the tree
                record.save()
            record.detach()

    def read(self) -> SavedRun | None:
        """Return the checkpoint, if there is one that can be used. Any other is set aside."""
        self.refusal = ""
        self.flush()
        if self._disk is None or not self._disk.file.path.exists():
            return None
        try:
            content = self._disk.file.read()
            for place, why in content["not_stored"].items():
                raise ValueError(f"it lacks {place}, since {why}")
            return SavedRun(decode(content["about"], self._ros.transport), content)
        except Exception as error:
            self.set_aside(explain(error))
            return None

    def restore(self, saved: SavedRun, run: TreeRun) -> bool:
        """Give a new run the saved state and follow it, or else set the checkpoint aside."""
        assert self._disk is not None
        try:
            if saved.content["tree_hash"] != content_hash(run.tree):
                name = saved.content["tree"]
                changed = f"{name} has changed since it was saved"
                raise ValueError(changed if name == run.tree.name else f"it is of the tree {name}")
            apply(saved.content, run.tree, self._ros.transport)
        except Exception as error:
            self.set_aside(explain(error))
            return False
        self._follow(self._disk, run, saved.about)
        self._ros.log.warning(
            f"{run.tree.name} was interrupted, and is PAUSED at its checkpoint;"
            " ~/resume goes on, and ~/stop or ~/start discards it"
        )
        return True

    def set_aside(self, why: str) -> None:
        """Rename a checkpoint that cannot be used, and say why."""
        assert self._disk is not None
        file, self.refusal = self._disk.file, why
        try:
            fate = f"It is kept as {file.set_aside()}"
        except OSError as error:
            fate = f"It cannot be kept aside: {error}"
        self._ros.log.error(f"the checkpoint {file.path} is not used: {why}. {fate}")

    def _follow(self, disk: _Disk, run: TreeRun, about: Any) -> None:
        if self._record is not None:
            self._record.detach()
        self._record = _Record(self._ros, disk, run, about)
        run.subscribe(self._on_state)

    def _on_state(self, run: TreeRun) -> None:
        record = self._record
        if record is None or record.run is not run:
            return
        if run.state is RunState.PAUSED:
            record.save()  # with the timers as they stand
        elif run.under_way:
            record.position = None  # so that a write that has failed is tried again
        else:
            self._record = None
            record.detach()
            record.disk.writer.submit(record.disk.file.remove)

    def _on_written(self, error: Exception | None) -> None:
        """Hear from the writer, on its thread."""
        record = self._record
        if error is not None:
            self._ros.loop.call_soon(partial(self._on_failure, error))
        if error is not None or (record is not None and record.is_holding):
            self._ros.wake()

    def _on_failure(self, error: Exception) -> None:
        run = self._record.run if self._record is not None else None
        text = f"the checkpoint cannot be brought up to date: {error}"
        if run is not None and run.under_way:
            run.pause()
            text += "; the tree is paused, and ~/resume tries again"
        self._ros.log.error(text)


class _Disk(NamedTuple):
    file: CheckpointFile
    writer: Writer


class _Record(RunRecord):
    """One run's checkpoints."""

    def __init__(self, ros: RosRuntime, disk: _Disk, run: TreeRun, about: Any) -> None:
        self.disk, self.run = disk, run
        self.position: list[Any] | None = None
        """That of the latest checkpoint."""
        self.is_holding = False
        """Whether a request of the last tick is waiting for the disk."""
        self._busy_since = ros.steady.now()
        self._ros, self._about = ros, about
        self._reader = StateReader(run.tree, ros.transport)
        self._warnings: set[str] = set()
        resources_of(run.tree.context).requests.record = self

    def detach(self) -> None:
        resources_of(self.run.tree.context).requests.record = RunRecord()

    def update(self) -> int:
        if not self.is_holding:
            self._busy_since = self._ros.steady.now()
        self.is_holding = False
        if position_of(self.run.tree) != self.position:
            self.save()
        return self.disk.writer.submitted

    def is_on_disk(self, number: int) -> bool:
        was_holding, self.is_holding = self.is_holding, True  # first, or a wake could be missed
        if self.disk.writer.succeeded >= number:
            self.is_holding = was_holding
            return True
        if self._ros.steady.passed(_DISK_PATIENCE, self._busy_since):
            self._warn_once(f"requests are waiting for a slow write to {self.disk.file.path}")
        return False

    def save(self) -> None:
        """Read the state now, and have it written."""
        self.position, state = position_of(self.run.tree), self._reader.read(self._about)
        for place, why in state["not_stored"].items():
            self._warn_once(f"a restart cannot resume this run while it has {place}: {why}")
        self.disk.writer.submit(partial(self._write, state))

    def _write(self, state: Content) -> None:
        self.disk.file.write({"tree": self.run.tree.name, "tree_hash": self._tree_hash, **state})

    @cached_property
    def _tree_hash(self) -> str:
        return content_hash(self.run.tree)

    def _warn_once(self, text: str) -> None:
        if text not in self._warnings:
            self._warnings.add(text)
            self._ros.log.warning(text)
