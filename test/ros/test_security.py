"""The executor and its guardian under SROS2, with the permissions that users really give."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from support.processes import Process, is_running
from support.shared import ROOT
from support.world import job

pytest.importorskip("sros2", reason="needs sros2, and a middleware that was built with security")
if not shutil.which("ros2"):
    pytest.skip("needs the ros2 command", allow_module_level=True)

# `execute` does not allow sending a goal, and `generate_policy` does not see the status topic.
POLICY = """<policy version="0.2.0"><enclaves>
  <enclave path="/robot"><profiles><profile ns="{}" node="bt_executor">
    <actions execute="ALLOW"><action>work</action></actions>
    <services reply="ALLOW"><service>~/*</service></services>
    <services request="ALLOW"><service>job/_action/*</service></services>
    <topics subscribe="ALLOW"><topic>job/_action/feedback</topic></topics>
    <topics publish="ALLOW">
      <topic>~/*</topic><topic>/diagnostics</topic>
      <topic>/rosout</topic><topic>/parameter_events</topic>
    </topics>
  </profile></profiles></enclave>
  <enclave path="/world"><profiles><profile ns="/" node="world">
    <topics publish="ALLOW" subscribe="ALLOW"><topic>/*</topic></topics>
    <services request="ALLOW" reply="ALLOW"><service>/*</service></services>
  </profile></profiles></enclave>
</enclaves></policy>"""
WORLD = """
import sys, rclpy
from rclpy.action import ActionClient
from test_msgs.action import Fibonacci
from support.world import Server
rclpy.init(args=sys.argv)
node = rclpy.create_node("world")
server, client, told = Server(node), ActionClient(node, Fibonacci, "work"), 0
server.on_cancel = "reject"
node.create_timer(1.0, lambda: server.log or client.send_goal_async(Fibonacci.Goal()))
while True:
    rclpy.spin_once(node, timeout_sec=0.1)
    server.step()
    if server.log.count("cancel 1") == 2:
        server.on_cancel = "obey"
    for line in server.log[told:]:
        print(line, flush=True)
        told += 1
"""


def test_a_mission_is_served_and_a_crash_is_cleared_up_without_the_status_topic(world):
    keystore, policy = world.folder / "keystore", world.folder / "policy.xml"
    policy.write_text(POLICY.format(world.namespace))
    env = os.environ | {"ROS_DOMAIN_ID": "18"}  # secure nodes complain of the others
    generate = ["ros2", "security", "generate_artifacts", "-k", keystore, "-p", policy]
    subprocess.run(generate, env=env, check=True)
    env |= {"ROS_SECURITY_ENABLE": "true", "ROS_SECURITY_STRATEGY": "Enforce"}
    env |= {"ROS_SECURITY_KEYSTORE": str(keystore)}
    env["PYTHONPATH"] = f"{ROOT / 'test'}:{env.get('PYTHONPATH', '')}"

    def start(enclave, *words, parameters=()):
        options = ["--ros-args", "-e", enclave, "-r", f"__ns:={world.namespace}"]
        options += [word for each in parameters for word in ("-p", each)]
        return Process(world, sys.executable, *words, *options, env=env)

    parameters = [f"tree_file:={world.write('tree.xml', job(accept_timeout=90))}"]
    parameters += ["missions.work.type:=test_msgs/action/Fibonacci", "missions.work.tree:=Main"]
    others = start("/world", "-c", WORLD)
    robot = start("/robot", "-m", "bt_py.executor.main", parameters=parameters)
    world.until(lambda: "goal 1" in others.output or robot.child.poll())
    assert robot.child.poll() is None, robot.output
    (guardian,) = robot.children("bt_py.executor.guardian")
    robot.signal(signal.SIGKILL)
    world.until(lambda: not is_running(guardian), 10)
    assert "canceled 1" in others.output
    assert "job/_action/status" in robot.output and "Traceback" not in robot.output
