"""What belongs to one run, and what to the whole node."""

from std_msgs.msg import String

from support.world import job

BEACON = """
from std_msgs.msg import String
from bt_py import Status, SyncAction

class Beacon(SyncAction):
    def __init__(self):
        self.publisher = self.context.host.node.create_lifecycle_publisher(String, "beacon", 10)

    def tick(self):
        self.publisher.publish(String(data=self.blackboard["word"]))
        return Status.SUCCESS
"""


def test_stopping_a_run_cancels_only_its_own_goals_but_holds_every_runs_requests(world):
    server = world.server()
    server.on_cancel = "ignore"
    robot = world.run(job(1))
    world.until(lambda: 1 in server.running)
    other = robot.store.load(world.write("other.xml", job(2)))
    other.start()
    world.until(lambda: 2 in server.running)
    other.stop()
    world.until(lambda: "cancel 2" in server.log)

    third = robot.store.load(world.write("third.xml", job(3)))
    third.start()
    world.ticks(10)
    assert server.log == ["goal 1", "goal 2", "cancel 2"]
    server.finish(2, "canceled")
    world.until(lambda: 3 in server.running)
    assert "cancel 1" not in server.log


def test_a_plugins_lifecycle_publisher_is_active_in_the_first_tree_and_in_later_ones(world):
    heard = set()
    world.node.create_subscription(String, "beacon", lambda message: heard.add(message.data), 10)
    plugins = [world.write("beacon.py", BEACON)]
    robot = world.run("<Beacon/>", {"blackboard.word": "a"}, plugins=plugins, on_finish="repeat")
    world.until(lambda: "a" in heard)
    assert world.command("start").success
    robot.tree.blackboard["word"] = "b"
    world.until(lambda: "b" in heard)
    world.transition("deactivate")
    assert not robot.tree.root.publisher.is_activated
