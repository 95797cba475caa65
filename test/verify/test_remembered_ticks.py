"""A search remembers ticks, and cuts them in two. It must reach just what whole, real ticks do."""

import os
from collections import deque

import pytest

from bt_py.verify.search.memory import TickMemory
from bt_py.verify.search.pauses import Pauses
from bt_py.verify.search.states import NODES, nodes_in
from support.proving import document, prover_for
from support.random_trees import RandomJob

SEEDS = int(os.environ.get("BT_PY_TEST_SEEDS", "25"))
MOST_STEPS = 4000


def whole_tree(job):
    xml = document(job.body, "".join(job.subtrees))
    prover, (rule,) = prover_for(xml, [{"always": "true"}], **job.parameters)
    outline = prover.world.outline
    keys = map(outline.board.entry, ("at", "site", "up", "wanted"))
    return prover.slicer.machine(prover.slicer.cut(prover.names.claim(rule), outline.places, keys))


def in_one_piece(machine, state):
    """Return a state with the paused work put back among its nodes, the outermost first."""
    nodes = dict(nodes_in(state).parts)
    for slot in reversed(range(NODES + 1, min(machine.entries))):
        nodes.update(state[slot].slots[slot][0])
    values = [state[slot].slots[slot][0] for slot in machine.entries]
    return repr([sorted(nodes.items()), values, nodes_in(state).gaps])


def is_at_work(machine, state):
    return any(machine.root.children[-1] in part for _, part in nodes_in(state).parts)


def reach(job, machine, following):
    """Return the states that were reached, and whether those are all."""
    seen, waiting, steps = {None}, deque([None]), 0
    while waiting and steps < MOST_STEPS:
        for state in following(waiting.popleft()):
            steps += 1
            if state not in seen:
                seen.add(state)
                waiting.append(state)
    # A paused WayBack hears of a departure only when its work is loaded again.
    states = (it for it in seen if it and (not job.is_nested or is_at_work(machine, it)))
    return {in_one_piece(machine, state) for state in states}, not waiting


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_same_states_are_reached(seed, monkeypatch):
    job = RandomJob(seed)
    machine = whole_tree(job)
    memory = TickMemory(machine)
    quick, has_all = reach(
        job, machine, lambda state: [it for steps in memory.steps_from(state) for it, _ in steps]
    )
    monkeypatch.setattr(Pauses, "_find_those_apart", lambda _: [])
    plain = whole_tree(job)
    real, has_all_real = reach(
        job, plain, lambda state: [it.state for it in plain.ticks(state) if not it.is_needless]
    )
    assert quick & real or (job.is_nested and not real)
    assert not has_all or real <= quick
    assert not has_all_real or quick <= real
