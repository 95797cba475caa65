"""Leaves that play back letters (S, F, R) and log each call, as the conformance data describes."""

from itertools import cycle

from bt_py import Blackboard, Condition, Factory, Feed, ManualClock, StatefulAction, Status

STATUSES = {"S": Status.SUCCESS, "F": Status.FAILURE, "R": Status.RUNNING}


def document(body, *subtrees):
    return (
        '<root BTCPP_format="4" main_tree_to_execute="Main">'
        f'<BehaviorTree ID="Main">{body}</BehaviorTree>{"".join(subtrees)}</root>'
    )


class Scripted:
    """A tree of `<Act>` and `<Cond>` leaves. Each key in `feeds` is fed, with a max_age of 1 s."""

    def __init__(self, xml, *classes, feeds=(), **leaves):
        self.events = events = []
        letters = {name: cycle(text) for name, text in leaves.items()}

        def play(node, call):
            letter = next(letters[node.name])
            events.append(f"{node.name}:{call}={letter}")
            return STATUSES[letter]

        class Act(StatefulAction):
            def on_start(self):
                return play(self, "start")

            def on_running(self):
                return play(self, "running")

            def on_halted(self):
                events.append(f"{self.name}:halt")

        class Cond(Condition):
            def check(self):
                return play(self, "tick") is Status.SUCCESS

        factory = Factory()
        for cls in (Act, Cond, *classes):
            factory.register(cls)
        self.clock = ManualClock()
        self.feeds = {key: Feed(key, f"/{key}", 1.0, self.clock) for key in feeds}
        xml = xml if xml.startswith("<root") else document(xml)
        self.tree = factory.from_text(xml, clock=self.clock, blackboard=Blackboard(self.feeds))
        self.blackboard = self.tree.blackboard

    def take_events(self):
        events, self.events[:] = self.events[:], []
        return events

    def tick(self, advance=0.0):
        """Return the status's name followed by the events, as one line."""
        self.clock.advance(advance)
        return " ".join([self.tree.tick().name, *self.take_events()])

    def halt(self):
        self.tree.halt()
        return " ".join(self.take_events())
