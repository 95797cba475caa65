"""When a run is saved, restored and forgotten."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from bt_py.core.data.blackboard import Blackboard
from bt_py.core.errors import TreeError
from bt_py.core.model import NodeDef
from bt_py.core.run import RunState, TreeRun
from bt_py.core.status import RUNNING
from bt_py.core.tree import Tree
from bt_py.executor.checkpoints.edits import outline_of
from bt_py.executor.checkpoints.events import SavedEvents
from bt_py.executor.checkpoints.file import CheckpointFile, path_for
from bt_py.executor.checkpoints.journal import SLOW_WRITE, FileJournal, Journal
from bt_py.executor.checkpoints.keys import KeptKeys, KeySaver, ValueReader, readings_of, value_of
from bt_py.executor.checkpoints.restoring import restore_key, restore_run
from bt_py.executor.checkpoints.run_state import RunSaver
from bt_py.executor.checkpoints.values import explain
from bt_py.ros.config.settings import ExecutorSettings
from bt_py.ros.requests.run_requests import RunRecord
from bt_py.ros.resources import resources_of
from bt_py.ros.runtime import RosRuntime

_KNOWN_TREES = 64


class Checkpoints:
    """Saves whichever run it follows, the kept keys and the events, if it is `enabled`."""

    def __init__(self, ros: RosRuntime, settings: ExecutorSettings) -> None:
        self.journal = Journal()
        self.enabled = False
        self.kept = KeptKeys((), Blackboard())
        self.undecided = ""
        """Why nothing may start until an operator has decided. `discard` ends that."""
        self._ros, self._settings = ros, settings
        self._record: _Record | None = None
        self.events = SavedEvents(self.journal, ros.transport, {}, self.warn_once)
        self._has_followed = False
        self._warnings: set[str] = set()
        self._tree_facts: dict[tuple[Callable[[Tree], Any], int], tuple[NodeDef, Any]] = {}

    def open(self, journal: Journal | None = None) -> None:
        """Take `checkpoint_file` and read it, or raise TreeError. A `journal` takes its place."""
        self.close()
        if journal is None and (name := self._settings.checkpoint_file):
            file = self._take_file(name)
            self.journal = journal = FileJournal(self._ros, file, self._pause_run)
            try:
                journal.parts = file.read()
            except (ValueError, OSError) as error:
                self.refuse(explain(error))
                # The file stays as it is until there is something else to write.
                journal.put("undecided", self.undecided)
        self.enabled = journal is not None
        self.journal = journal = journal or Journal()
        self.undecided = journal.get("undecided") or ""
        self._kept_saver = KeySaver(journal, self._value_reader())
        topics = self._settings.topics if self.enabled else {}
        self.events = SavedEvents(journal, self._ros.transport, topics, self.warn_once)
        self._restore_kept_keys(journal)

    def close(self) -> None:
        """Finish writing, and give the file up."""
        self.leave()
        if self._has_followed:
            self.save()  # a halt hook may have written a kept key
        self.events.close()
        self.journal.close()
        self.journal = Journal()
        self.enabled = self._has_followed = False

    def follow(self, run: TreeRun, **about: Any) -> None:
        """Save this run from now on, in the place of any other. `saved_run` gives `about` back."""
        self.discard()
        if self.enabled:
            readings = partial(self._fact_of, run.tree, readings_of)
            saver = RunSaver(run.tree, self.journal, self._value_reader(), readings)
            self._record = _Record(self, self._ros, run, saver, {"tree": run.tree.name, **about})
            self._has_followed = True
            self._warnings.clear()
            run.subscribe(self._on_state)

    def save(self) -> None:
        """Read the run and the kept keys now. They are written soon."""
        if not self.enabled:
            return
        if (record := self._record) is not None:
            self.journal.put("run/about", record.about)
            self.journal.put_text("run/outline", self._fact_of(record.run.tree, _outline_text))
            record.saver.save()
        self.kept.save(self._kept_saver)
        self.events.save()
        self.journal.commit_soon()

    def save_keys(self) -> None:
        """Save what somebody other than the tree has written."""
        if self._record is None or self._record.saver.has_moved_on():
            self.save()

    def can_resume(self) -> bool:
        """Tell whether a restart could go on from what was last saved."""
        return self.enabled and "run/not_stored" not in self.journal.parts

    def leave(self) -> None:
        """Keep the run's checkpoint, whatever becomes of it. Call this before an exit stops it."""
        self._save_if_at_work()
        self._detach()

    def discard(self) -> None:
        """Forget the saved run, and that anybody had to decide about it."""
        self._detach()
        self.undecided = ""
        self.journal.remove_section("run/")
        self.journal.put("undecided", None)
        self.journal.commit_soon()

    def saved_run(self) -> dict[str, Any] | None:
        """Return what `follow` was told about the saved run, and its `tree`, if there is one."""
        about: dict[str, Any] | None = self.journal.get("run/about")
        return about

    def restore(self, run: TreeRun) -> bool:
        """Give a new run the saved state, and follow it. If that fails, discard the run."""
        parts, kept = self.journal.section("run/"), self.journal.section("kept/")
        try:
            edits = restore_run(parts, run.tree, self._ros.transport, kept)
        except Exception as error:
            self.refuse(explain(error))
            return False
        self.follow(run, **parts["about"])
        self.save()
        if edits:
            more = f"; and {len(edits) - 20} more" if len(edits) > 20 else ""
            text = f"{run.tree.name} has changed since it was saved: {'; '.join(edits[:20])}{more}"
            self._ros.log.warning(text)
        self._ros.log.warning(
            f"{run.tree.name} was interrupted, and is PAUSED at its checkpoint;"
            " ~/resume goes on, and ~/stop or ~/start discards it"
        )
        return True

    def restore_keys(self, board: Blackboard) -> None:
        """Give a blackboard what can be read of the main keys of a run that has been refused."""
        for key, part in self.journal.section("run/key/1/").items():
            with suppress(Exception):
                restore_key(board, key, value_of(part, self._ros.transport))

    def refuse(self, why: str) -> None:
        """Say why the saved run is not used. It stays in the file, so a restart finds it again."""
        self.undecided, name, fate = f"the checkpoint was not used: {why}", "", ""
        if isinstance(self.journal, FileJournal):
            name = f" {self.journal.file.path}"
            try:
                fate = f". A copy is kept as {self.journal.file.copy_aside()}"
            except OSError as error:
                fate = f". No copy can be kept: {error}"
        self._ros.log.error(f"the checkpoint{name} is not used: {why}{fate}")

    def wait_for_operator(self, why: str) -> None:
        """Let nothing start until `discard`, also after a restart."""
        self.undecided = why
        self.journal.put("undecided", why)

    def warn_once(self, text: str) -> None:
        """Log a warning, unless this run has had it."""
        if text not in self._warnings:
            self._warnings.add(text)
            self._ros.log.warning(text)

    def _take_file(self, name: str) -> CheckpointFile:
        try:
            namespace = self._ros.transport.name.rpartition("/")[0]
            given = Path(name).expanduser().resolve()
            if (path := path_for(given, namespace)) != given:
                self._ros.log.info(f"{given} belongs to another namespace, so {path} is used")
            return CheckpointFile(path)
        except (OSError, RuntimeError, ValueError) as error:
            hint = "; give each a file or a namespace of its own"
            why = f"{error}{hint if isinstance(error, BlockingIOError) else ''}"
            raise TreeError(f"parameter 'checkpoint_file': cannot use {name}: {why}") from None

    def _restore_kept_keys(self, journal: Journal) -> None:
        settings, board = self._settings, Blackboard()
        board.update({k: it for k, it in settings.initial_values().items() if k in settings.keep})
        self.kept = KeptKeys(settings.keep, board)
        for key, part in journal.section("kept/").items():
            if key not in settings.keep:
                journal.put(f"kept/{key}", None)
                continue
            try:
                board.entry(key).set(value_of(part, self._ros.transport))
            except Exception as error:
                board.unset(key)  # its first value would be a guess
                self.refuse(f"the kept key '{key}' cannot be read: {explain(error)}")
                journal.put("undecided", self.undecided)

    def _value_reader(self) -> ValueReader:
        return ValueReader(self._ros.transport, self.warn_once)

    def _fact_of(self, tree: Tree, find: Callable[[Tree], Any]) -> Any:
        """Work something out once for all runs that are built from the same description."""
        key = (find, id(tree.root.spec))
        if key not in self._tree_facts:
            if len(self._tree_facts) > _KNOWN_TREES:
                self._tree_facts.clear()
            self._tree_facts[key] = (tree.root.spec, find(tree))
        return self._tree_facts[key][1]

    def _save_if_at_work(self) -> None:
        """A tick that a signal has broken into has halted the tree, which is no position."""
        if self._record is not None and self._record.run.tree.root.node_status is RUNNING:
            self.save()

    def _detach(self) -> None:
        record, self._record = self._record, None
        if record is not None:
            record.detach()

    def _on_state(self, run: TreeRun) -> None:
        if self._record is None or self._record.run is not run:
            return
        if run.state is RunState.PAUSED:
            self._save_if_at_work()  # with the timers as they stand
        elif not run.under_way:
            # After an error it can go on from its last checkpoint, once the cause is put right.
            self._detach() if run.state is RunState.ERROR else self.discard()
            self.save()

    def _pause_run(self) -> bool:
        if self._record is None or self._record.run.state is not RunState.RUNNING:
            return False
        self._record.run.pause()
        return True


