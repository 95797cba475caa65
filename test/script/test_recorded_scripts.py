"""Scripts give what BehaviorTree.CPP gave."""

import json

import pytest

from bt_py import Blackboard, TreeError
from bt_py.script import ScriptError, parse
from support.shared import shared

CASES = [json.loads(line) for line in shared("conformance/scripts.jsonl").read_text().splitlines()]


def typed(value):
    return type(value), value


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_recorded_script(case):
    board = Blackboard()
    board.update(case["before"])

    def run():
        return parse(case["code"]).bind(board, case.get("enums", {}))()

    if case["error"]:
        with pytest.raises((ScriptError, TreeError)):
            run()
    else:
        assert typed(run()) == typed(case["result"])
    assert {key: typed(value) for key, value in board.items()} == {
        key: typed(value) for key, value in case["after"].items()
    }
