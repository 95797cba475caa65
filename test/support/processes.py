"""Real processes beside a test's world."""

import os
import signal
import subprocess
import sys


def heed_signals():
    """Undo what `nohup` or `&` has done to the test run, which a child would inherit."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


class Process:
    """A child in a process group of its own, with its output in a file or a `terminal`."""

    def __init__(self, world, *command, env=None, terminal=None):
        self._world = world
        self._path = world.folder / f"output-{len(world.processes)}.txt"
        with self._path.open("w") as output:
            self.child = subprocess.Popen(
                command,
                stdout=terminal or output,
                stderr=subprocess.STDOUT,
                stdin=subprocess.DEVNULL,
                env={**(env or os.environ), "ROS_HOME": str(world.folder / "ros_home")},
                start_new_session=True,
                preexec_fn=heed_signals,
            )
        world.processes.append(self)

    @property
    def output(self):
        return self._path.read_text()

    def signal(self, number):
        """Signal the whole group, as a terminal does."""
        os.killpg(self.child.pid, number)

    def wait(self):
        """Spin the world until the process has ended, and return its exit code."""
        self._world.until(lambda: self.child.poll() is not None)
        return self.child.returncode

    def close(self):
        if self.child.poll() is None:
            self.signal(signal.SIGKILL)
            self.child.wait()


def executor(world, tree, *arguments, terminal=None, **parameters):
    """Start `bt_executor` in the world's namespace."""
    given = {"tree_file": world.write("tree.xml", tree), "startup_timeout": 90, **parameters}
    words = [word for name, value in given.items() for word in ("-p", f"{name}:={value}")]
    namespace = ["--ros-args", "-r", f"__ns:={world.namespace}"]
    command = [sys.executable, "-m", "bt_py.executor.main", *namespace, *words, *arguments]
    return Process(world, *command, terminal=terminal)
