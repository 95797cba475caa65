"""What `check` says of paths, data files, and text that is not what it seems."""

import pytest

from bt_py import ros
from bt_py.ros.config.settings import ExecutorSettings
from support.loading import document, factory

STATIONS = """\
rack: {x: 1.0, yaw: 90}
cnc1: {x: 2.0, yaw: 0, door: true}
cnc2:
  x: 3.0
  yaw: 180
"""
GO = '<Above value="{stations[to].x}"/>'


@pytest.fixture
def check(tmp_path):
    def check(body, data=STATIONS, **subtrees):
        (tmp_path / "s.yaml").write_text(data)
        settings, made = ExecutorSettings(), factory()
        given = {"blackboard.id": "cnc1", "blackboard.limits.speed": 1.0}
        settings.load(given | {"data.stations": str(tmp_path / "s.yaml")})
        board = settings.make_blackboard()
        board.inputs = ["machine"]
        ros.register(made)
        problems = made.check_text(document(body, **subtrees), blackboard=board)
        return [
            f"{it.severity} {it.code} {it.message}".replace(f"{tmp_path}/", "") for it in problems
        ]

    return check


@pytest.mark.parametrize(
    "body",
    [
        '<Above value="{stations[machine].x}" limit="{limits.speed}"/>',
        '<ScriptCondition code="stations[machine].door"/>',
        "<ScriptCondition code=\"'bin' in stations ? stations.bin.x : 0\"/>",
        '<SubTree ID="Go" to="rack"/>',
        '<Log message="{stations[id].yaw} {{id}}"/>',
        '<RosPublish topic_name="{node}/{id}" type="p/msg/M" msg.text="a {2} {machine}"/>',
        '<SetBlackboard output_key="a" value="Hello {stranger}"/>',
        '<SetBlackboard output_key="a" value="9" _onSuccess="b := a &lt; 10; c := \'no. \' + a"/>',
        '<LoopInt queue="1;2" if_empty="SKIPPED"><AlwaysSuccess/></LoopInt>',
    ],
)
def test_a_sound_tree_gets_no_warning(check, body):
    assert check(body, Go=GO) == []


@pytest.mark.parametrize(
    ("body", "start", "words"),
    [
        (
            '<Above value="{stations.rak.x}"/>',
            "error unknown-field",
            "did you mean 'rack'? (s.yaml:1)",
        ),
        ('<Script code="a := stations[machine].yow"/>', "error unknown-field", "no entry 'yow'"),
        ('<Log message="at {stations.cnc2.z}"/>', "error unknown-field", "(s.yaml:3)"),
        ('<SubTree ID="Go" to="cnc3"/>', "error unknown-field", "no entry 'cnc3'"),
        ('<Above value="{stations[machine]}"/>', "error bad-value", "expected a number"),
        ('<Above value="{limits.sped}"/>', "warning unknown-field", "did you mean 'speed'?"),
        (
            '<Above value="{stations[machin].x}"/>',
            "warning unwritten-key",
            "did you mean 'machine'?",
        ),
        ('<Script code="stations := 1"/>', "error writes-fed-key", "s.yaml is read-only"),
        ('<Copy source="1" target="{stations.rack}"/>', "error writes-fed-key", "read-only"),
        ('<SubTree ID="Go" to="rack" stations="1"/>', "error writes-fed-key", "a file's data"),
        ('<Copy source="1" target="{limits.speed}"/>', "warning writes-path", "does not change"),
        ('<Copy source="/{id}/go" target="{a}"/>', "warning literal-braces", "{id} stays"),
        ("<Script code=\"a := 'at {limits.speed}'\"/>", "warning literal-braces", "in code"),
        (
            '<RosPublish topic_name="say" type="p/msg/M" msg.text="at {machin}"/>',
            "warning unwritten-key",
            "its braces stay; did you mean 'machine'?",
        ),
    ],
)
def test_a_mistake_is_named(check, body, start, words):
    first = check(body, Go=GO)[0]
    assert first.startswith(start) and words in first


def test_one_odd_entry_is_named_with_its_line(check):
    node = '<Above value="{stations[machine].x}"/>'
    (bad,) = check(node, STATIONS + "cnc3: {x: 1.5m}")
    assert bad.startswith("error") and "'stations.cnc3.x'" in bad and "s.yaml:6" in bad
    (lacking,) = check(node, STATIONS + "cnc3: {X: 1.5}")
    assert lacking.startswith("warning") and "s.yaml:6" in lacking


@pytest.mark.parametrize(
    ("code", "effect"),
    [("a &lt; b", "alphabet"), ("copy >= '10'", "alphabet"), ("a + b", "910"), ("a += 1", "error")],
)
def test_a_number_that_is_stored_as_text_is_warned_of(check, code, effect):
    values = {"a": 9, "b": 10, "copy": "{a}"}
    steps = "".join(f'<SetBlackboard output_key="{k}" value="{v}"/>' for k, v in values.items())
    (warning,) = check(f'<Sequence>{steps}<Script code="c := {code}"/></Sequence>')
    assert "number-as-text" in warning and effect in warning and 'code="a := 9"' in warning


BEDS = "- {name: basil, litres: 2}\n- {name: mint, %s: 4}\n"
WATER = '<Above value="{bed.litres}"/>'


def each_bed(child):
    return f'<Loop queue="{{stations}}" value="{{bed}}">{child}</Loop>'


@pytest.mark.parametrize("child", [WATER, '<SubTree ID="Water" bed="{bed}"/>'])
def test_a_field_that_an_item_of_a_loop_lacks_is_found(check, child):
    assert check(each_bed(child), BEDS % "litres", Water=WATER) == []
    (found,) = check(each_bed(child), BEDS % "liters", Water=WATER)
    assert found.startswith("warning unknown-field") and found.endswith("(s.yaml:2)")
    (found,) = check(each_bed(child), (BEDS % "x").replace("litres", "x"), Water=WATER)
    assert found.startswith("error unknown-field")
    (found,) = check(each_bed(child), (BEDS % "litres").replace("4", "four"), Water=WATER)
    assert found.startswith("error bad-value")


@pytest.mark.parametrize(
    "child",
    [
        WATER.replace("/>", " _skipIf=\"bed.name != 'rose'\"/>"),
        f"<Fallback><ScriptCondition code=\"bed.name != 'rose'\"/>{WATER}</Fallback>",
        f'<Sequence><SetBlackboard output_key="bed" value="{{machine}}"/>{WATER}</Sequence>',
    ],
)
def test_items_need_no_field_that_only_some_rounds_read(check, child):
    assert check(each_bed(child), (BEDS % "x").replace("litres", "x")) == []
