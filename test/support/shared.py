"""Finds the test data that lives beside the checkout."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"


def shared(name):
    """Return a path under ../shared, or skip the test (or module) if it is not there."""
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"no test data at ../shared/{name}", allow_module_level=True)
    return path
