"""The pytest plugin: draws the tree when a test fails, and lists the nodes that no test reached.

It loads into every pytest run, from pytest 6.2 on, and does nothing until a test loads a tree.
"""

from __future__ import annotations

import os
from collections.abc import Generator
from itertools import groupby
from typing import Any

import pytest

from bt_py_pytest import session as trees


def pytest_addoption(parser: Any) -> None:
    """Add `--nav2`."""
    parser.addoption("--nav2", metavar="RELEASE", help="the release of Nav2 that trees are for")


def pytest_configure(config: Any) -> None:
    """Note the release."""
    trees.nav2 = config.getoption("nav2")


def pytest_runtest_logstart() -> None:
    """Forget the trees of the test before."""
    trees.drawings = {}


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport() -> Generator[None, Any, None]:
    """Add the trees that a failed test used to its report."""
    report = (yield).get_result()
    for draw in (trees.drawings or ()) if report.failed else ():
        if hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("behavior tree", draw())
        else:
            report.sections.append(("behavior tree", draw()))


def pytest_sessionfinish(session: Any) -> None:
    """In a worker of pytest-xdist, hand over what was reached."""
    getattr(session.config, "workeroutput", {})["bt_py"] = list(trees.reached.items())


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    """Take in what a worker of pytest-xdist reached."""
    for place, reached in getattr(node, "workeroutput", {}).get("bt_py", ()):
        trees.reached[place] = reached or trees.reached.get(place, False)


def pytest_terminal_summary(terminalreporter: Any) -> None:
    """List the nodes that no test reached."""
    if trees.reached:
        terminalreporter.section("behavior tree coverage")
    for file, group in groupby(sorted(trees.reached), key=lambda place: place[0]):
        places = list(group)
        missed = [place for place in places if not trees.reached[place]]
        name = file.removeprefix(os.getcwd() + os.sep)
        terminalreporter.line(f"{name}: {len(places) - len(missed)} of {len(places)} nodes reached")
        for _, line, _, label in missed:
            terminalreporter.line(f"{name}:{line}: no test reached {label}")
