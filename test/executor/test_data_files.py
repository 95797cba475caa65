"""`data.<key>` files and nested parameters, in the executor."""

import math

import pytest

from bt_py import TreeError
from bt_py.ros import Outcome
from bt_py.ros.config.data import Content
from support.memory_world import MemoryWorld, job

TYPE = "pkg/action/Work"
GOOD = "a: {x: 1}\nb: {x: 2}\n"
VISIT = job("{places[to].x}")


class Cell(MemoryWorld):
    def __init__(self, folder):
        super().__init__(folder)
        self.file, self.job = folder / "places.yaml", self.server()
        self.file.write_text(GOOD)

    def launch(self, tree, **more):
        self.run(tree, {"data.places": str(self.file), "blackboard.to": "a", **more})

    def serve(self, tree=VISIT):
        self.launch(tree, **{"missions.work.type": TYPE, "missions.work.tree": "Main"})

    def next_order(self):
        (goal,) = self.until(lambda: self.job.running)
        self.job.succeed()
        return goal.order

    def visit(self, to):
        goal = self.send_goal(TYPE, "work", {"to": to})
        order = self.next_order()
        assert self.until(lambda: goal.outcome) is Outcome.SUCCEEDED
        return order


@pytest.fixture
def cell(tmp_path):
    cell = Cell(tmp_path)
    yield cell
    cell.robot.shut_down()


def test_an_edit_applies_from_the_next_mission(cell):
    cell.serve(f"<Sequence>{VISIT}{VISIT}</Sequence>")
    first = cell.send_goal(TYPE, "work", {"to": "a"})
    assert cell.next_order() == 1
    cell.file.write_text("a: {x: 5}\nc: {x: 3}")
    assert cell.next_order() == 1
    cell.until(lambda: first.outcome)
    cell.send_goal(TYPE, "work", {"to": "c"})
    assert cell.next_order() == 3


def test_a_mission_for_an_unknown_entry_fails_and_names_it(cell):
    cell.serve()
    goal = cell.send_goal(TYPE, "work", {"to": "c"})
    assert cell.until(lambda: goal.outcome) is Outcome.ABORTED
    assert "'places' has no entry 'c'" in goal.result.message and not cell.job.goals


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (GOOD + "c: {x: 3\nd: {x: 4}\n", "places.yaml:3: bad YAML"),
        (GOOD + "c:\n\tx: 3\n", "places.yaml:4: bad YAML"),
        (GOOD + "a: {x: 3}", "places.yaml:3: 'a' is already on line 1"),
        (GOOD + "c: {x: 3,5}", "places.yaml:3: 'c.5' has no value"),
        (GOOD + "c:\n  x: 3,5", "places.yaml:4: 'places.c.x' must be a number, not text"),
        ("a: {y: 1}\nb: {y: 2}", "places.yaml:1: 'places.a' has no entry 'x'"),
        ("# nothing\n", "places.yaml:1: the file is empty"),
        (None, "places.yaml: cannot read"),
    ],
)
def test_a_bad_edit_is_reported_and_the_old_data_stays(cell, caplog, text, said):
    cell.serve()
    cell.file.unlink() if text is None else cell.file.write_text(text)
    assert cell.visit("b") == 2
    assert "data.places keeps its old content" in caplog.text and said in caplog.text
    cell.file.write_text("b: {x: 7}")
    assert cell.visit("b") == 7


def test_a_bad_file_stops_the_start(cell):
    cell.file.write_text("a: [")
    with pytest.raises(TreeError, match=r"places.yaml:\d: bad YAML"):
        cell.launch(VISIT)


def test_an_edit_applies_from_the_next_start(cell):
    cell.launch(VISIT, autostart=False)
    for x in (3, 4):
        cell.file.write_text(f"a: {{x: {x}}}")
        cell.command("start")
        assert cell.next_order() == x


