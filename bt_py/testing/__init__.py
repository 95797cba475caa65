"""Test a real tree file without a robot or ROS: `load` it, script its nodes, and tick."""

from bt_py.core.status import FAILURE, RUNNING, SKIPPED, SUCCESS
from bt_py.testing.errors import UsageError
from bt_py.testing.harness import Harness
from bt_py.testing.loading import load, verify
from bt_py.testing.scripted import NO_DATA

__all__ = [
    "FAILURE",
    "NO_DATA",
    "RUNNING",
    "SKIPPED",
    "SUCCESS",
    "Harness",
    "UsageError",
    "load",
    "verify",
]
