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


class Dice(Condition):
    """Changes its answer about once in 20 ticks."""

    def __init__(self) -> None:
        self.answer, self.random = True, random.Random(self.name)

    def check(self) -> bool:
        self.answer ^= self.random.random() < 0.05
        return self.answer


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
    for cls in (Yes, No, Flip, Far, Dice, Above, Ok, Forever):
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


def changing_trees() -> dict[str, str]:
    """Return trees of about 200 nodes that stay RUNNING, by how their ticks differ."""
    choice = "<Fallback>{}<Ok/></Fallback>".format
    branches = [random_branch(random.Random(seed), 17, True) for seed in range(10)]
    scattered = (choice(f'<Dice name="d{n}"/>') + each for n, each in enumerate(branches))
    guards = random_branch(random.Random(200), 200, True)
    bodies = {
        "all the same": choice("<Yes/>") + guards,
        "two in turn": choice("<Flip/>") + guards,
        "each with a new reason": choice("<Far/>") + guards,
        "that, and ten answers that change": choice("<Far/>") + "".join(scattered),
    }
    whole = "<ReactiveSequence>{}<Forever/></ReactiveSequence>".format
    return {name: document(whole(body)) for name, body in bodies.items()}


def shapes() -> dict[str, str]:
    """Return the shared shapes, if they are there, and some random trees."""
    found = {path.stem: path.read_text() for path in sorted(SHARED.glob("benchmarks/*.xml"))}
    return found | {f"random {size}": random_tree(size, size) for size in (30, 200, 2000)}
