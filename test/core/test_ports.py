"""Typed ports and the blackboard behind them."""

import random
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import numpy
import pytest

from bt_py import Condition, InOut, Input, Output, Status, SyncAction, TreeError
from support.scripted import Scripted


class Gear(Enum):
    SLOW = 1
    FAST = 2


@dataclass
class Spot:
    x: float

    @classmethod
    def from_text(cls, text):
        return cls(float(text))


def reader(port, attributes):
    class Read(SyncAction):
        value = port

        def tick(self):
            return Status.SUCCESS

    return Scripted(f"<Read {attributes}/>", Read)


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        (float, "20", 20.0),
        (float, " 1e3 ", 1000.0),
        (float, 3, 3.0),
        (float, numpy.float32(0.5), 0.5),
        (int, "20.0", 20),
        (int, "0x1F", 31),
        (int, 4.0, 4),
        (bool, "True", True),
        (bool, "0", False),
        (bool, 1.0, True),
        (str, 5, "5"),
        (Gear, "FAST", Gear.FAST),
        (Gear, 1.0, Gear.SLOW),
        (list[int], "1;2;3", [1, 2, 3]),
        (list[float], (1, 2), [1.0, 2.0]),
        (list[Gear], "json:[1]", [Gear.SLOW]),
        (list[str], "", []),
        (Spot, "2.5", Spot(2.5)),
        (float | None, "2", 2.0),
        (Path, "/maps/a.yaml", Path("/maps/a.yaml")),
    ],
)
def test_literals_and_entries_are_converted(kind, given, expected):
    run = reader(Input(kind), 'value="{k}"')
    run.blackboard["k"] = given
    nodes = [run.tree.root]
    if isinstance(given, str):
        nodes.append(reader(Input(kind), f'value="{given}"').tree.root)
    for node in nodes:
        assert node.value == expected and type(node.value) is type(expected)


@pytest.mark.parametrize(
    ("kind", "text"),
    [(int, "2.5"), (int, "1_000"), (float, "1,5"), (float, "nan"), (bool, "2"), (Gear, "FATS")],
)
def test_a_bad_literal_fails_the_load_and_a_bad_entry_the_read(kind, text):
    with pytest.raises(TreeError, match=":1: .*value.*expected"):
        reader(Input(kind), f'value="{text}"')
    run = reader(Input(kind), 'value="{k}"')
    run.blackboard["k"] = text
    with pytest.raises(TreeError, match="expected"):
        _ = run.tree.root.value


def test_a_default_stands_in_for_a_missing_attribute_but_not_for_an_empty_key():
    assert reader(Input(float, default=2), "").tree.root.value == 2.0
    assert reader(Input(float, default=2, optional=True), 'value="{k}"').tree.root.value == 2.0
    with pytest.raises(TreeError, match="'k', which has no value"):
        _ = reader(Input(float, default=2), 'value="{k}"').tree.root.value


def test_a_port_always_gives_its_entrys_current_value():
    rng = random.Random(1)
    run = reader(Input(float, optional=True), 'value="{k}"')
    expected = None
    for _ in range(2000):
        if rng.random() < 0.3:
            run.blackboard["k"] = value = rng.choice([rng.random(), rng.randrange(9), "7"])
            expected = float(value)
        elif rng.random() < 0.2:
            run.blackboard.pop("k", None)
            expected = None
        if rng.random() < 0.5:
            assert run.tree.root.value == expected


def test_a_list_that_a_node_changes_does_not_change_the_next_read():
    node = reader(Input(list[int]), 'value="1;2"').tree.root
    node.value.pop()
    assert node.value == [1, 2]


def test_outputs_are_converted_and_an_unbound_one_goes_nowhere():
    class Count(SyncAction):
        total = Output(float)
        spare = Output(int)
        laps = InOut(int)
        status = Output(str)

        def tick(self):
            self.total, self.spare, self.status = 3, 4, "done"
            self.laps += 1
            return Status.SUCCESS

    run = Scripted('<Count total="{=}" laps="{n}" status="{said}"/>', Count)
    run.blackboard["n"] = 1
    assert run.tick() == "SUCCESS"
    assert dict(run.blackboard) == {"total": 3.0, "n": 2, "said": "done"}


def test_a_port_cannot_take_a_name_that_the_engine_needs():
    with pytest.raises(TreeError, match="name='parent'"):

        class Linked(Condition):
            parent = Input(str)


def test_init_sees_the_name_and_ports_and_need_not_call_super():
    class Ready(SyncAction):
        test = Input(int, name="if")

        def __init__(self):
            self.seen = (self.name, self.test)

    assert Scripted('<Ready name="r" if="3"/>', Ready).tree.root.seen == ("r", 3)
