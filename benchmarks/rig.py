"""Starts ROS processes for a benchmark, on loopback, and measures them from outside."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import yaml

from benchmarks.common import ROOT, document

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ.setdefault("ROS_DOMAIN_ID", str(20 + os.getpid() % 80))
NAMESPACE = os.environ.setdefault("BENCHMARK_NAMESPACE", f"/benchmark_{os.getpid()}")
CHECKOUTS = [ROOT, *map(Path, filter(None, [os.getenv("BENCHMARK_AGAINST")]))]
"""This checkout of bt_py, and any other that is to be measured beside it."""
Running = AbstractContextManager[subprocess.Popen[str]]


def python(module: str, *arguments: str, **options: Any) -> Running:
    """Run a module until the block ends."""
    return _run([sys.executable, "-m", module, *arguments], **options)


def bt_executor(checkout: Path, *arguments: str, **options: Any) -> Running:
    """Run a checkout's `bt_executor` with these ROS arguments until the block ends."""
    path = os.pathsep.join([str(checkout), os.getenv("PYTHONPATH", "")])
    command = [sys.executable, f"{checkout}/scripts/bin/bt_executor", "--ros-args", *arguments]
    return _run(command, env=os.environ | {"PYTHONPATH": path}, **options)


@contextmanager
def _run(command: list[str], **options: Any) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, text=True, start_new_session=True, **options) as child:
        try:
            yield child
        finally:
            if code := child.poll():
                print(f"{command[1:3]} had ended with code {code}", file=sys.stderr)
            child.send_signal(signal.SIGTERM)
            try:
                child.wait(10)
            finally:
                child.kill()


@contextmanager
def executor(
    body: str,
    parameters: Mapping[str, Any],
    namespace: str = NAMESPACE,
    checkout: Path = ROOT,
    **options: Any,
) -> Iterator[subprocess.Popen[str]]:
    """Run `bt_executor` on a tree until the block ends."""
    with tempfile.TemporaryDirectory() as folder:
        tree, params = Path(folder, "tree.xml"), Path(folder, "params.yaml")
        tree.write_text(document(body))
        given = {"tree_file": str(tree), "startup_timeout": 60, **parameters}
        params.write_text(yaml.safe_dump({"/**": {"ros__parameters": given}}))
        arguments = [
            "--params-file",
            str(params),
            "-r",
            f"__ns:={namespace}",
            "--log-level",
            "warn",
        ]
        with bt_executor(checkout, *arguments, stdout=subprocess.PIPE, **options) as child:
            yield child


def cpu_seconds(pids: list[int]) -> float:
    """Return the CPU time that processes have used, all threads counted."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)  # Linux's clocks of those


def cpu_percent(pids: list[int], seconds: float) -> float:
    """Watch processes for a while, and return their share of one core."""
    before, began = cpu_seconds(pids), time.monotonic()
    time.sleep(seconds)
    return 100 * (cpu_seconds(pids) - before) / (time.monotonic() - began)


def resident_megabytes(pid: int) -> float:
    """Return a process's resident memory."""
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def proportional_megabytes(pid: int) -> float:
    """Return a process's own memory, plus its share of what it shares."""
    return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) * 1024e-6


def family_of(pid: int) -> list[int]:
    """Return a process and its children: an executor has a guardian, and a relay for its log."""
    return [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


def guardian_of(pid: int) -> int:
    """Return the process ID of an executor's first guardian."""
    commands = {each: Path(f"/proc/{each}/cmdline").read_text() for each in family_of(pid)}
    return next(each for each, text in commands.items() if "bt_py.executor.guardian" in text)
