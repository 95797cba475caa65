"""The trees that are ticked, and bt_py's leaves for them, written as a user would."""

import random

from benchmarks.common import SHARED, document
from bt_py import Condition, Factory, Input, StatefulAction, Status, SyncAction, Tree

VALUES = {**{f"k{n}": 1.0 for n in range(10)}, "x": 1.0, "y": 2.0}


class Yes(Condition):
    def check(self) -> bool:
        return True


class No(Condition):
    def check(self) -> bool:
        return False


class Flip(Condition):
    answer = False

    def check(self) -> bool:
        self.answer = not self.answer
        return self.answer


class Far(Condition):
    """Never gives the same reason twice."""

    distance = 0

    def check(self) -> bool:
        self.distance += 1
        return self.no(f"{self.distance} mm to go")


class Above(Condition):
    value = Input(float)

    def check(self) -> bool:
        return self.value > 0.5


class Ok(SyncAction):
    def tick(self) -> Status:
        return Status.SUCCESS


class Forever(StatefulAction):
    def on_start(self) -> Status:
        return Status.RUNNING

    def on_running(self) -> Status:
        return Status.RUNNING


def make_factory() -> Factory:
    factory = Factory()
    for cls in (Yes, No, Flip, Far, Above, Ok, Forever):
        factory.register(cls)
    return factory


def load(xml: str) -> Tree:
    tree = make_factory().from_text(xml)
    tree.blackboard.update(VALUES)
    return tree


def random_branch(rng: random.Random, size: int, succeeds: bool) -> str:
    """Make about `size` nodes with the given result, all of which are ticked."""
    if size <= 1:
        yes = ["<Yes/>", "<Ok/>", f'<Above value="{{k{rng.randrange(10)}}}"/>']
        return rng.choice(yes) if succeeds else "<No/>"
    if rng.random() < 0.1:
        return f"<Inverter>{random_branch(rng, size - 1, not succeeds)}</Inverter>"
    tag = rng.choice(["Sequence", "Fallback", "ReactiveSequence", "ReactiveFallback"])
    count = min(rng.randint(2, 5), size - 1)
    results = [tag.endswith("Sequence")] * (count - 1) + [succeeds]
    body = "".join(random_branch(rng, round((size - 1) / count), each) for each in results)
    return f"<{tag}>{body}</{tag}>"


def random_tree(size: int, seed: int) -> str:
    """Make a mixed tree that guards an endless action."""
    guards = random_branch(random.Random(seed), size - 2, True)
    return document(f"<ReactiveSequence>{guards}<Forever/></ReactiveSequence>")


def shapes() -> dict[str, str]:
    """Return the shared shapes, if they are there, and some random trees."""
    found = {path.stem: path.read_text() for path in sorted(SHARED.glob("benchmarks/*.xml"))}
    return found | {f"random {size}": random_tree(size, size) for size in (30, 200, 2000)}