def test_an_edit_applies_from_the_next_round_of_a_tree_that_repeats(cell):
    cell.launch(f"<Sequence>{VISIT}{VISIT}</Sequence>", on_finish="repeat")
    assert cell.next_order() == 1
    cell.file.write_text("a: {x: 3}")
    assert [cell.next_order() for _ in range(3)] == [1, 3, 3]


def test_a_resumed_run_has_the_data_that_it_began_with(cell, tmp_path):
    tree, saved = f"<Sequence>{job(9)}{VISIT}</Sequence>", str(tmp_path / "run.json")

    def next_order():
        cell.until(lambda: cell.robot.checkpoints.journal.flush(60) and cell.job.running)
        return cell.next_order()

    cell.launch(tree, checkpoint_file=saved)
    cell.until(lambda: cell.robot.checkpoints.journal.flush(60) and cell.job.running)
    cell.robot.shut_down()
    cell.until(lambda: not cell.job.running)
    cell.file.write_text("a: {x: 3}")
    cell.launch(tree, checkpoint_file=saved)
    cell.command("resume")
    assert [next_order(), next_order()] == [9, 1]
    cell.command("start")
    assert [next_order(), next_order()] == [9, 3]


def test_a_group_of_parameters_is_a_map_whose_entries_can_be_set(cell):
    flat = {"limits.arm.speed": 2, "limits.max-load": 5, "n": 1, "n.x": 7}
    steps = '<Script code="s := limits.arm.speed * 10"/>' + job("{s}") + job("{limits.arm.speed}")
    given = {f"blackboard.{key}": value for key, value in flat.items()}
    cell.launch(f"<Sequence>{steps}{job('{limits.max-load}')}{job('{n.x}')}</Sequence>", **given)
    assert cell.next_order() == 20
    parameters = cell.robot.ros.parameters
    with pytest.raises(TreeError, match="needs a number"):
        parameters.check("blackboard.limits.arm.speed", "fast", declared=True)
    parameters.check("blackboard.limits.arm.speed", 3, declared=True)
    parameters.apply({"blackboard.limits.arm.speed": 3})
    assert [cell.next_order() for _ in range(3)] == [3, 5, 7]
    board = cell.robot.tree.blackboard
    assert board["limits"] == {"arm": {"speed": 3}, "max-load": 5} and board["limits.max-load"] == 5


def read(text, name="d.yaml", encoding="utf-8"):
    return Content(name, text.encode(encoding)).value()


def test_values_are_what_an_operator_means():
    text = "on: yes\n7: 1e3\nat: 12:30\nday: 2027-01-02\nn: [y, .inf, ~, '5', 010, -.5]"
    assert read(text) == {
        "on": True,
        "7": 1000.0,
        "at": "12:30",
        "day": "2027-01-02",
        "n": ["y", math.inf, None, "5", 10, -0.5],
    }
    assert read("id: 007")["id"].text == "007"
    assert read("a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}")["b"] == {"x": 1, "y": 3}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["d.yaml", "d.JSON"])
def test_a_file_is_read_as_editors_save_it(name, encoding):
    assert read('{\r\n "機械": [1e3, "\\u00fc"]\r\n}', name, encoding) == {"機械": [1000.0, "ü"]}


@pytest.mark.parametrize(
    ("text", "name", "said"),
    [
        ('{\n\t"a": 1,\n}', "d.json", r"d.json:\d: bad JSON"),
        ('{\n\t"a": 1,\n\t"a": 2}', "d.json", "d.json:3: 'a' is already on line 2"),
        ("[" * 100_000, "d.json", "d.json"),
        ("[" * 100_000, "d.yaml", "too large|nesting"),
        ("a: 1\n---\nb: 2", "d.yaml", "d.yaml:2: a data file has one document"),
        ("a:1", "d.yaml", "a space after"),
        (
            "a0: &a0 1\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "d.yaml",
            "too large",
        ),
    ],
    ids=lambda each: each[:12],
)
def test_a_bad_file_is_refused_with_its_cause(text, name, said):
    with pytest.raises(TreeError, match=said):
        read(text, name)
