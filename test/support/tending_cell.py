"""A machine-tending cell in memory, which judges what physically happens."""

import math
import uuid
from pathlib import Path

from bt_py.executor.node import ExecutorNode
from bt_py.ros import Outcome
from bt_py.ros.config.rcl_yaml import read_parameters
from bt_py.transport.interface import LATCHED, RELIABLE
from bt_py.transport.memory.actions import Server
from bt_py.transport.memory.graph import Graph
from bt_py.transport.memory.messages import OpenKind, as_sent
from bt_py.transport.memory.transport import MemoryTransport

JOB = Path(__file__).parents[1] / "jobs/tending"
ORDER = "tending_msgs/action/TendMachine"
PLACES = {(0.55, -0.55): "rack", (-2.0, -0.5): "charger", (0.55, 0.55): "cnc1"}
MOVE_TIME = 0.2
RESULT = OpenKind("pkg/action/Any_Result")


class Cell:
    """Each motion is a generator: it begins, yields, and is continued unless it is cancelled."""

    def __init__(self, rng):
        self.near, self.docked, self.arm, self.mode = "charger", True, "stow", "base_controller"
        self.holding = self.in_chuck = self.estop = False
        self.battery, self.loaded, self.started, self.requests = 0.9, 0, 0, 0
        self.moving = {}
        """When each running goal will end, and its motion."""
        self._rng = rng
        motions = {
            "/navigate_to_pose": self._drive,
            "/dock_robot": self._dock,
            "/undock_robot": self._undock,
            "/arm_controller/follow_joint_trajectory": self._move_joints,
            "/move_to_pose": self._move_to_pose,
            "/gripper": self._grip,
        }
        self._servers = {
            name: Server(lambda goal, motion=motion: self._begin(goal, motion), lambda goal: True)
            for name, motion in motions.items()
        }

    def join(self, graph):
        self._graph, node = graph, MemoryTransport("/cell", graph=graph)
        graph.action_servers |= self._servers
        part = {"header": {"frame_id": "camera"}, "pose": {"position": {"z": 0.5}}}
        for name, answer in {
            "controller_manager/switch_controller": self._switch,
            "detect_parts": lambda _: {"poses": [part]},
            "machines/cnc1/start": self._start,
            "camera/get_state": lambda _: {"current_state": {"id": 3, "label": "active"}},
            "detector/describe_parameters": lambda _: {"descriptors": [{"type": 3}]},
            "detector/get_parameters": lambda _: {"values": [{"type": 3, "double_value": 0.5}]},
            "detector/set_parameters": lambda _: {"results": [{"successful": True}]},
        }.items():
            node.serve(None, name, lambda request, answer=answer: self._reply(answer, request))

        def publisher(kind, topic, qos=RELIABLE):
            return node.publisher(node.message_type(kind), topic, qos, 1)

        self._flags = {
            name: publisher("std_msgs/msg/Bool", name)
            for name in ("estop", "person_in_zone", "machines/cnc1/door_open")
        }
        self._battery = publisher("sensor_msgs/msg/BatteryState", "battery")
        camera = {
            "header": {"frame_id": "base_link", "stamp": {"sec": 0, "nanosec": 0}},
            "child_frame_id": "camera",
            "transform": {
                "translation": {"x": 0.3, "y": 0.0, "z": 0.8},
                "rotation": {"x": 1.0, "y": 0.0, "z": 0.0, "w": 0.0},
            },
        }
        publisher("tf2_msgs/msg/TFMessage", "/tf_static", LATCHED).publish({"transforms": [camera]})

    def step(self):
        for publisher, value in zip(self._flags.values(), (self.estop, False, True), strict=True):
            publisher.publish({"data": value})
        if self.at("charger"):
            self.battery = min(self.battery + 0.1, 0.9)
        self._battery.publish({"percentage": self.battery})
        for goal, (end, motion) in list(self.moving.items()):
            if goal.cancelling and self._rng.random() < 0.3:  # else it brakes, or is too late
                del self.moving[goal]
                goal.end(Outcome.CANCELED, RESULT.blank())
            elif self._graph.clock.now() >= end:
                del self.moving[goal]
                goal.end(Outcome.SUCCEEDED, RESULT.convert(next(motion), {}))

    def at(self, station):
        return self.docked and self.near == station

    def _begin(self, goal, motion):
        assert not self.moving, "two motions at once"
        self.requests += 1
        goal.acknowledge(True)
        next(steps := motion(goal.request))
        self.moving[goal] = self._graph.clock.now() + MOVE_TIME, steps

    def _reply(self, answer, request):
        self.requests += 1
        return as_sent(answer(request))

    def _move_base(self):
        assert self.arm == "stow", f"the base moves with the arm at {self.arm}"
        assert self.mode == "base_controller"

    def _drive(self, goal):
        self._move_base()
        assert not self.docked, f"a drive while docked at {self.near}"
        self.near = None
        yield
        turn, place = goal.pose.pose.orientation, goal.pose.pose.position
        self.near = PLACES[place.x, place.y]
        assert math.isclose(2 * math.atan2(turn.z, turn.w), math.pi / 2 * (self.near == "rack"))
        yield {}

    def _dock(self, goal):
        self._move_base()
        assert goal.dock_id == self.near
        yield
        self.docked = True
        yield {"success": True, "num_retries": 0}

    def _undock(self, goal):
        self._move_base()
        yield
        self.docked = False
        yield {"success": True}

    def _move_joints(self, goal):
        joints = goal.trajectory.points[0].positions
        to = "chuck" if joints[0] > 1 else "stow" if joints[2] > 2 else "look"
        assert self.mode == "arm_controller"
        assert to == "stow" or self.at({"chuck": "cnc1", "look": "rack"}[to])
        self.arm = to if self.arm == to else "between"
        yield
        self.arm = to
        yield {"error_code": 0}

    def _move_to_pose(self, goal):
        assert self.at("rack") and self.mode == "arm_controller"
        assert goal.target.header.frame_id == "base_link"
        self.arm = "rack"
        yield
        yield {"success": True}

    def _grip(self, goal):
        closes = goal.position == 0
        if self.holding and not closes:  # the part leaves the fingers at once
            assert self.arm == "chuck", "a part is dropped"
            assert not self.in_chuck, "a second part in the chuck"
            self.holding, self.in_chuck, self.loaded = False, True, self.loaded + 1
        yield
        self.holding |= closes and self.arm == "rack"
        yield {"stalled": self.holding, "reached_goal": not self.holding}

    def _switch(self, request):
        self.mode = request.activate_controllers[0]
        return {"ok": True}

    def _start(self, request):
        assert self.arm == "stow", "the machine starts with the arm in it"
        has_part, self.in_chuck = self.in_chuck, False
        self.started += has_part
        return {"success": has_part, "message": "" if has_part else "no new part"}


