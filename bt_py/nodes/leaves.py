"""Built-in leaves: constants, scripts, and the blackboard."""

from __future__ import annotations

from bt_py.core.data.blackboard import MISSING
from bt_py.core.data.feed import Feed, holds_on_fresh_data
from bt_py.core.data.ports import Input, KeyInput, Output
from bt_py.core.data.values import at_least
from bt_py.core.engine.base_nodes import Condition, StatefulAction, SyncAction
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.node import Code
from bt_py.core.engine.state import MOMENT, STAMP, State, Until
from bt_py.core.errors import NoData
from bt_py.core.result import Failure, No, Result
from bt_py.core.status import FAILURE, RUNNING, SUCCESS
from bt_py.script import ScriptInput


class AlwaysSuccess(SyncAction):
    """Succeeds."""

    node_facts = Facts(acts=False, ends_with=frozenset([SUCCESS]))

    def tick(self) -> Result:
        return SUCCESS


class AlwaysFailure(SyncAction):
    """Fails."""

    node_facts = Facts(acts=False, ends_with=frozenset([FAILURE]))

    def tick(self) -> Result:
        return FAILURE


class Script(SyncAction):
    """Runs a script and succeeds."""

    node_facts = Facts(acts=False)
    code = ScriptInput(condition=False)

    def tick(self) -> Result:
        self.code()
        return SUCCESS


class ScriptCondition(Condition):
    """Holds if a script's result is true."""

    code = ScriptInput(condition=True)

    def check(self) -> bool:
        return bool(self.code())

    def _finish_loading(self) -> Code:
        plain = type(self).check is ScriptCondition.check and "code" in self.spec.ports
        return self.code if plain else super()._finish_loading()

    def _default_reason(self) -> str:
        code = self.ports["code"].argument(self.spec.ports)
        return f"'{code and code.text}' is false"


class _TargetKey(Input[str]):
    """The bare name of a key to write. In braces, it is the key that holds that name."""

    names_key_to_write = True


class SetBlackboard(SyncAction):
    """Stores a literal as text, or copies a `{key}`; fails if that has no value."""

    node_facts = Facts(acts=False)
    value = Input(object)
    output_key = _TargetKey(str, description="the key to write, without braces")

    def tick(self) -> Result:
        source = self.bindings["value"]
        if source.key and source.get() is MISSING:
            return self.fail(f"'{source.key}' has no value")
        self.blackboard[self.output_key] = self.value
        return SUCCESS


class UnsetBlackboard(SyncAction):
    """Empties a key of the local blackboard, ignoring remapping, and succeeds."""

    node_facts = Facts(acts=False)
    key = _TargetKey(str, description="the key to empty, without braces")

    def tick(self) -> Result:
        self.blackboard.unset(self.key)
        return SUCCESS


class WasEntryUpdated(Condition):
    """Holds if the entry was written since this node last looked."""

    entry = KeyInput(description="the key to watch")
    seen = State(0, until=Until.NEVER, saved_as=STAMP)

    def check(self) -> bool | No:
        previous, self.seen = self.seen, self.entry.stamp()
        return self.seen not in (0, previous) or self.no(f"'{self.entry.key}' was not written")


class IsDataFresh(Condition):
    """Holds if a fed key has real data. Absence is a plain "no" here, so it can be inverted."""

    node_facts = Facts(tests_freshness=True)
    key = KeyInput(fed=True, description="a key fed by a topic")
    max_age = Input(at_least(0, float), default=None, description="seconds; else the feed's own")

    def check(self) -> bool | No:
        assert isinstance(self.key, Feed)
        try:
            self.key.real(self.max_age, lazily=True)
        except NoData as error:
            return self.no(str(error))
        return True


class _Wait(StatefulAction):
    node_facts = Facts(acts=False, may_end_at_once=True, tests_freshness=True)

    def is_over(self) -> bool:
        raise NotImplementedError

    def tick(self) -> Result:
        return SUCCESS if self.is_over() else RUNNING

    def _repeat_result(self) -> Result:
        return self.tick()  # look anew, even under a parent that keeps it finished


class WaitForMessage(_Wait):
    """Is RUNNING until a fed key has real data, then succeeds. Of events, it takes the next."""

    key = KeyInput(fed=True, description="a key fed by a topic")
    only_new = Input(bool, default=False, description="wait for a message newer than its own start")
    value = Output(object, description="the key's value, or the event")
    began: float | None = State(None, until=Until.IDLE, saved_as=MOMENT)
    has_news = State(False, until=Until.IDLE)
    first_event: tuple[str, int] | None = State(None)
    """With `only_new`, the topic, and the number of its first event after the node's start."""
    _version_at_start = 0
    _feed: Feed

    def __init__(self) -> None:
        assert isinstance(self.key, Feed)
        self._feed = self.key
        # So a pause does not move its start, and an answer that comes meanwhile is not lost.
        self.resumes_in_place = self._feed.events  # type: ignore[misc]

    def is_over(self) -> bool:
        if not (self._take_event() if self._feed.events else self._has_reading()):
            return False
        if self.bindings["value"].key:
            self.value = self._feed.real()
        return True

    def _take_event(self) -> bool:
        feed = self._feed
        queue = feed.queue() if self.only_new else None
        if queue is None:
            return feed.take()
        if self.first_event is None or self.first_event[0] != feed.topic:
            self.first_event = feed.topic, queue.next_number
        return feed.take(self.first_event[1])

    def _has_reading(self) -> bool:
        feed, clock = self._feed, self.context.clock
        if self.only_new and not self.has_news:
            if self.began is None:
                feed.age()  # takes what has come already
                self.began, self._version_at_start = clock.now(), feed.version
            self.has_news = feed.has_news(self._version_at_start, clock, self.began)
            if not self.has_news:
                return False
        try:
            feed.real(lazily=True)
        except NoData:
            return False
        return True

    def _repeat_result(self) -> Result:
        return SUCCESS if self._feed.events else self.tick()


class WaitUntil(_Wait):
    """Is RUNNING until a script is true on fresh data. A feed's `if_stale` does not count."""

    resumes_in_place = True
    code = ScriptInput(condition=True)
    missing = State("")
    """Why the script could not be run in the last tick, if data was missing."""

    def is_over(self) -> bool:
        return holds_on_fresh_data(self._run_script)

    def _run_script(self) -> object:
        self.missing = ""
        try:
            return self.code()
        except NoData as error:
            self.missing = str(error)
            raise

    def _unanswered(self) -> Failure | None:
        return Failure(self, self.missing, no_data=True) if self.missing else None
