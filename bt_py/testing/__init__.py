"""Test a real tree file without a robot or ROS: `load` it, script its nodes, and tick."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bt_py.core.status import FAILURE, RUNNING, SKIPPED, SUCCESS
    from bt_py.testing.harness import Harness
    from bt_py.testing.loading import load, verify
    from bt_py.testing.scripted import NO_DATA
    from bt_py.testing.selection import UsageError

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

_HOMES = {
    "Harness": "testing.harness",
    "NO_DATA": "testing.scripted",
    "UsageError": "testing.selection",
    "load": "testing.loading",
    "verify": "testing.loading",
}


def __getattr__(name: str) -> Any:
    """Import on first use, since every pytest run imports this package for its plugin."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"bt_py.{_HOMES.get(name, 'core.status')}"), name)
