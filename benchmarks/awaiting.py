"""The cost of a tick in which an AsyncAction goes on waiting, beside a StatefulAction's."""

from benchmarks.common import document, race, table
from bt_py import AsyncAction, StatefulAction, Status
from bt_py.ros import Subscription
from bt_py.testing import load

WAITS = {
    "call_action": lambda node: node.call_action("pkg/action/Job", "job"),
    "call_service": lambda node: node.call_service("pkg/srv/Call", "call"),
    "sleep": lambda node: node.sleep(60),
    "wait_until": lambda node: node.wait_until(lambda: False),
    "wait_for_message": lambda node: node.wait_for_message("button"),
    "within, of a goal": lambda node: node.within(60, node.call_action("pkg/action/Job", "job")),
}


class Idle(StatefulAction):
    def on_start(self):
        return Status.RUNNING

    def on_running(self):
        return Status.RUNNING


def awaiting(wait):
    class Waiting(AsyncAction):
        button = Subscription("std_msgs/msg/Empty", "button")

        async def run(self):
            await wait(self)

    return Waiting


def ticker(cls):
    harness = load(document(f"<Sequence><{cls.__name__}/></Sequence>"), plugins=cls)
    assert harness.run(0.2) is Status.RUNNING
    tree = harness._tree  # its own tick, without the kit's record
    for observer in tree.observers:
        tree.unobserve(observer)
    return tree.tick


def main() -> None:
    classes = {"StatefulAction": Idle} | {name: awaiting(wait) for name, wait in WAITS.items()}
    cost = race({name: ticker(cls) for name, cls in classes.items()})
    rows = [[name, cost[name] * 1e6, cost[name] / cost["StatefulAction"]] for name in classes]
    table("An awaiting node", ["RUNNING in a Sequence", "Microseconds", "Ratio"], rows)


if __name__ == "__main__":
    main()
