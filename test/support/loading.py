"""Short ways to write and check trees in the loader's and the commands' tests."""

from bt_py import (
    Blackboard,
    Condition,
    Factory,
    Feed,
    Input,
    ManualClock,
    Output,
    StatefulAction,
    Status,
    SyncAction,
)


class Above(Condition):
    value = Input(float)
    limit = Input(float, default=0.5)

    def check(self):
        return self.value > self.limit


class Copy(SyncAction):
    source = Input(object)
    target = Output(object)

    def tick(self):
        self.target = self.source
        return Status.SUCCESS


class Drive(StatefulAction):
    def on_start(self):
        return Status.RUNNING

    def on_running(self):
        return Status.RUNNING


def factory():
    made = Factory()
    for cls in (Above, Copy, Drive):
        made.register(cls)
    return made


def document(main, version=4, extra="", **subtrees):
    """Return a file whose main tree is `main`, starting on line 1."""
    declared = f' BTCPP_format="{version}"' if version else ""
    trees = "".join(
        f'<BehaviorTree ID="{name}">{body}</BehaviorTree>'
        for name, body in {"Main": main, **subtrees}.items()
    )
    return f'<root{declared} main_tree_to_execute="Main">{trees}{extra}</root>'


def fed(*keys, **if_stale):
    """Return a blackboard on which each key is fed by the topic of its name."""
    feeds = {key: Feed(key, f"/{key}", 1.0, ManualClock()) for key in keys}
    for key, value in if_stale.items():
        feeds[key] = Feed(key, f"/{key}", 1.0, ManualClock(), value)
    return Blackboard(feeds)


def run(xml, **values):
    """Tick a tree once, and return its status and root blackboard."""
    tree = factory().from_text(xml)
    tree.blackboard.update(values)
    return tree.tick(), dict(tree.blackboard)


def messages(xml, severity, **options):
    problems = factory().check_text(xml, **options)
    return [problem.message for problem in problems if problem.severity == severity]
