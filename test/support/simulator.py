"""A robot that goes exactly where `cmd_vel` says. Nav2's own simulator is not in every release."""

import math
import time
from contextlib import suppress

import rclpy
from geometry_msgs.msg import PoseWithCovarianceStamped, TransformStamped, Twist
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from tf2_msgs.msg import TFMessage

PERIOD = 0.02
WATCHDOG = 1.0


class Robot(Node):
    def __init__(self):
        super().__init__("simulator")
        self.x = self.y = self.yaw = 0.0
        self.command, self.commanded_at, self.moved_at = Twist(), 0.0, time.monotonic()
        self.tf = self.create_publisher(TFMessage, "tf", 100)
        self.odometry = self.create_publisher(Odometry, "odom", 10)
        self.create_subscription(Twist, "cmd_vel", self.obey, 10)
        self.create_subscription(PoseWithCovarianceStamped, "initialpose", self.place, 1)
        self.create_timer(PERIOD, self.move)

    def obey(self, command):
        self.command, self.commanded_at = command, time.monotonic()

    def place(self, message):
        at = message.pose.pose.position
        self.x, self.y, self.yaw = at.x, at.y, 0.0

    def move(self):
        now = time.monotonic()
        seconds, self.moved_at = min(now - self.moved_at, 5 * PERIOD), now
        speed = self.command if now - self.commanded_at < WATCHDOG else Twist()
        self.x += speed.linear.x * seconds * math.cos(self.yaw)
        self.y += speed.linear.x * seconds * math.sin(self.yaw)
        self.yaw += speed.angular.z * seconds
        origin, body = self.link("map", "odom"), self.link("odom", "base_link")
        shift, turn = body.transform.translation, body.transform.rotation
        shift.x, shift.y = self.x, self.y
        turn.z, turn.w = math.sin(self.yaw / 2), math.cos(self.yaw / 2)
        self.tf.publish(TFMessage(transforms=[origin, body]))
        odometry = Odometry(header=body.header, child_frame_id="base_link")
        odometry.twist.twist = speed
        self.odometry.publish(odometry)

    def link(self, parent, child):
        link = TransformStamped(child_frame_id=child)
        link.header.frame_id, link.header.stamp = parent, self.get_clock().now().to_msg()
        return link


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Robot())
