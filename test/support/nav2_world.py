"""A world of scripted Nav2 servers, TF and clients, with a navigator in this process."""

import pytest
from action_msgs.msg import GoalStatus
from action_msgs.srv import CancelGoal
from geometry_msgs.msg import PoseStamped, TransformStamped
from nav2_msgs import action
from nav_msgs.msg import Path
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from tf2_msgs.msg import TFMessage

from bt_py import nav2
from bt_py.nav2.navigator.node import NavigatorNode
from bt_py.nav2.releases import installed_release
from bt_py.transport.rclpy_backend import types
from support.world import PATIENCE, World

RELEASE = installed_release(types)
HAS_GOALS = RELEASE in ("kilted", "lyrical")
needs_error_codes = pytest.mark.skipif(RELEASE == "humble", reason="Humble's results have none")
REMAPPINGS = ["-r", "/clock:=clock", "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]
ENDS = {
    GoalStatus.STATUS_SUCCEEDED: "succeeded",
    GoalStatus.STATUS_ABORTED: "aborted",
    GoalStatus.STATUS_CANCELED: "canceled",
}


def needs_node(name):
    if name not in nav2.nodes_of(RELEASE):
        pytest.skip(f"{RELEASE} has no {name}")


def as_goals(poses):
    """Return poses as this release's actions take them."""
    return types.message_type("nav_msgs/msg/Goals").make(goals=poses) if HAS_GOALS else poses


def error_code(result):
    return getattr(result, "error_code", 0)


def says(result, text):
    """Tell whether a result gives this reason, if it has a field for one."""
    return RELEASE == "humble" or text in result.error_msg


def pose(x, y=0.0, frame="map"):
    message = PoseStamped()
    message.header.frame_id = frame
    message.pose.position.x, message.pose.position.y = float(x), float(y)
    return message


def path(*xs):
    return Path(header=pose(0).header, poses=[pose(x) for x in xs])


class Server:
    """Its goals, numbered from 0, run until told. `log` is its ledger."""

    def __init__(self, node, cls, name):
        self.cls, self.log, self.goals, self.running = cls, [], [], {}
        self.accept, self.obeys, self.hold_acknowledgement = True, True, None
        self.server = ActionServer(
            node,
            cls,
            name,
            self._execute,
            goal_callback=self._on_goal,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )

    async def _on_goal(self, _):
        self.log.append("asked")
        if self.hold_acknowledgement is not None:
            await self.hold_acknowledgement
        return GoalResponse.ACCEPT if self.accept else GoalResponse.REJECT

    async def _execute(self, handle):
        number, end = len(self.goals), Future()
        self.goals.append(handle.request)
        self.running[number] = (handle, end)
        how, fields = await end
        getattr(handle, how)()
        self.log.append(f"{how} {number}")
        return self.cls.Result(**fields)

    def finish(self, number, how="succeed", **fields):
        if RELEASE == "humble":
            fields.pop("error_code", None)
        self.running.pop(number)[1].set_result((how, fields))

    def cancelling(self):
        return [
            number for number, (handle, _) in self.running.items() if handle.is_cancel_requested
        ]

    def step(self):
        for number in self.cancelling() if self.obeys else ():
            self.finish(number, "canceled")


class Navigation:
    """A client's goal."""

    def __init__(self, world, client, goal):
        self._world, self.feedback = world, []
        world.until(client.server_is_ready)
        sent = client.send_goal_async(goal, lambda message: self.feedback.append(message.feedback))
        world.until(sent.done)
        self.handle = sent.result()
        self.future = self.handle.get_result_async() if self.handle.accepted else None

    def end(self):
        self._world.until(self.future.done)
        self.result = self.future.result().result
        return ENDS[self.future.result().status]


class Nav2World(World):
    def __init__(self, contexts, folder):
        super().__init__(contexts, folder)
        self._navigators = {}
        self._tf = self.publisher(TFMessage, "tf", 100)

    def serve(self, type_name, name):
        self.servers.append(Server(self.node, getattr(action, type_name), name))
        return self.servers[-1]

    def service(self, cls, name, **fields):
        """Answer a service, and return the list that its requests go to."""
        requests = []
        if "success" in cls.Response.get_fields_and_field_types():
            fields.setdefault("success", True)
        self.node.create_service(
            cls, name, lambda r, _: requests.append(r) or cls.Response(**fields)
        )
        return requests

    def goal(self, server, number):
        """Wait for a server's goal, and return it."""
        self.until(lambda: len(server.goals) > number)
        return server.goals[number]

    def broadcast(self, child="base_link", parent="map", x=0.0):
        """Keep publishing a transform. Return its translation, which may be changed, and timer."""
        transform = TransformStamped(child_frame_id=child)
        transform.header.frame_id, transform.transform.translation.x = parent, x

        def publish():
            transform.header.stamp = self.node.get_clock().now().to_msg()
            self._tf.publish(TFMessage(transforms=[transform]))

        return transform.transform.translation, self.node.create_timer(0.03, publish)

    def cancel_everything(self, name):
        """Cancel as a third party does."""
        self.call(CancelGoal, f"{name}/_action/cancel_goal", CancelGoal.Request())

    def mission(self, tree, parameters=(), **more):
        return self.run(tree, parameters, REMAPPINGS, plugins=["bt_py.nav2"], **more)

    def navigator(self, tree=None, parameters=(), start=True, arguments=(), **more):
        given = {"cancel_timeout": PATIENCE, "tf_max_age": PATIENCE, **dict(parameters), **more}
        if tree is not None:
            file = tree if tree.endswith(".xml") else self.write("default.xml", tree)
            given |= dict.fromkeys(
                ["default_nav_to_pose_bt_xml", "default_nav_through_poses_bt_xml"], file
            )
        self.add_robot("bt_navigator", NavigatorNode, given, [*REMAPPINGS, *arguments])
        if start:
            self.transition("configure", "activate")
        return self.robot

    def navigate(self, where, tree=""):
        if isinstance(where, list):
            cls, name, fields = (
                action.NavigateThroughPoses,
                "navigate_through_poses",
                {"poses": as_goals(where)},
            )
        else:
            cls, name, fields = action.NavigateToPose, "navigate_to_pose", {"pose": where}
        if name not in self._navigators:
            self._navigators[name] = self.action_client(cls, name)
        return Navigation(self, self._navigators[name], cls.Goal(behavior_tree=tree, **fields))

    def close(self):
        for client in self._navigators.values():
            client.destroy()
        super().close()
