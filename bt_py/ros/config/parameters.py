"""Keeps a node's ROS parameters and its Settings in step."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.lifecycle import LifecycleNode
from rclpy.parameter import Parameter

from bt_py.core.errors import TreeError
from bt_py.ros.config.settings import Settings

S = TypeVar("S", bound=Settings)


class ParameterNode(LifecycleNode, Generic[S]):
    """A node whose `settings` are always valid: a bad parameter is refused and changes nothing."""

    def __init__(self, name: str, settings: S, **options: Any) -> None:
        self._declaring = False
        super().__init__(name, allow_undeclared_parameters=True, **options)
        self.settings = settings
        self.configured = False
        self._declare()
        self.add_on_set_parameters_callback(self._judge_parameters)
        self.add_post_set_parameters_callback(self._take_parameters)

    def parameters_changed(self, names: list[str]) -> None:
        """Hear that `settings` has new values."""

    def declare_parameters(self, *arguments: Any, **options: Any) -> Any:
        self._declaring = True
        try:
            return super().declare_parameters(*arguments, **options)
        finally:
            self._declaring = False

    def _declare(self) -> None:
        """Declare our parameters with dynamic types, so that `20` will do for `20.0`."""
        given = {name: each.value for name, each in self._parameter_overrides.items()}
        # rcl leaves an empty list without a value, since it cannot tell its type.
        given = {name: [] if value is None else value for name, value in given.items()}
        foreign = self.settings.load(given)
        for name in foreign:
            self.settings.refuse_near_miss(name)
        declared = self.settings.declarations()
        values = {name: value for name, value in given.items() if name not in foreign}
        values |= {name: getattr(self.settings, name) for name in declared}
        for name, value in values.items():
            about = declared[name]["about"] if name in declared else ""
            descriptor = ParameterDescriptor(description=about, dynamic_typing=True)
            self.declare_parameter(name, value, descriptor, ignore_override=True)

    def _changed_settings(self, parameters: list[Any]) -> S:
        settings = replace(self.settings, blackboard=dict(self.settings.blackboard))
        declared = settings.declarations()
        for parameter in parameters:
            name = parameter.name
            ours = name in declared or name.startswith(("blackboard.", "topics."))
            if not ours and not (self._declaring or self.has_parameter(name)):
                settings.refuse_near_miss(name)
                raise TreeError(f"unknown parameter '{name}'")
            if name.startswith("topics."):
                raise TreeError(f"'{name}' is read only when the node starts")
            if name in declared and self.configured and not declared[name]["live"]:
                raise TreeError(f"'{name}' can change only while the node is unconfigured")
            if ours and parameter.type_ == Parameter.Type.NOT_SET:
                raise TreeError(f"'{name}' cannot be deleted")
            settings.load({name: parameter.value})
        return settings

    def _judge_parameters(self, parameters: list[Any]) -> Any:
        try:
            self._changed_settings(parameters)
        except TreeError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _take_parameters(self, parameters: list[Any]) -> None:
        self.settings = self._changed_settings(parameters)
        self.parameters_changed([parameter.name for parameter in parameters])
