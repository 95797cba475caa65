"""An executor in memory with a real checkpoint file, which a test can kill and start again."""

import threading

from bt_py.executor.checkpoints.file import CheckpointFile
from bt_py.executor.node import ExecutorNode
from support.memory_world import MemoryWorld


class Disk:
    """Stands between the writer's thread and the file, to hold writes up or make them fail."""

    def __init__(self, monkeypatch):
        self.is_free, self.is_stuck = threading.Event(), threading.Event()
        self.is_free.set()
        self.error, self.writes = None, 0
        write = CheckpointFile.write

        def slow_write(file, content):
            assert threading.current_thread() is not threading.main_thread()
            if not self.is_free.is_set():
                self.is_stuck.set()
            self.is_free.wait()
            if self.error:
                raise self.error
            self.writes += 1
            write(file, content)

        monkeypatch.setattr(CheckpointFile, "write", slow_write)


class Robot(MemoryWorld):
    def __init__(self, folder, disk, caplog):
        super().__init__(folder)
        self.disk, self.file, self.job = disk, folder / "state" / "run.json", self.server()
        self._path, self._caplog = folder / "tree.xml", caplog

    def launch(self, tree=None, parameters=()):
        """Start an executor, for the same tree as before if none is given."""
        if tree is not None:
            self._path.write_text(tree) if "<root" in tree else self.write(tree)
        given = {"tree_file": str(self._path), "checkpoint_file": str(self.file)}
        return self.start(ExecutorNode, "/bt_executor", given | dict(parameters))

    def until(self, condition):
        def with_disk():  # the manual clock would outrun a real write
            assert not self.disk.is_free.is_set() or self.robot.checkpoints.journal.flush(60)
            return condition()

        return super().until(with_disk)

    def reach(self, order):
        """Let the goals before this one succeed."""
        while self.until(lambda: self.job.running) != [{"order": order}]:
            self.job.succeed()

    def kill(self, guardian=True):
        """Drop the executor, and any write that is held up. A guardian cancels its goals."""
        writer = self.robot.checkpoints.journal.writer
        writer.close()
        self.disk.error = SystemError("killed")
        self.disk.is_free.set()
        writer.thread.join()
        writer.file.close()
        self.disk.error = None
        self.graph.action_servers.pop("/work", None)
        while guardian and self.job.running:
            self.job.cancel()

    @property
    def orders(self):
        return [goal.order for goal in self.job.goals]

    @property
    def log(self):
        return self._caplog.text
