"""Real processes beside a test's world."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def heed_signals():
    """Undo what `nohup` or `&` has done to the test run, which a child would inherit."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def descendants(pid):
    """Return the command line of each living process below one, by its ID."""
    children = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            state, parent = (folder / "stat").read_text().rpartition(")")[2].split()[:2]
            command = (folder / "cmdline").read_text().replace("\0", " ")
            if state != "Z":
                children.setdefault(int(parent), {})[int(folder.name)] = command
    found, parents = {}, [pid]
    for parent in parents:
        found |= children.get(parent, {})
        parents += children.get(parent, {})
    return found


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

    def children(self, text):
        """Return the IDs of the processes below this one that have a text in their command."""
        return [pid for pid, command in descendants(self.child.pid).items() if text in command]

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


def guardians(process):
    return process.children("bt_py.executor.guardian")


def lists(world):
    return sorted(world.folder.glob("ros_home/bt_py/goals/*.json"))


def kill_both(process):
    (guardian,) = guardians(process)
    process.signal(signal.SIGSTOP)
    os.kill(guardian, signal.SIGKILL)
    process.close()
