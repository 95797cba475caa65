"""The lifecycle node behind a program: it passes transitions and parameters to it."""

from __future__ import annotations

import ctypes
import os
import re
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.logging import get_logging_directory
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import get_rmw_implementation_identifier, remove_ros_args

from bt_py.core.errors import TreeError
from bt_py.core.run import as_tree_error
from bt_py.transport.interface import Transport
from bt_py.transport.rclpy_backend.cancelling import RclpyCancelLine
from bt_py.transport.rclpy_backend.releases import HAS_POST_SET_CALLBACKS
from bt_py.transport.rclpy_backend.transport import RclpyTransport


class LifecycleCallbacks(Protocol):
    """What a lifecycle node runs. A step may raise TreeError."""

    parameters: Any

    def configure(self) -> None: ...
    def activate(self) -> None: ...
    def deactivate(self) -> None: ...
    def clean_up(self) -> None: ...
    def shut_down(self) -> None: ...
    def close(self) -> None: ...


P = TypeVar("P", bound=LifecycleCallbacks)


def start_ros(arguments: list[str] | None) -> None:
    """Start rclpy with a command line. Signals stay with the caller."""
    arguments = [*(sys.argv if arguments is None else arguments), *_log_file_options()]
    # rclpy's own handlers would shut the context down before any cancel could go out.
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    # At exit ROS unloads the middleware, whose threads may still run and would then crash.
    ctypes.CDLL(f"lib{get_rmw_implementation_identifier()}.so", os.RTLD_NODELETE)
    if len(stray := remove_ros_args(arguments)) > 1:
        raise TreeError(
            f"unexpected argument '{stray[1]}'; parameters are given as "
            "--ros-args -p NAME:=VALUE or --ros-args --params-file FILE"
        )


