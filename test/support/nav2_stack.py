"""Nav2's real servers and a simulated robot, in a 16 m hall with a wall and a closed cell."""

import math
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import rclpy
import tf2_ros
import yaml
from ament_index_python import get_package_prefix, get_package_share_directory
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from support.loopback import stay_on_loopback
from support.nav2_world import RELEASE, pose
from support.world import PATIENCE

SERVERS = {
    "controller_server": "nav2_controller",
    "planner_server": "nav2_planner",
    "behavior_server": "nav2_behaviors",
}
WALLS = [  # x0, y0, x1, y1
    (-5.0, -6.0, -4.8, -3.0),
    *[(5, 5, 7, 5.2), (5, 6.8, 7, 7), (5, 5, 5.2, 7), (6.8, 5, 7, 7)],
]
UNREACHABLE = (6.0, 6.0)
JOINT = "/" if RELEASE == "humble" else "::"
BOOST = 6
"""The behavior server's straight moves go this much faster, which keeps long ones short."""
PATIENT_SERVERS = {
    "FASTRTPS_DEFAULT_PROFILES_FILE": str(Path(__file__).with_name("fastdds_patient.xml"))
}


def executable(package, name):
    return f"{get_package_prefix(package)}/lib/{package}/{name}"


def stock_trees():
    return Path(get_package_share_directory("nav2_bt_navigator"), "behavior_trees")


