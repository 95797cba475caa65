"""A tree that is written in Python, on real ROS."""

from std_msgs.msg import Bool, String

from support.world import feed

TREE = """
from std_msgs.msg import String
from test_msgs.action import Fibonacci
from bt_py import build as bt

def job(order):
    return bt.RosAction(
        action_name="job", type=Fibonacci, goal={"order": order}, result={"sequence": "{numbers}"}
    )

tree = bt.ReactiveSequence(
    bt.condition(lambda estop: not estop, name="no e-stop"),
    bt.Sequence(
        job(1),
        bt.action(lambda numbers: sum(numbers), returns="{total}"),
        bt.RosPublish(topic_name="say", type=String, msg=String(data="hi")),
        job("{total}"),
    ),
)
"""


def test_it_sends_goals_and_a_function_guards_them(world):
    server, estop, heard = world.server(), Bool(data=False), []
    world.stream(world.publisher(Bool, "estop"), estop)
    world.node.create_subscription(String, "say", lambda message: heard.append(message.data), 10)
    world.run("<AlwaysFailure/>", feed("estop", "Bool", 30.0), tree_file=world.write("t.py", TREE))
    world.until(lambda: 1 in server.running and world.node.count_publishers("say"))
    server.finish(1, sequence=[2, 3])
    world.until(lambda: 5 in server.running and heard == ["hi"])
    estop.data = True
    world.until(lambda: "cancel 5" in server.log)
    assert world.failure().reason == "no e-stop is false"
