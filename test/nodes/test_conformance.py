"""Traces recorded from BehaviorTree.CPP and Nav2."""

import json
import re

import pytest

from bt_py import Status, TreeError
from support.scripted import Scripted
from support.shared import shared

CASES = [
    json.loads(line)
    for name in ("core", "timed", "data", "nav2")
    for line in shared(f"conformance/{name}.jsonl").read_text().splitlines()
]


def compare_events(actual, step):
    early = step.get("timer_events", 0)
    for event in step["events"][:early]:
        actual.remove(event)
    assert actual == step["events"][early:]


def play(case, listener=None):
    # The traces come from a Nav2 whose RoundRobin does not wrap unless told to.
    xml = re.sub(r"<RoundRobin(?![^>]*wrap_around)", '<RoundRobin wrap_around="false"', case["xml"])
    run = Scripted(xml, **case["leaves"])
    if listener:
        run.tree.subscribe(listener)
    for step in case["steps"]:
        run.clock.advance(step.get("advance_ms", 0) / 1000)
        if "error" in step:
            with pytest.raises(TreeError):
                run.tree.tick()
            assert run.take_events()[: len(step["events"])] == step["events"]
            break
        if step["op"] == "halt":
            run.tree.halt()
        else:
            assert run.tree.tick().name == step["status"]
            assert step["status"] != "FAILURE" or run.tree.failure.reason
        compare_events(run.take_events(), step)
    return run


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_trace(case):
    run = play(case)
    if "blackboard" in case:
        assert dict(run.blackboard) == case["blackboard"]


def test_the_stream_tells_each_conditions_results_in_order():
    for case in CASES:
        if re.search(r"_(failureIf|successIf)", case["xml"]) or "error" in case["steps"][-1]:
            continue
        heard = []
        play(case, lambda _, transitions, heard=heard: heard.extend(transitions))
        results = [
            f"{each.node.name}:tick={each.new.name[0]}"
            for each in heard
            if each.node.spec.id == "Cond" and each.new is not Status.SKIPPED
        ]
        events = [event for step in case["steps"] for event in step["events"]]
        assert results == [event for event in events if ":tick" in event], case["id"]
