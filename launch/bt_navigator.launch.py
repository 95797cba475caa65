"""Brings up Nav2 with bt_py's navigator: ros2 launch bt_py bt_navigator.launch.py map:=FILE.

It runs your own launch file, with every argument passed on, and changes only the navigator.
"""

import os
import re
from functools import partial
from typing import Any

from ament_index_python import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import GroupAction, IncludeLaunchDescription, OpaqueFunction
from launch.conditions import IfCondition
from launch.launch_description_sources import AnyLaunchDescriptionSource
from launch_ros.actions import LoadComposableNodes, Node
from launch_ros.substitutions import ExecutableInPackage

from bt_py.launching.nodes import adopt
from bt_py.launching.scope import Scope, text_of

# Each argument that is given sets the navigator's parameter of that name, over the file's.
PARAMETERS = {
    "plugins": "Python modules or .py files with node classes, separated by commas",
    "viewer": "true serves the web viewer and prints its URL",
    "record_dir": "A folder in which to record each navigation",
}
ARGUMENTS = {
    "launch_file": (
        "bringup_launch.py",
        "Your Nav2 launch file, or the name of one of nav2_bringup's",
    ),
    "respawn": ("", "true starts the navigator again whenever it ends"),
    **{name: ("", about) for name, about in PARAMETERS.items()},
}
CONTAINERS = (LaunchDescription, IncludeLaunchDescription, GroupAction, OpaqueFunction)
# The ROS arguments that hold for a whole process, and so for each node in a container.
WITH_A_VALUE = ("--enclave", "-e", "--log-level", "--log-config-file")
SWITCH = re.compile(r"--(enable|disable)-(rosout|stdout|external-lib)-logs")


def is_nav2s(package: Any, context: LaunchContext) -> bool:
    return text_of(package, context) == "nav2_bt_navigator"


def is_called(node: Node, name: str) -> bool:
    full_name = node.node_name.replace(Node.UNSPECIFIED_NODE_NAMESPACE, "")
    return bool(full_name.strip("/") == name.strip("/"))


def process_wide(command: list[str]) -> list[str]:
    """Pick the enclave and the logging options out of a command line."""
    found, is_for_ros, words = [], False, iter(command)
    for word in words:
        if word in ("--ros-args", "--"):
            is_for_ros = word == "--ros-args"
        elif is_for_ros and word in WITH_A_VALUE:
            found += [word, next(words, "")]
        elif is_for_ros and SWITCH.fullmatch(word):
            found.append(word)
    return found


class Swap:
    """Follows a launch file as it unfolds, and puts our navigator where it starts Nav2's."""

    def __init__(self, parameters: dict[str, str], respawn: bool) -> None:
        self.parameters, self.respawn = parameters, respawn
        self.done = False
        self.others: list[Node] = []
        """The other nodes so far, one of which may be the navigator's container."""

    def within(self, entity: Any) -> OpaqueFunction:
        action = OpaqueFunction(function=self.visit, args=[entity])
        action.stands_for = entity  # for a Scope further in
        return action

    def visit(self, context: LaunchContext, entity: Any) -> list[Any]:
        if isinstance(entity, CONTAINERS):
            return [self.within(each) for each in entity.visit(context) or ()]
        if not isinstance(entity, Node | LoadComposableNodes):
            return [entity]
        if entity.condition is not None and not entity.condition.evaluate(context):
            return []
        if isinstance(entity, LoadComposableNodes):
            return self.take_out(context, entity)
        if entity.node_package is None or not is_nav2s(entity.node_package, context):
            self.others.append(entity)
            return [entity]
        entity.cmd[0] = [ExecutableInPackage(package="bt_py", executable="bt_navigator")]
        return [self.start(entity)]

    def take_out(self, context: LaunchContext, load: LoadComposableNodes) -> list[Any]:
        """A Python node cannot join a container, so it gets a process of its own."""
        components = load._LoadComposableNodes__composable_node_descriptions
        actions = []
        for component in [each for each in components if is_nav2s(each.package, context)]:
            components.remove(component)
            condition = component.condition()
            if condition is None or condition.evaluate(context):
                node = Node(
                    package="bt_py",
                    executable="bt_navigator",
                    name=component.node_name,
                    namespace=component.node_namespace,
                    parameters=list(component.parameters or ()),
                    remappings=list(component.remappings or ()),
                    output="screen",
                    **self.like_its_container(context, load),
                )
                actions.append(self.start(node))
        return [load, *actions] if components else actions

    def like_its_container(self, context: LaunchContext, load: LoadComposableNodes) -> Any:
        """Return the options for a process that runs as the container does."""
        target = load._LoadComposableNodes__target_container
        name = target.node_name if isinstance(target, Node) else text_of(target, context)
        for node in self.others:
            if (process := node.process_details) and is_called(node, name):
                return {"ros_arguments": process_wide(process["cmd"]), "env": process["env"]}
        level = context.launch_configurations.get("log_level")
        return {"ros_arguments": ["--log-level", level]} if level else {}

    def start(self, node: Node) -> Node:
        self.done = True
        if self.respawn:  # launch cannot otherwise change a node that the user's file has made
            node._ExecuteLocal__respawn, node._ExecuteLocal__respawn_delay = True, 2.0
        return adopt(node, self.parameters)

    def confirm(self, _: LaunchContext, path: str) -> None:
        if not self.done:
            raise RuntimeError(
                f"{path} does not start nav2_bt_navigator directly, so it could not be replaced;"
                " give that node package='bt_py' in your own launch file instead"
            )


def bring_up(scope: Scope, context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    path = os.path.expanduser(given["launch_file"])
    if not os.path.isfile(path):
        stock = os.path.join(get_package_share_directory("nav2_bringup"), "launch", path)
        if not os.path.isfile(stock):
            raise ValueError(f"launch_file: there is no {path}, here or in nav2_bringup")
        path = stock
    respawn = IfCondition(given["respawn"] or "false").evaluate(context)
    swap = Swap({name: given[name] for name in PARAMETERS if given[name]}, respawn)
    source = AnyLaunchDescriptionSource(path)
    declared = source.get_launch_description(context).get_launch_arguments()
    notes = scope.drop_leftovers(context, {each.name for each in declared} - ARGUMENTS.keys())
    # An argument with no default, such as Humble's `map`, must be handed over by name. Our own
    # empty defaults must not take the place of that file's.
    for name in [name for name in ARGUMENTS if not given[name]]:
        del given[name]
    arguments = [(name, value) for name, value in given.items() if isinstance(value, str)]
    return [
        *notes,
        swap.within(IncludeLaunchDescription(source, launch_arguments=arguments)),
        OpaqueFunction(function=swap.confirm, args=[path]),
    ]


def generate_launch_description() -> LaunchDescription:
    scope = Scope(__file__)
    return scope.describe(ARGUMENTS, partial(bring_up, scope))