def write_map(folder):
    def cell(column, row):
        x, y = column * 0.05 - 7.975, 7.975 - row * 0.05
        return 0 if any(a <= x <= c and b <= y <= d for a, b, c, d in WALLS) else 254

    cells = bytes(cell(column, row) for row in range(320) for column in range(320))
    (folder / "hall.pgm").write_bytes(b"P5 320 320 255\n" + cells)
    description = {"image": "hall.pgm", "resolution": 0.05, "origin": [-8.0, -8.0, 0.0]}
    description |= {"negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.2}
    (folder / "hall.yaml").write_text(yaml.safe_dump(description))
    return str(folder / "hall.yaml")


def parameters(map_file, speed, navigator):
    """Generous timeouts keep the servers going on a loaded machine."""

    def costmap(**own):
        return {
            "robot_base_frame": "base_link",
            "robot_radius": 0.2,
            "resolution": 0.05,
            "transform_tolerance": 2.0,
            "plugins": ["static", "inflation"],
            "static": {"plugin": "nav2_costmap_2d::StaticLayer"},
            "inflation": {"plugin": "nav2_costmap_2d::InflationLayer"},
            **own,
        }

    behaviors = {"spin": "Spin", "backup": "BackUp", "wait": "Wait"}
    behaviors |= {"drive_on_heading": "DriveOnHeading", "assisted_teleop": "AssistedTeleop"}
    nodes = {
        "map_server": {"yaml_filename": map_file},
        "controller_server": {
            "controller_frequency": 20.0,
            "costmap_update_timeout": 5.0,
            "failure_tolerance": 5.0,
            "enable_stamped_cmd_vel": False,
            "progress_checker_plugin": "progress_checker",
            "progress_checker_plugins": ["progress_checker"],
            "progress_checker": {
                "plugin": "nav2_controller::SimpleProgressChecker",
                "movement_time_allowance": 60.0,
            },
            "goal_checker_plugins": ["general_goal_checker"],
            "general_goal_checker": {
                "plugin": "nav2_controller::SimpleGoalChecker",
                "yaw_goal_tolerance": 7.0,
            },
            "controller_plugins": ["FollowPath"],
            "FollowPath": {
                "plugin": "nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController",
                "desired_linear_vel": speed,
                "max_angular_accel": 20.0,
                "transform_tolerance": 2.0,
            },
        },
        "local_costmap": costmap(
            global_frame="odom", rolling_window=True, width=3, height=3, publish_frequency=5.0
        ),
        "global_costmap": costmap(global_frame="map", update_frequency=1.0),
        "planner_server": {
            "costmap_update_timeout": 5.0,
            "planner_plugins": ["GridBased"],
            "GridBased": {"plugin": f"nav2_navfn_planner{JOINT}NavfnPlanner", "tolerance": 0.1},
        },
        "behavior_server": {
            "enable_stamped_cmd_vel": False,
            "cycle_frequency": 40.0,
            "transform_tolerance": 2.0,
            "max_rotational_vel": 2.5,
            "rotational_acc_lim": 8.0,
            "behavior_plugins": list(behaviors),
            **{name: {"plugin": f"nav2_behaviors{JOINT}{cls}"} for name, cls in behaviors.items()},
        },
        "bt_navigator": navigator,
    }
    if RELEASE != "humble":
        del nodes["controller_server"]["progress_checker_plugin"]
    sections = {name: {"ros__parameters": values} for name, values in nodes.items()}
    return sections | {name: {name: sections[name]} for name in ("local_costmap", "global_costmap")}


def stock_navigator_parameters():
    """The `bt_navigator` section of Nav2's own parameter file."""
    path = Path(get_package_share_directory("nav2_bringup"), "params", "nav2_params.yaml")
    share = get_package_share_directory("nav2_bt_navigator")
    text = path.read_text().replace("$(find-pkg-share nav2_bt_navigator)", share)
    return yaml.safe_load(text)["bt_navigator"]["ros__parameters"] | {"use_sim_time": False}


class Stack:
    """Owns the processes, and watches the robot from rclpy's default context."""

    def __init__(self, folder, speed=1.5):
        self.folder, self.speed = folder, speed
        self.processes = {}
        self.commands = []
        """When each velocity command came, and whether it was a move."""

    def __enter__(self):
        stay_on_loopback()
        self._domain = os.environ.get("ROS_DOMAIN_ID")
        os.environ["ROS_DOMAIN_ID"] = os.environ.get("BT_PY_NAV2_DOMAIN", str(1 + os.getpid() % 19))
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("observer")
        self._listen()
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self.node)
        self._thread = threading.Thread(target=self._spinner.spin, daemon=True)
        self._thread.start()
        try:
            self._bring_up()
        except BaseException:
            self.__exit__()
            raise
        return self

    def _listen(self):
        self._wheels = self.node.create_publisher(Twist, "cmd_vel", 10)
        self._initial = self.node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
        self.node.create_subscription(Twist, "cmd_vel", self._on_command, 100)
        self.node.create_subscription(Twist, "cmd_vel_behavior", self._boost, 10)
        self._tf = tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self._tf, self.node)

    def _on_command(self, twist):
        self.commands.append((time.monotonic(), bool(twist.linear.x or twist.angular.z)))

    def _boost(self, twist):
        twist.linear.x *= BOOST
        self._wheels.publish(twist)

    def _bring_up(self):
        self.params = self.folder / "params.yaml"
        content = parameters(write_map(self.folder), self.speed, stock_navigator_parameters())
        self.params.write_text(yaml.safe_dump(content))
        self.start_node("map_server", [executable("nav2_map_server", "map_server")])
        self.manage("map_manager", ["map_server"])
        self.start_node("simulator", [sys.executable, Path(__file__).with_name("simulator.py")])
        for name, package in SERVERS.items():
            remap = ["-r", "cmd_vel:=cmd_vel_behavior"] if name == "behavior_server" else []
            self.start_node(name, [executable(package, name)], *remap)
        self.place(0, 0)
        self.manage("server_manager", list(SERVERS))

    def start(self, name, command):
        with open(self.folder / f"{name}.log", "w") as log:
            self.processes[name] = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                env=os.environ | PATIENT_SERVERS,
            )
        return self.processes[name]

    def start_node(self, name, command, *arguments):
        return self.start(name, [*command, "--ros-args", "--params-file", self.params, *arguments])

    def manage(self, name, nodes, bond_timeout=0.0):
        """Have a lifecycle manager bring nodes up, and wait until it says that they are."""
        command = [executable("nav2_lifecycle_manager", "lifecycle_manager")]
        given = {"autostart": "true", "node_names": nodes, "bond_timeout": bond_timeout}
        options = [part for key, value in given.items() for part in ("-p", f"{key}:={value}")]
        self.start_node(name, command, "-r", f"__node:={name}", *options)
        self.until(lambda: "Managed nodes are active" in self.log(name))

    def start_navigator(self, nav2s=False, **changes):
        """Start our navigator, or Nav2's own, under a manager that holds it to its bond."""
        self.stop_navigator()
        ours = [sys.executable, "-m", "bt_py.nav2.main"]
        command = [executable("nav2_bt_navigator", "bt_navigator")] if nav2s else ours
        # With its stock 20 ms, Nav2's own gives up on a goal when the machine is busy.
        changes = (
            {"default_server_timeout": 2000, "wait_for_service_timeout": 10000}
            if nav2s
            else changes
        )
        extra = self.folder / "changes.yaml"
        extra.write_text(yaml.safe_dump({"bt_navigator": {"ros__parameters": changes}}))
        process = self.start_node(
            "navigator", command, *(["--params-file", extra] if changes else [])
        )
        # A patient server may wait 10 s for a client. rclpy keeps the GIL then, so no beat is sent.
        self.manage("navigator_manager", ["bt_navigator"], bond_timeout=30.0)
        return process

    def stop_navigator(self):
        self.stop("navigator_manager", "navigator")
        self.until(lambda: "bt_navigator" not in self.node.get_node_names())

    def stop(self, *names):
        processes = [self.processes.pop(name) for name in names if name in self.processes]
        for process in processes:
            process.send_signal(signal.SIGINT)
        for process in processes:
            try:
                process.wait(15)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait(PATIENCE)

    def __exit__(self, *_):
        self.stop(*self.processes)
        self._spinner.shutdown(PATIENCE)
        self._thread.join(PATIENCE)
        self.node.destroy_node()
        rclpy.shutdown()
        os.environ.pop("ROS_DOMAIN_ID")
        os.environ.update({} if self._domain is None else {"ROS_DOMAIN_ID": self._domain})

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def last_words(self):
        return "\n".join(f"--- {name}\n{self.log(name)[-1500:]}" for name in self.processes)

    def until(self, condition, period=0.02):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, self.last_words()
            time.sleep(period)
        return result

    def position(self):
        """Return where the robot is, or None before the simulator says."""
        try:
            found = self._tf.lookup_transform_core("map", "base_link", rclpy.time.Time())
        except tf2_ros.TransformException:
            return None
        return found.transform.translation.x, found.transform.translation.y

    def is_near(self, x, y, radius=0.5):
        return math.dist(self.position() or (math.inf, 0), (x, y)) < radius

    def place(self, x, y):
        """Put the robot down there, facing along x."""
        message = PoseWithCovarianceStamped()
        message.header.frame_id = "map"
        message.pose.pose = pose(x, y).pose

        def placed():
            self._wheels.publish(Twist())
            self._initial.publish(message)
            time.sleep(0.1)
            return self.is_near(x, y, 0.01)

        self.until(placed)

    def until_still(self):
        """Wait until the last command was a stop, and no other has followed for half a second."""
        self.until(
            lambda: not self.commands[-1][1] and time.monotonic() > self.commands[-1][0] + 0.5
        )
