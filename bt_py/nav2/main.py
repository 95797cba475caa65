"""The `bt_navigator` executable."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from bt_py.core.errors import TreeError
from bt_py.ros.process import run

if TYPE_CHECKING:
    from bt_py.nav2.navigator.node import Navigator


def _make_navigator() -> Navigator:
    try:
        from bt_py.nav2.navigator.node import Navigator
    except ImportError as error:
        raise TreeError(f"Nav2 is needed, but {error}; install and source navigation2") from None
    return Navigator()


def main(arguments: list[str] | None = None) -> int:
    """Run the navigator, and return its exit code."""
    return run("bt_navigator", _make_navigator, arguments)


if __name__ == "__main__":
    sys.exit(main())
