import pytest

from bt_py import Blackboard
from bt_py.script import parse


@pytest.fixture
def board():
    return Blackboard()


@pytest.fixture
def run(board):
    """Run a script on the blackboard, after writing the given entries."""

    def run(code, enums=None, **entries):
        board.update(entries)
        return parse(code).bind(board, enums or {})()

    return run


@pytest.fixture
def holds(board):
    """The same, as a condition."""

    def holds(code, **entries):
        board.update(entries)
        return parse(code).bind_condition(board, {})()

    return holds
