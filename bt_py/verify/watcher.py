"""What each kind of rule means. The executor, the test kit and the prover all judge by this."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import pairwise

from bt_py.core.data.blackboard import Blackboard, Entry
from bt_py.core.data.feed import Feed, holds_on_fresh_data
from bt_py.core.data.values import Enums
from bt_py.core.engine.node import Node
from bt_py.core.errors import NoData, TreeError
from bt_py.core.model import NodeDef
from bt_py.core.observer import Observer, RuleError
from bt_py.core.resolved import port_value
from bt_py.core.result import Result, lacks_data
from bt_py.core.selection import ancestors
from bt_py.core.status import RUNNING, SKIPPED, SUCCESS
from bt_py.core.tree import Tree
from bt_py.verify.rules import Claim, Kind, Rule

_RAN, _ACTED, _SAID_YES = 1, 2, 4


class RuleBroken(RuleError):
    """A tick has broken a rule."""

    def __init__(self, rule: Rule, how: str, culprit: Node | None = None) -> None:
        super().__init__(rule.name, how, culprit)
        self.rule = rule


def is_instant(spec: NodeDef) -> bool:
    """Tell whether a node can never be RUNNING."""
    assert spec.cls is not None
    return not spec.cls.asynchronous and all(map(is_instant, spec.children))


def _acts_at_once(spec: NodeDef) -> bool:
    """Tell whether a node has done something by the end of the tick, even if it is not RUNNING."""
    has_port = spec.cls is not None and "wait_for_cancels" in spec.cls.ports
    return is_instant(spec) or (has_port and port_value(spec, "wait_for_cancels") is not True)


def _only_requests(spec: NodeDef) -> bool:
    """Tell whether a node does nothing but send a request, which goes out after the tick.

    If it ends in the tick that starts it, it has sent none: its message could not be made, or it
    has resumed and taken the reply that came during the pause.
    """
    return spec.cls is not None and spec.cls.node_facts.waits_for_reply


def runs_only_if_running(spec: NodeDef) -> bool:
    """Tell whether a node never counts as having run in a tick after which it is not RUNNING."""
    return not _acts_at_once(spec) and bool(spec.children or _only_requests(spec))


def may_finish(spec: NodeDef) -> bool:
    """Tell whether a branch has a goal that a halt may leave to finish."""
    by_its_code = spec.cls is not None and bool(spec.cls.node_facts.may_finish)
    return by_its_code or "finish_if" in spec.ports or any(map(may_finish, spec.children))


def _finishers(node: Node) -> Iterator[Node]:
    if not node.children:
        yield node
    for child in node.children:
        yield from _finishers(child) if may_finish(child.spec) else ()


def _holds_still(entry: Entry) -> bool:
    """Tell whether no node can change what a key holds in a tick."""
    return isinstance(entry, Feed) and not entry.events and not entry.chosen_by


class NodeObserver(Observer):
    """Notes what one node does in a tick."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.seen = 0
        """The bits for what it has done in this tick."""
        self.has_succeeded = False
        """Whether it has, in this run."""
        self.before_start: list[Callable[[NodeObserver], None]] = []
        self.acts_at_once = False
        self._pausers: list[tuple[Node, bool]] = []
        """Each Resumable above it, and whether it is in that one's work and not on a way back."""
        self._finishers: list[Node] = []
        self._is_starting = self._only_requests = False

    def study_branch(self) -> None:
        """Find out what a rule about the node needs. That takes a walk through its whole branch."""
        node = self.node
        self.acts_at_once = _acts_at_once(node.spec)
        self._only_requests = _only_requests(node.spec)
        self._pausers = [
            (parent, child is parent.children[0])
            for child, parent in pairwise((node, *ancestors(node)))
            if parent.node_facts.pauses_child
        ]
        self._finishers = list(_finishers(node)) if may_finish(node.spec) else []

    def on_enter(self, node: Node) -> None:
        self.seen |= _RAN
        self._is_starting = self.node._last_status is not RUNNING
        if self._is_starting:
            if self.acts_at_once:
                self.seen |= _ACTED
            for check in self.before_start:
                check(self)

    def on_result(self, node: Node, result: Result) -> None:
        if result is not RUNNING:
            if result is SUCCESS:
                self.seen |= _SAID_YES
                self.has_succeeded = True
            did_work = result is not SKIPPED and not lacks_data(result)
            if self._is_starting and did_work and not (node.spec.children or self._only_requests):
                self.seen |= _ACTED  # an action that has ended in its first tick
        self._is_starting = False

    def clear(self) -> None:
        """Forget the whole run."""
        self.seen, self.has_succeeded, self._is_starting = 0, False, False

    def describe(self) -> tuple[int, bool, bool]:
        """Return all that it has noted."""
        return self.seen, self.has_succeeded, self._is_starting

    def is_paused(self) -> bool:
        """Tell whether a Resumable above it is interrupted."""
        return any(
            each._last_status is not RUNNING or (is_work and getattr(each, "interrupted", False))
            for each, is_work in self._pausers
        )

    def is_running(self) -> bool:
        """Tell whether it is at work, or has a goal that is left to finish."""
        node = self.node
        is_active = node._last_status is RUNNING and not node.awaits_resume
        if is_active and not (self._pausers and self.is_paused()):
            return True
        return bool(self._finishers) and any(each._is_finishing() for each in self._finishers)


