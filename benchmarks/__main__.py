"""Runs the benchmarks, each in a process of its own."""

import argparse
import os
import platform
import subprocess
import sys

NAMES = [
    "ticks",
    "recording",
    "awaiting",
    "loading",
    "wide",
    "verifying",
    "conversion",
    "executor",
    "fields",
    "reaction",
    "navigator",
    "missions",
    "jobs",
    "guardian",
    "startup",
    "fleet",
    "chaos",
    "chaos_kills",
    "freshness",
]


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; or all")
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"no benchmark is called {', '.join(unknown)}")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    if os.environ.get("BT_PY_ROS") == "pypi":
        print("ROS 2 comes from wheels here. On Arm they are emulated, and timings mean nothing.")
    sys.stdout.flush()
    codes = [subprocess.call([sys.executable, "-m", f"benchmarks.{name}"]) for name in names]
    return int(any(codes))


if __name__ == "__main__":
    sys.exit(main())
