"""The `bt_executor` executable."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from bt_py.ros.process import run

if TYPE_CHECKING:
    from bt_py.ros.executor import Executor


def _make_executor() -> Executor:
    from bt_py.ros.executor import Executor

    return Executor()


def main(arguments: list[str] | None = None) -> int:
    """Run the executor, and return its exit code."""
    return run("bt_executor", _make_executor, arguments)


if __name__ == "__main__":
    sys.exit(main())
