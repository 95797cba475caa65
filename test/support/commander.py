"""Nav2's own Python client, with a limit on each of its waits."""

import rclpy
from lifecycle_msgs.srv import GetState
from nav2_simple_commander.robot_navigator import BasicNavigator

from support.discovery import meet_node
from support.world import PATIENCE


class Commander(BasicNavigator):
    """A client of the stack's navigator, which is active and knows it."""

    def __init__(self, stack, patience=PATIENCE):
        super().__init__()
        self.stack, self._patience = stack, patience
        state = self.create_client(GetState, "bt_navigator/get_state")
        actions = (self.nav_to_pose_client, self.nav_through_poses_client)
        stack.until(lambda: all(each.server_is_ready() for each in actions))
        stack.until(state.service_is_ready)
        meet_node(self, self._spin_until, "bt_navigator")
        reply = state.call_async(GetState.Request())
        self._spin_until(reply.done)
        assert reply.result().current_state.label == "active", stack.last_words()

    def _spin_until(self, condition):
        self.stack.until(lambda: rclpy.spin_once(self, timeout_sec=0.02) or condition(), period=0.0)

    def _limited(self, call, *arguments):
        """Nav2's methods spin until a reply comes. A timer that raises ends that."""

        def give_up():
            raise TimeoutError(f"{call.__name__} got no reply\n{self.stack.last_words()}")

        timer = self.create_timer(self._patience, give_up)
        try:
            return call(*arguments)
        finally:
            self.destroy_timer(timer)

    def go_to(self, pose, tree=""):
        self.stack.until(self.nav_to_pose_client.server_is_ready)
        return self._limited(self.goToPose, pose, tree)

    def go_through(self, poses):
        self.stack.until(self.nav_through_poses_client.server_is_ready)
        return self._limited(self.goThroughPoses, poses)

    def cancel(self):
        self._limited(self.cancelTask)

    def until(self, condition):
        """Keep taking feedback until the condition holds."""
        return self.stack.until(lambda: (self.isTaskComplete(), condition())[1], period=0.0)

    def outcome(self):
        self.until(self.isTaskComplete)
        return self.getResult()

    def result(self):
        return self.result_future.result().result
