"""What the trees under test leave for the pytest plugin."""

from __future__ import annotations

from collections.abc import Callable

Place = tuple[str, int, int, str]
"""A node in a file: the file, its line, its position among its siblings, and its label."""

reached: dict[Place, bool] = {}
"""Every node of the files loaded so far, with whether a test has reached it."""

drawings: dict[Callable[[], str], None] | None = None
"""How to draw each tree that the current test has used. None while no test runs."""
nav2: str | None = None
"""The release that pytest's `--nav2` names."""