def _log_file_options() -> list[str]:
    """Do without a log file on a read-only disk, where rclpy would refuse to start."""
    folder = get_logging_directory()
    try:
        os.makedirs(folder, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        problem = f"cannot write a log file in {folder}: {error.strerror}"
        print(f"warning: {problem}. Set ROS_HOME to a writable folder", file=sys.stderr)
        return ["--ros-args", "--disable-external-lib-logs"]
    return []


def open_transport(name: str) -> Transport:
    """Start rclpy, and make a plain node for a program that runs no tree."""
    start_ros(None)
    return RclpyTransport(rclpy.create_node(name))


def open_node(
    name: str,
    make: Callable[[Transport], P],
    arguments: list[str],
    divert_output: Callable[[list[int]], None],
) -> ManagedNode[P]:
    """Start rclpy and make the process's node, or raise TreeError.

    In between, `divert_output` is given the descriptor of ROS's log file, if there is one.
    """
    try:
        start_ros(arguments)
        is_log = re.compile(rf"_{os.getpid()}_\d+\.log$").search
        links = Path("/proc/self/fd").glob("*")
        divert_output([int(link.name) for link in links if is_log(os.path.realpath(link))])
        return ManagedNode(name, make)
    except Exception as error:  # rclpy has many kinds for a bad argument or parameter
        raise TreeError(re.sub(r", at \S+:\d+", "", str(error)).strip()) from None


class ManagedNode(LifecycleNode, Generic[P]):
    """This is what plugins find at `context.host.node`."""

    def __init__(self, name: str, make: Callable[[Transport], P], **options: Any) -> None:
        self._declaring = self._active = self._applies_itself = False
        self._held_errors: list[TreeError] | None = None
        super().__init__(name, allow_undeclared_parameters=True, **options)
        if given := self._parameter_overrides.pop("from_launch.use_sim_time", None):
            self.set_parameters([rclpy.Parameter("use_sim_time", value=given.value)])
        self._transport = RclpyTransport(self)
        self.application = make(self._transport)
        self._ours = self.application.parameters
        self._ours.declare, self._ours.undeclare = self._declare, self.undeclare_parameter
        for key in self._ours.values:
            self._declare(key)
        self.add_on_set_parameters_callback(self._check_parameters)
        if HAS_POST_SET_CALLBACKS:
            self.add_post_set_parameters_callback(self._apply_parameters)
        else:
            self._applies_itself = True
        # rclpy has no hook in front of this service.
        self._change_state = self._service_change_state.callback
        self._service_change_state.callback = self._change_state_if_valid

    def begin(self) -> None:
        """Configure and activate, unless that is left to somebody else."""
        if self._ours.settings.manages_itself:
            self.transition(self.trigger_configure)
            self.transition(self.trigger_activate)

    def transition(self, trigger: Callable[[], Any]) -> None:
        """Make a transition, such as `trigger_configure`, and raise TreeError if it fails."""
        self._held_errors = []
        trigger()
        errors, self._held_errors = self._held_errors, None
        if errors:
            raise errors[0]

    def shut_down(self) -> None:
        """Make the last transition, unless it has been made."""
        with suppress(RuntimeError):
            self.trigger_shutdown()

    def close(self) -> None:
        """Take the node off the graph."""
        self.application.close()
        self.destroy_node()

    def open_cancel_line(self, service: str) -> RclpyCancelLine:
        """Connect to an action's cancel service, given its full name."""
        return RclpyCancelLine(self.handle, service)

    def enclave(self) -> str:
        """Return the security enclave that the node is in."""
        us = (self.get_name(), self.get_namespace())
        nodes = self.get_node_names_and_namespaces_with_enclaves()
        return next((str(each[2]) for each in nodes if each[:2] == us), "/")

    def on_configure(self, state: Any) -> Any:
        app = self.application
        return self._attempt(app.configure, super().on_configure, state, undo=app.clean_up)

    def on_activate(self, state: Any) -> Any:
        app, self._active = self.application, True
        result = self._attempt(app.activate, super().on_activate, state, undo=app.deactivate)
        self._active = result == TransitionCallbackReturn.SUCCESS
        return result

    def on_deactivate(self, state: Any) -> Any:
        self._active = False
        return self._attempt(self.application.deactivate, super().on_deactivate, state)

    def on_cleanup(self, state: Any) -> Any:
        return self._attempt(self.application.clean_up, super().on_cleanup, state)

    def on_shutdown(self, state: Any) -> Any:
        return self._attempt(self.application.shut_down, super().on_shutdown, state)

    def _attempt(
        self,
        step: Callable[[], None],
        switch_entities: Callable[[Any], Any],
        state: Any,
        undo: Callable[[], None] = lambda: None,
    ) -> Any:
        """Run the application's step, and then that of the plugins' lifecycle publishers."""
        try:
            step()
        except KeyboardInterrupt:
            raise
        except BaseException as cause:  # rclpy would swallow it without a word
            if self._held_errors is None:
                self._transport.log.error(str(as_tree_error(cause)))
            else:
                self._held_errors.append(as_tree_error(cause))
            undo()
            return TransitionCallbackReturn.FAILURE
        return switch_entities(state)

    def create_lifecycle_publisher(self, *arguments: Any, **options: Any) -> Any:
        """Also activate it if the node is active, as it is when a tree is built again."""
        publisher = super().create_lifecycle_publisher(*arguments, **options)
        if self._active:
            publisher.on_activate(None)
        return publisher

    def _change_state_if_valid(self, request: Any, response: Any) -> Any:
        """Refuse a transition that this state does not have, on which Jazzy's rclpy would raise."""
        known = [each[0] for each in self._state_machine.available_transitions]
        if request.transition.label or request.transition.id in known:
            return self._change_state(request, response)
        return response

    def declare_parameters(
        self, namespace: str, parameters: Any, ignore_override: bool = False
    ) -> Any:
        """Let a plugin declare any name, also again, as it does each time that a tree is built."""
        names = [f"{namespace}.{each[0]}" if namespace else each[0] for each in parameters]
        pairs = zip(names, parameters, strict=True)
        new = [each for name, each in pairs if not self.has_parameter(name)]
        self._declaring = True
        try:
            super().declare_parameters(namespace, new, ignore_override)
        finally:
            self._declaring = False
        return [self._parameters[name] for name in names]  # `get_parameter` refuses an unset one

    def _declare(self, name: str) -> bool:
        """Declare one of our parameters, and tell whether it is new."""
        is_new = not self.has_parameter(name)
        # With a dynamic type, `20` is accepted for `20.0`.
        about = ParameterDescriptor(description=self._ours.about(name), dynamic_typing=True)
        self.declare_parameter(name, self._ours.values[name], about, ignore_override=True)
        return is_new

    def get_parameter(self, name: str) -> Any:
        """Also answer for `live.<key>`."""
        if self._is_live_key(name):
            return Parameter(name, value=self._ours.live_keys.read(name.partition(".")[2]))
        return super().get_parameter(name)

    def set_parameters_atomically(self, parameter_list: Any) -> Any:
        """Also take `live.<key>`."""
        if not any(self._is_live_key(each.name) for each in parameter_list):
            return super().set_parameters_atomically(parameter_list)
        try:
            if len(parameter_list) > 1:
                raise TreeError("a live key can only be set by itself")
            (given,) = parameter_list
            self._ours.live_keys.write(given.name.partition(".")[2], given.value)
        except TreeError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _is_live_key(self, name: str) -> bool:
        """rclpy asks for its own parameters before the application is there."""
        is_ready = hasattr(self, "_ours")
        return is_ready and not self.has_parameter(name) and self._ours.is_live_key(name)

    def _check_parameters(self, parameters: list[Any]) -> Any:
        try:
            for each in parameters:
                declared = self._declaring or self.has_parameter(each.name)
                self._ours.check(each.name, each.value, declared)
        except TreeError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _set_parameters_atomically(self, parameter_list: Any, *more: Any, **options: Any) -> Any:
        """Stand in for a post-set callback where rclpy has none. Every set passes through here."""
        result = super()._set_parameters_atomically(parameter_list, *more, **options)
        if self._applies_itself and result.successful:
            self._apply_parameters(parameter_list)
        return result

    def _apply_parameters(self, parameters: list[Any]) -> None:
        self._ours.apply({each.name: each.value for each in parameters})
