"""A lifecycle node that runs trees: what the executor and the navigator have in common."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.lifecycle import TransitionCallbackReturn

from bt_py.core.clock import PausableClock
from bt_py.core.data.blackboard import Blackboard
from bt_py.core.errors import TreeError, describe
from bt_py.core.status import Status
from bt_py.core.tree import Tree
from bt_py.loader import Factory, Problem
from bt_py.ros import register
from bt_py.ros.config.parameters import ParameterNode, S
from bt_py.ros.host import Ros, RosHost
from bt_py.ros.reporting import Reporter
from bt_py.ros.runner import Runner


def _uses_blackboard(cls: type) -> bool:
    """Tell whether a user's node class goes to `self.blackboard` itself."""
    own = [base for base in cls.__mro__ if not base.__module__.startswith("bt_py.")]
    methods = [each for base in own for each in vars(base).values() if hasattr(each, "__code__")]
    return any("blackboard" in method.__code__.co_names for method in methods)


class TreeNode(ParameterNode[S]):
    """Plugins, feeds, loading and reporting. A subclass decides what runs when.

    It overrides `configure`, `activate`, `deactivate` and `clean_up`, which may raise TreeError.
    """

    def __init__(self, name: str, settings: S, **options: Any) -> None:
        super().__init__(name, settings, **options)
        self.active = False
        self.exit_code: int | None = None
        """Set it to end the process."""
        self.trees: list[Tree] = []
        self._quiet_errors: list[TreeError] | None = None
        self.ros = Ros(self)
        self.log = self.ros.log
        self.runner = Runner(self.ros, self.after_tick, self.after_error)
        self.reporter = Reporter(self.ros, self.runner)
        self._change_state = self._service_change_state.callback
        self._service_change_state.callback = self._change_state_if_valid

    def begin(self) -> None:
        """Configure and activate, unless that is left to somebody else."""
        if self.settings.manages_itself:
            self.transition(self.trigger_configure)
            self.transition(self.trigger_activate)

    def configure(self) -> None:
        """Load plugins. A subclass then loads its trees."""
        self.factory = Factory()
        register(self.factory)
        for plugin in self.settings.plugins:
            self.factory.load_plugin(plugin)
        self.apply_settings()

    def activate(self) -> None:
        """Become ready to run a tree."""

    def deactivate(self) -> None:
        """Stop whatever runs."""

    def clean_up(self) -> None:
        """Undo `configure`, or as much of it as was done."""
        self.reporter.close_monitors()
        while self.trees:
            self.discard(self.trees[-1])

    def apply_settings(self) -> None:
        """Act on the live parameters."""
        self.ros.goals.cancel_timeout = self.settings.cancel_timeout

    def parameters_changed(self, names: list[str]) -> None:
        for group, _, key in (name.partition(".") for name in names):
            for tree in self.trees if group == "blackboard" else ():
                tree.blackboard[key] = self.settings.initial_value(key)
        self.ros.clock.follow_parameter()
        self.apply_settings()

    def after_tick(self, status: Status) -> None:
        """Hear a tick's result."""

    def after_error(self, error: TreeError) -> None:
        """Hear that the tree, or a plugin's callback, has raised."""

    def make_blackboard(self, host: RosHost) -> Blackboard:
        """Make a tree's root blackboard, with the feeds and initial values."""
        feeds = {}
        for key, feed in self.settings.topics.items():
            try:
                feeds[key] = host.feed(feed, key)
            except (ValueError, TreeError) as error:
                raise TreeError(f"parameter 'topics.{key}': {error}") from None
        return self.settings.make_blackboard(feeds)

    def load(self, path: str, main_tree: str | None = None) -> Tree:
        """Check and build a tree file. An error leaves everything as it was."""

        def warn(problem: Problem) -> None:
            self.log.warning(str(problem))

        return self._build(partial(self.factory.from_file, path, main_tree=main_tree, warn=warn))

    def renew(self, tree: Tree) -> Tree:
        """Replace a tree with a fresh one from the same description."""
        fresh = self._build(partial(self.factory.from_tree, tree))
        self.discard(tree)
        return fresh

    def _build(self, make: Callable[..., Tree]) -> Tree:
        host = RosHost(self.ros)
        try:
            blackboard = self.make_blackboard(host)
            tree = make(clock=PausableClock(self.ros.clock), blackboard=blackboard, host=host)
        except BaseException:
            host.release()
            raise
        if any(map(_uses_blackboard, {type(node) for node in tree.nodes})):
            for feed in blackboard.feeds.values():
                feed.claim()  # no port says which of them it reads
        self.runner.prepare(tree)
        self.trees.append(tree)
        return tree

    def discard(self, tree: Tree) -> None:
        """Let go of a tree that is not running. Its cancelled goals are still followed."""
        self.trees.remove(tree)
        tree.context.host.release()

    def transition(self, step: Callable[[], Any]) -> None:
        """Make a lifecycle transition, such as `trigger_configure`, and raise if it fails."""
        self._quiet_errors = []
        step()
        errors, self._quiet_errors = self._quiet_errors, None
        if errors:
            raise errors[0]

    def _attempt(self, *steps: Callable[[], None], undo: Callable[[], None] | None = None) -> Any:
        try:
            for step in steps:
                step()
        except Exception as cause:  # rclpy would swallow it without a word
            error = cause if isinstance(cause, TreeError) else TreeError(describe(cause))
            if self._quiet_errors is None:
                self.log.error(str(error))
            else:
                self._quiet_errors.append(error)
            if undo is not None:
                undo()
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _enter_configured(self) -> None:
        self.configured = True
        self.configure()

    def _leave_configured(self) -> None:
        if self.configured:
            self.configured = False
            self.clean_up()

    def _enter_active(self) -> None:
        self.active = True
        self.activate()

    def _leave_active(self) -> None:
        if self.active:
            self.active = False
            self.deactivate()

    def on_configure(self, state: Any) -> Any:
        return self._attempt(self._enter_configured, undo=self._leave_configured)

    def on_activate(self, state: Any) -> Any:
        return self._attempt(self._enter_active, undo=self._leave_active)

    def on_deactivate(self, state: Any) -> Any:
        return self._attempt(self._leave_active)

    def on_cleanup(self, state: Any) -> Any:
        return self._attempt(self._leave_configured)

    def on_shutdown(self, state: Any) -> Any:
        return self._attempt(self._leave_active, self._leave_configured)

    def _change_state_if_valid(self, request: Any, response: Any) -> Any:
        """Refuse a transition that this state does not have, on which Jazzy's rclpy would raise."""
        known = [each[0] for each in self._state_machine.available_transitions]
        if request.transition.label or request.transition.id in known:
            return self._change_state(request, response)
        return response