class _Record(RunRecord):
    """Saves one run after each tick that has moved it on, and holds its requests until then."""

    def __init__(
        self,
        checkpoints: Checkpoints,
        ros: RosRuntime,
        run: TreeRun,
        saver: RunSaver,
        about: dict[str, Any],
    ) -> None:
        self.run, self.saver, self.about = run, saver, about
        self._checkpoints, self._ros = checkpoints, ros
        self._is_holding = False
        self._holding_since = 0.0
        resources_of(run.tree.context).requests.record = self

    def detach(self) -> None:
        resources_of(self.run.tree.context).requests.record = RunRecord()
        self.saver.close()

    def update(self) -> int:
        if not self._is_holding:
            self._holding_since = self._ros.steady.now()
        self._is_holding = False
        if self.saver.has_moved_on() or self._checkpoints.events.have_been_taken():
            self._checkpoints.save()
        return self._checkpoints.journal.commit()

    def is_on_disk(self, number: int) -> bool:
        if self._checkpoints.journal.is_on_disk(number, or_else=self._ros.wake):
            return True
        self._is_holding = True
        if self._ros.steady.passed(SLOW_WRITE, self._holding_since):
            self._checkpoints.warn_once("requests are waiting for a slow write of the checkpoint")
        return False


def _outline_text(tree: Tree) -> str:
    return json.dumps(outline_of(tree))
