"""The recipes work together: the last tree of docs/recipes.md, with the feeds of the others."""

import random

import pytest
import yaml

from bt_py.testing import FAILURE, RUNNING, SUCCESS, load
from docs.examples import ROOT, blocks, save

STEPS = ("pick", "place", "stow", "dock", "return")


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    topics = {}
    for block in blocks(ROOT / "docs/recipes.md"):
        if block.language == "xml":
            save(block)
        elif block.language == "yaml":
            topics |= yaml.safe_load(block.text)["bt_executor"]["ros__parameters"]["topics"]
    parameters = {"/**/bt_executor": {"ros__parameters": {"topics": topics}}}
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(parameters))
    rules = {f"stop_{step}": {"node": step, "only_while": "!estop"} for step in STEPS}
    tree = load("job.xml", params="job.yaml", node="/robot2/bt_executor", rules=rules)
    assert not tree.warnings
    tree.feed("estop", False)
    tree.feed("battery", 0.9)
    return tree


def test_an_answer_outlasts_an_estop_a_charge_and_a_crash(tree):
    for step in ("go", "stow", "dock", "return"):
        tree.script(step, SUCCESS)
    tree.script("pick", FAILURE, SUCCESS)
    tree.run(seconds=1)
    assert len(tree.published("question")) == 1

    tree.feed("estop", True)
    tree.run(seconds=1)
    tree.feed("answer", True)
    assert tree.run(seconds=120) is RUNNING and not tree.started("place")

    tree.feed("battery", 0.1)
    tree.feed("estop", False)
    tree.run(seconds=1)
    tree.feed("battery", 0.9)
    tree.run(seconds=1)
    assert tree.running("place")

    tree.restart()
    tree.resume()
    tree.script("place", SUCCESS)
    assert tree.run() is SUCCESS
    assert tree.start_order(*STEPS) == ["pick", "pick", "stow", "dock", "return", "place", "place"]
    assert len(tree.published("question")) == 1


@pytest.mark.parametrize("seed", range(10))
def test_the_arm_works_only_at_the_table_and_is_stowed_for_a_drive(tree, seed):
    chance = random.Random(seed)
    servers = {step: tree.server(step) for step in STEPS}  # "go" has the server of "return"
    at_table, stowed, done = False, True, []
    for turn in range(400):
        trouble = turn < 150
        event = chance.choice(["estop", "battery", "crash", "answer", "finish", "finish"])
        if event == "estop":
            tree.feed("estop", trouble and chance.random() < 0.3)
        elif event == "battery":
            tree.feed("battery", chance.choice([0.1, 0.5, 0.9]) if trouble else 0.9)
        elif event == "crash" and trouble and turn:
            tree.restart()
            tree.resume()
        elif event == "answer":
            tree.feed("answer", True)
        elif event == "finish":
            for step in [step for step in STEPS if servers[step].running]:
                servers[step].succeed()
                done.append(step)
                stowed, at_table = stowed or step == "stow", at_table or step == "return"
        if tree.run(seconds=0.2) is not RUNNING:
            break
        if servers["pick"].running or servers["place"].running:
            assert at_table
            stowed = False
        if servers["dock"].running or servers["return"].running:
            assert stowed
            at_table = False
    assert [step for step in done if step in ("pick", "place")] == ["pick", "place"]
