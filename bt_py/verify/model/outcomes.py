"""The answers that a node can give, as far as its parent can tell them apart."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from bt_py.core.engine.facts import Facts
from bt_py.core.engine.node import Node
from bt_py.core.result import Failure, Result
from bt_py.core.status import FAILURE, RUNNING, SKIPPED, SUCCESS
from bt_py.nodes.navigation import Overruled
from bt_py.verify.model.outline import CodeKind, Place, may_lack_input
from bt_py.verify.model.setting import Setting


class Outcome(str, Enum):
    """One answer. Its value tells it in a story, and a search tries them in this order."""

    SUCCESS = "succeeds"
    RUNNING = "goes on"
    FAILURE = "fails"
    NO_DATA = "fails for lack of data"
    OVERRULED = "is cancelled by somebody else"
    SKIPPED = "is skipped"
    RUNNING_BLIND = "goes on after a lack of data"
    """A failure of the parent would then be one for lack of data."""

    @staticmethod
    def of(result: Result) -> Outcome:
        """Return the outcome of a result."""
        if isinstance(result, Failure):
            if result.no_data:
                return Outcome.NO_DATA
            return Outcome.OVERRULED if isinstance(result, Overruled) else Outcome.FAILURE
        if result is SUCCESS:
            return Outcome.SUCCESS
        return Outcome.RUNNING if result is RUNNING else Outcome.SKIPPED

    def as_result(self, node: Node) -> Result:
        """Return a result of `node` that has this outcome."""
        if self in _STATUSES:
            return _STATUSES[self]
        kind = Overruled if self is Outcome.OVERRULED else Failure
        return kind(node, f"{node.name} {self.value}", self is Outcome.NO_DATA)


_STATUSES = {
    Outcome.SUCCESS: SUCCESS,
    Outcome.RUNNING: RUNNING,
    Outcome.RUNNING_BLIND: RUNNING,
    Outcome.SKIPPED: SKIPPED,
}
_ALL = tuple(Outcome)


class Answers(NamedTuple):
    """All that a node may answer, by how it stood before the tick. None at all means an error."""

    entered: tuple[Outcome, ...]
    running: tuple[Outcome, ...]
    finished: tuple[Outcome, ...]
    """Under a parent that keeps it finished, and ticks it again."""

    @staticmethod
    def of(*sets: Iterable[Outcome]) -> Answers:
        """Put three sets of outcomes in order."""
        return Answers(*(tuple(filter(set(each).__contains__, _ALL)) for each in sets))

    def may(self, outcome: Outcome) -> bool:
        """Tell whether it can ever give this outcome."""
        return any(outcome in each for each in self)


ANYTHING = Answers(_ALL, _ALL, _ALL)


def unknown_answers(place: Place, setting: Setting, only_likely: bool) -> Answers:
    """Return the answers of a leaf whose code is not run. A story takes only the likely ones."""
    cls, is_python = place.cls, place.code is CodeKind.PYTHON
    is_described = not is_python or "node_facts" in vars(cls)
    facts = cls.node_facts if is_described else Facts(may_skip=cls.node_kind != "Condition")
    may_lack_data = place.is_users or may_lack_input(place) or facts.answers_anew
    # Its message cannot be made if a key does not fit its field, or if a user's code refuses.
    may_misfit = not only_likely and (place.is_users or any(use.reads for use in place.ports))
    may_fail = not facts.fails_only_on_misfit or may_misfit
    is_recovered = any(it.cls.node_facts.recovers_from_failure for it in place.upwards())
    optional = {
        Outcome.SUCCESS: SUCCESS in facts.results_with(place.spec.ports),
        Outcome.RUNNING: cls._may_run,
        Outcome.FAILURE: FAILURE in facts.ends_with and may_fail,
        Outcome.NO_DATA: cls.reads_topic or (not only_likely and may_lack_data),
        Outcome.OVERRULED: facts.may_be_overruled and is_recovered,
        Outcome.SKIPPED: facts.may_skip and not only_likely,
    }
    later = first = {outcome for outcome, is_possible in optional.items() if is_possible}
    lasts = cls._may_run and not is_python and not facts.may_end_at_once
    if (facts.waits_for_reply or lasts) and only_likely:
        first = {Outcome.RUNNING}
    elif facts.waits_for_reply and not _starts_in_its_own_way(cls, setting):
        first = later & {Outcome.RUNNING, Outcome.NO_DATA}
        first |= {Outcome.FAILURE} if may_misfit or facts.needs_port else set()
    return Answers.of(first, later, first)


def _starts_in_its_own_way(cls: type[Node], setting: Setting) -> bool:
    """Tell whether a subclass has code that could end a request in its first tick."""
    for base in cls.__mro__:
        if base in setting.robot_classes or "node_facts" in vars(base):
            return False
        if "on_start" in vars(base) or "tick" in vars(base):
            return True
    return False
