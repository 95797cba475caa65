"""The `bt_navigator` executable."""

from __future__ import annotations

import sys

from bt_py.core.errors import TreeError
from bt_py.executor.application import Application
from bt_py.executor.process import run
from bt_py.transport.interface import Transport


def _make_navigator(transport: Transport) -> Application:
    try:
        from bt_py.nav2.navigator.node import NavigatorNode
    except ImportError as error:
        raise TreeError(f"Nav2 is needed, but {error}; install and source navigation2") from None
    return NavigatorNode(transport)


def main(arguments: list[str] | None = None) -> int:
    """Run the navigator, and return its exit code."""
    return run("bt_navigator", _make_navigator, arguments)


if __name__ == "__main__":
    sys.exit(main())
