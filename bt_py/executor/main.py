"""The `bt_executor` executable."""

from __future__ import annotations

import sys

from bt_py.executor.node import ExecutorNode
from bt_py.executor.process import run


def main(arguments: list[str] | None = None) -> int:
    """Run the executor, and return its exit code."""
    return run("bt_executor", ExecutorNode, arguments)


if __name__ == "__main__":
    sys.exit(main())