class Client:
    """Orders whatever it is told is missing, and asks again for a result after a restart."""

    def __init__(self, parts):
        self.missing, self.answers, self._goal = parts, [], None

    def join(self, graph):
        self._node = MemoryTransport("/client", graph=graph)
        self._client = self._node.action_client(self._node.action_type(ORDER), "tend")
        if self._goal is not None:
            self._client.listen(self._goal, self)
            self._client.request_result(self._goal)

    def step(self):
        if self.missing and self._goal is None:
            self._goal = uuid.uuid4().bytes
            order = {"machine_id": "cnc1", "part_count": self.missing}
            self._client.send_goal(self._goal, order, self)

    def call(self, command):
        kind = self._node.service_type("std_srvs/srv/Trigger")
        self._node.service_client(kind, f"bt_executor/{command}").call({}, lambda reply: None)

    def cancel(self):
        if self._goal is not None:
            self._client.request_cancel(self._goal)

    def on_acknowledgement(self, accepted):
        if accepted:
            self._client.request_result(self._goal)
        else:
            self._goal = None

    def on_cancel_reply(self, reply):
        pass

    def on_result(self, outcome, result):
        self._client.forget(self._goal)
        self._goal = None
        self.answers.append(outcome)
        self.missing -= 0 if outcome is Outcome.LOST else result.loaded


class Plant:
    """The cell, the client, and an executor that can be ended and started again."""

    def __init__(self, folder, rng, parts, with_rules):
        self.cell, self.client, self.clock = Cell(rng), Client(parts), Graph().clock
        (given,) = read_parameters(JOB / "robot.yaml").values()
        files = {key: str(JOB / name) for key, name in given.items() if key.startswith("data.")}
        files |= {"tree_file": str(JOB / "tend.xml"), "checkpoint_file": str(folder / "run.json")}
        unknown_fields = {"blackboard.machine_id": "", "blackboard.part_count": 0}
        self.parameters = given | files | unknown_fields
        if not with_rules:
            self.parameters = {k: v for k, v in self.parameters.items() if "rules." not in k}

    def start(self):
        """Each executor gets a graph of its own, so that one which has ended is heard no more."""
        graph = Graph()
        graph.clock = self.clock
        self.cell.join(graph)
        self.robot = ExecutorNode(MemoryTransport("/bt_executor", self.parameters, graph))
        self.robot.configure()
        self.robot.activate()
        self.client.join(graph)
        self.client.call("resume")

    def step(self):
        self.cell.step()
        self.client.step()
        self._spin(0.05)

    def _spin(self, seconds):
        began = self.clock.now()
        assert began < 300, "the job does not end"
        while not self.clock.passed(seconds, began):
            assert self.robot.checkpoints.journal.flush(60)  # the manual clock would outrun a write
            self.robot.ros.loop.run_once(seconds)
            self.clock.advance(0.005)

    def signal(self):
        self.robot.shut_down()
        while self.cell.moving or self.robot.owes_answers():
            self.cell.step()
            self._spin(0.05)
        self.robot.close()
        self.start()

    def kill(self):
        self.robot.checkpoints.journal.writer.close()
        self.robot.checkpoints.journal.writer.thread.join()
        self.robot.checkpoints.journal.writer.file.close()
        for goal in self.cell.moving:  # as the guardian does
            goal.cancelling = True
        self.start()
