"""`bt_py check --format json`, and its codes."""

import json
import re

import pytest

from bt_py.cli import main
from bt_py.loader.codes import Code
from docs.examples import ROOT, blocks
from support.loading import document as tree

PARAMS = """bt_executor:
  ros__parameters:
    topics: {estop: {topic: estop, type: std_msgs/msg/Bool, field: data, max_age: 1.0}}
"""
YES, ASK = "<AlwaysSuccess/>", '<ScriptCondition code="!estop"/>'
GO = '<RosAction action_name="go" type="a/action/B"/>'
CASES = {
    "unreadable-file": tree(YES, extra='<include path="absent.xml"/>'),
    "unknown-package": tree(YES, extra='<include ros_pkg="absent" path="a.xml"/>'),
    "bad-encoding": "<root>\0</root>",
    "bad-xml": "<root>",
    "bad-python": "tree = 1 / 0",
    "bad-structure": YES,
    "bad-include": tree(YES, extra='<include path="t.xml"/>'),
    "too-large": tree("<Inverter>" * 200 + YES + "</Inverter>" * 200),
    "format-mix": tree(f"<SequenceStar>{YES}</SequenceStar>"),
    "no-main-tree": tree(YES).replace('ID="Main"', 'ID="Other"'),
    "duplicate-tree": tree(YES, extra=f'<BehaviorTree ID="Main">{YES}</BehaviorTree>'),
    "unknown-tree": tree('<SubTree ID="Absent"/>'),
    "recursive-tree": tree('<SubTree ID="Main"/>'),
    "unknown-node": tree("<Slep/>"),
    "child-count": tree("<Inverter/>"),
    "unknown-port": tree('<Sleep mses="1"/>'),
    "unknown-attribute": tree('<AlwaysSuccess _skipif="true"/>'),
    "missing-port": tree("<Sleep/>"),
    "bad-value": tree('<Sleep msec="soon"/>'),
    "bad-script": tree('<Script code="1 +"/>'),
    "writes-fed-key": tree('<Script code="estop := 1"/>'),
    "not-fed": tree('<IsDataFresh key="battery"/>'),
    "silence-starts-action": tree(f"<Fallback>{ASK}{GO}</Fallback>"),
    "unwritten-key": tree('<Sleep msec="{wait}"/>'),
    "guard-asked-once": tree(f"<Parallel>{ASK}{GO}</Parallel>"),
    "answer-discarded": tree(f"<ForceSuccess>{ASK}</ForceSuccess>"),
    "no-time-limit": tree(f"<ForceSuccess>{GO}</ForceSuccess>"),
    "endless-restart": tree(f"<ReactiveSequence>{GO}{GO}</ReactiveSequence>"),
    "guard-not-reached": tree(f"<ReactiveSequence>{GO}{ASK}</ReactiveSequence>"),
    "while-skips-step": tree(f'<Sequence><AlwaysSuccess _while="estop"/>{YES}</Sequence>'),
    "clean-up-cut-short": tree(f'<TryCatch catch_on_halt="true">{YES}{GO}</TryCatch>'),
    "never-succeeds": tree(f'<LoopInt queue="1;2" if_empty="FAILURE">{YES}</LoopInt>'),
    "number-as-text": tree(
        '<SetBlackboard output_key="a" value="9" _onSuccess="b := a &lt; \'10\'"/>'
    ),
    "literal-braces": tree('<SetBlackboard output_key="a" value="shelf_{a}"/>'),
    "writes-path": tree('<Repeat num_cycles="1" index="{a.b}"><Script code="a := 1"/></Repeat>'),
    "never-runs": tree(f"<Fallback>{YES}{YES}</Fallback>"),
}


@pytest.fixture
def check(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.yaml").write_text(PARAMS)

    def call(text, *options):
        file = tmp_path / ("t.xml" if text.startswith("<") else "t.py")
        file.write_text(text)
        status = main(["check", file.name, "--format", "json", *options])
        return status, json.loads(capsys.readouterr().out)

    return call


@pytest.mark.parametrize("code", CASES)
def test_each_finding_has_a_code_a_place_and_a_mend(code, check):
    status, output = check(CASES[code], "--params", "p.yaml")
    (finding,) = output["findings"]
    assert (finding["code"], finding["line"], finding["file"][:2]) == (code, 1, "t.")
    assert finding["mend"].endswith(".") and status == (finding["severity"] == "error")


def test_the_manual_shows_the_real_output(check):
    page = blocks(ROOT / "docs/commands.md")
    (shown,) = [json.loads(block.text) for block in page if block.language == "json"]
    shown["findings"][0] |= {"file": "t.xml", "line": 1}
    assert check(CASES["unknown-port"]) == (1, shown)


def test_a_check_that_cannot_start_still_prints_json(check):
    status, output = check(tree(YES), "--plugin", "absent.py")
    assert status == 2 and [each["code"] for each in output["findings"]] == ["cannot-start"]


def test_every_code_is_in_the_manual_and_is_tested():
    listed = re.findall(r"^\| `([a-z]+-[a-z-]+)` \|", (ROOT / "docs/commands.md").read_text(), re.M)
    codes = {code.text for code in Code.__members__.values()}
    assert sorted(listed) == sorted(codes - {"no-xml-form"}) and len(codes) == len(Code.__members__)
    tested_elsewhere = {"cannot-start", "unknown-type", "unknown-field", "no-xml-form"}
    tested_elsewhere |= {"unwritten-node", "key-can-change"}
    assert codes - CASES.keys() == tested_elsewhere | {"ignored-parameter", "reply-not-judged"}