class _Watch:
    """Judges one rule. Each check raises RuleBroken."""

    def __init__(
        self, claim: Claim, observers: Mapping[int, NodeObserver], board: Blackboard, enums: Enums
    ) -> None:
        self.rule = rule = claim.rule
        self._active = _RAN if claim.is_lifted else _ACTED
        self.nodes = [observers[uid] for uid in claim.nodes]
        self.others = [observers[uid] for uid in claim.others]
        self.after_tick: Callable[[], None] | None = {
            Kind.ONLY_WHILE: self._only_while,
            Kind.GUARDED_BY: self._guarded_by,
            Kind.WHENEVER: self._whenever,
            Kind.NEVER_WITH: self._never_with,
            Kind.ALWAYS: self._require_script,
        }.get(rule.kind)
        before_start = {Kind.ONLY_AFTER: self._only_after, Kind.NEVER_RUNS: self._never}.get(
            rule.kind
        )
        if rule.script is not None:
            self._text, self._script = rule.script.text, rule.script.bind_condition(board, enums)
            is_steady = all(_holds_still(board.entry(key)) for key in rule.script.reads(enums))
            if rule.kind is Kind.ONLY_WHILE and is_steady:
                before_start = self._stop_in_time
        if before_start is not None:
            for observer in self.nodes:
                observer.before_start.append(before_start)

    def _require_script(self, running: NodeObserver | None = None) -> None:
        try:
            if self._script():
                return
            why = "is false"
        except NoData as error:
            why = f"has no answer ({error})"
        except TreeError as error:
            why = f"has no answer ({error.message})"
        situation = f"{running.node.name} runs while " if running else ""
        raise RuleBroken(
            self.rule, f"{situation}'{self._text}' {why}", running.node if running else None
        )

    def _stop_in_time(self, observer: NodeObserver) -> None:
        if observer.acts_at_once:
            self._require_script(observer)

    def _only_while(self) -> None:
        for observer in self.nodes:
            if observer.seen & self._active or observer.is_running():
                self._require_script(observer)
                return

    def _guarded_by(self) -> None:
        for guard in self.others:
            if guard.seen & _SAID_YES:
                return
        for observer in self.nodes:
            if observer.seen & self._active or observer.is_running():
                how = f"{observer.node.name} runs, but {self.rule.other} has not just said yes"
                raise RuleBroken(self.rule, how, observer.node)

    def _whenever(self) -> None:
        for observer in self.nodes:
            if observer.seen & _RAN:
                return
        try:
            is_due = holds_on_fresh_data(self._script)
        except TreeError:  # such as a key that has no value yet
            return
        if is_due:
            how = f"'{self._text}' is true, but {self.rule.node} is not ticked"
            raise RuleBroken(self.rule, how, self.nodes[0].node)

    def _never_with(self) -> None:
        for one in self.nodes:
            for other in self.others if one.is_running() else ():
                if one is not other and other.is_running():
                    how = f"{one.node.name} and {other.node.name} are both RUNNING"
                    raise RuleBroken(self.rule, how, one.node)

    def _only_after(self, observer: NodeObserver) -> None:
        if not any(each.has_succeeded for each in self.others):
            how = f"{observer.node.name} starts before {self.rule.other} has succeeded"
            raise RuleBroken(self.rule, how, observer.node)

    def _never(self, observer: NodeObserver) -> None:
        raise RuleBroken(self.rule, f"{observer.node.name} runs", observer.node)


class RuleWatcher(Observer):
    """Judges some rules on one tree. `observers` has one for each node that they name, by uid."""

    def __init__(
        self,
        claims: Iterable[Claim],
        observers: Mapping[int, NodeObserver],
        board: Blackboard,
        enums: Enums,
    ) -> None:
        watches = [_Watch(claim, observers, board, enums) for claim in claims]
        self.observers = list({each: None for one in watches for each in one.nodes + one.others})
        self._observer_of = {observer.node: observer for observer in self.observers}
        self.nodes = self._observer_of.keys()
        for observer in self.observers:
            observer.study_branch()
        self._checks = [watch.after_tick for watch in watches if watch.after_tick]

    def before_tick(self) -> None:
        for observer in self.observers:
            observer.seen = 0

    def on_enter(self, node: Node) -> None:
        self._observer_of[node].on_enter(node)

    def on_result(self, node: Node, result: Result) -> None:
        self._observer_of[node].on_result(node, result)

    def judge(self) -> None:
        for check in self._checks:
            check()

    def on_reset(self) -> None:
        for observer in self.observers:
            observer.clear()

    def succeeded(self) -> list[int]:
        """Return the uids of the nodes that it has seen succeed in this run."""
        return [observer.node.uid for observer in self.observers if observer.has_succeeded]

    def recall(self, succeeded: Collection[int]) -> None:
        """Go on with a run in which these nodes have succeeded."""
        for observer in self.observers:
            observer.has_succeeded = observer.node.uid in succeeded

    def detach(self) -> None:
        """Leave the observers ready for other rules."""
        for observer in self.observers:
            observer.before_start.clear()
            observer.clear()


def watch(tree: Tree, claims: Iterable[Claim]) -> None:
    """Make a tick of this tree raise RuleBroken if it breaks one of these."""
    claims = list(claims)
    uids = {uid for claim in claims for uid in claim.nodes + claim.others}
    if claims:
        observers = {uid: NodeObserver(tree.nodes[uid - 1]) for uid in uids}
        tree.observe(RuleWatcher(claims, observers, tree.blackboard, tree.context.enums))


def watcher_of(tree: Tree) -> RuleWatcher | None:
    """Return what judges a tree's rules, if it has any."""
    return next((each for each in tree.observers if isinstance(each, RuleWatcher)), None)
