"""The tending job, interrupted at every step in every way. `BT_PY_SEEDS` asks for more rounds."""

import os
import random

import pytest

from bt_py.ros import Outcome
from support.tending_cell import Plant

PARTS = 2
STEPS_A_PART = 26
"""Goals and calls."""


def press_estop(plant):
    plant.cell.estop = True
    for _ in range(20):
        plant.step()
    assert not plant.cell.moving
    plant.cell.estop = False


def drain_battery(plant):
    plant.cell.battery = 0.1


def cancel(plant):
    plant.client.cancel()


INTERRUPTIONS = [press_estop, drain_battery, cancel, Plant.signal, Plant.kill]


def run(folder, seed, plan, with_rules=False):
    """`plan` has an interruption for some numbers of requests. It comes a little after that."""
    rng = random.Random(seed)
    plant = Plant(folder, rng, PARTS, with_rules)
    cell = plant.cell
    plant.start()
    try:
        for step, interrupt in plan:
            while cell.requests < step and plant.client.missing:
                plant.step()
            for _ in range(rng.randrange(4)):
                plant.step()
            interrupt(plant)
        while plant.client.missing > 0:
            plant.step()
    finally:
        plant.robot.shut_down()
    assert cell.loaded == cell.started == PARTS and plant.client.missing == 0
    assert cell.arm == "stow" and not cell.moving
    return plant


def test_with_no_interruption(tmp_path):
    plant = run(tmp_path, 0, [])
    assert plant.client.answers == [Outcome.SUCCEEDED]
    assert plant.cell.requests == 2 + PARTS * STEPS_A_PART


@pytest.mark.parametrize("interrupt", INTERRUPTIONS)
@pytest.mark.parametrize("step", range(1, 3 + STEPS_A_PART))
def test_one_interruption_at_each_step(tmp_path, step, interrupt):
    late = step % 2 * STEPS_A_PART  # half of them hit the second part
    plant = run(tmp_path, step, [(step + late, interrupt)])
    assert interrupt is cancel or plant.client.answers == [Outcome.SUCCEEDED]


@pytest.mark.parametrize("seed", range(int(os.environ.get("BT_PY_SEEDS", "10"))))
def test_many_interruptions_in_one_job(tmp_path, seed):
    rng = random.Random(seed)
    steps = sorted(rng.choices(range(1, 80), k=12))
    run(tmp_path, seed, [(step, rng.choice(INTERRUPTIONS)) for step in steps], with_rules=seed < 2)
