"""The nodes that let a topic choose among a server's plugins."""

from __future__ import annotations

from bt_py.core.data.ports import Input, Output
from bt_py.core.engine.base_nodes import SyncAction
from bt_py.core.engine.state import State, Until
from bt_py.core.result import Result
from bt_py.core.status import SUCCESS
from bt_py.nav2.robot.shared import nav2_shared


class Selector(SyncAction):
    """Each subclass is about one kind of plugin."""

    topic_name: Input[str]
    default: Input[str]
    selected: Output[str]
    _kept_default = State("", until=Until.NEVER)
    """As in Nav2, the default is read once, and again only after the topic has chosen nothing."""

    def __init__(self) -> None:
        shared = nav2_shared(self.context)
        self._choice = shared.last_message("std_msgs/msg/String", self.topic_name, latched=True)
        self._choice.wake_on_each()

    def tick(self) -> Result:
        message = self._choice.get()
        if message and message.data:
            choice, self._kept_default = message.data, ""
        else:
            choice = self._kept_default = self._kept_default or self.default
        if not choice:
            return self.fail(f"nothing is chosen on {self._choice.name}, and there is no default")
        if self.bindings["selected"].value != choice:  # a write counts as an update
            self.selected = choice
        return SUCCESS


def _setting(name: str, default: str, about: str) -> Input[str]:
    return Input(str, default=default, name=name, description=about, optional=True, read_once=True)


def _selector(name: str, plugin: str) -> type[Selector]:
    members = {
        "__module__": __name__,
        "__doc__": f"Gives the {plugin.replace('_', ' ')} last named on a topic, or the default.",
        "topic_name": _setting("topic_name", f"{plugin}_selector", "a std_msgs/String topic"),
        "default": _setting(f"default_{plugin}", "", "the choice until a message comes"),
        "selected": Output(str, name=f"selected_{plugin}", description="the choice"),
    }
    return type(name, (Selector,), members)


PlannerSelector = _selector("PlannerSelector", "planner")
ControllerSelector = _selector("ControllerSelector", "controller")
SmootherSelector = _selector("SmootherSelector", "smoother")
GoalCheckerSelector = _selector("GoalCheckerSelector", "goal_checker")
ProgressCheckerSelector = _selector("ProgressCheckerSelector", "progress_checker")
PathHandlerSelector = _selector("PathHandlerSelector", "path_handler")
