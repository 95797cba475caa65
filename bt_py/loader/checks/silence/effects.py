"""What a branch can do while one topic is silent."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from enum import IntEnum, auto
from typing import NamedTuple

from bt_py.core.model import NodeDef
from bt_py.core.status import FAILURE, SKIPPED, SUCCESS, Status


class Cause(IntEnum):
    """What the silence has to do with an ending."""

    NONE = auto()
    ASKED = auto()
    """The tree has asked whether there is data, so its author means what follows."""
    BLIND = auto()
    """The silence stands in for a value that might have led elsewhere."""


class Ending(NamedTuple):
    """A result that a branch can give. RUNNING is one too."""

    status: Status
    cause: Cause = Cause.NONE
    no_data: bool = False
    """Whether it has the mark that an Inverter or an IfThenElse heeds."""
    cut_short: bool = False
    """Whether, with data, the branch might still be RUNNING or have left a flag otherwise."""

    def then(self, later: Ending) -> Ending:
        """Add the ending of a node that this one has led to."""
        if later.status is SKIPPED:
            return self
        if self.status is FAILURE and later.status is SUCCESS and not self.cut_short:
            return later  # "unknown or yes" is yes, whatever the value
        no_data = later.status is not SUCCESS and (self.no_data or later.no_data)
        cause = max(self.cause, later.cause)
        return Ending(later.status, cause, no_data, self.cut_short or later.cut_short)

    def turned(self, status: Status) -> Ending:
        """Give it another status."""
        return self._replace(status=status, no_data=self.no_data and status is not SUCCESS)

    def passing_over(self, reads: bool, matters: bool) -> Ending:
        """Note that it keeps nodes from running, which read the topic or matter to later ones."""
        if self.cause is Cause.NONE:
            return self
        cause = Cause.BLIND if reads else self.cause
        return self._replace(cause=cause, cut_short=self.cut_short or matters)


START = frozenset([Ending(SKIPPED)])
"""How a node is reached if nothing before it has a bearing on it."""


class Danger(NamedTuple):
    """A node that acts, and the one that goes on to it because of the silence."""

    actor: NodeDef
    parent: NodeDef


class Course(NamedTuple):
    """All that can happen from some tick on. `actor` is a node that acts and can be started."""

    endings: frozenset[Ending] = frozenset()
    actor: NodeDef | None = None
    danger: Danger | None = None
    sets_flag: bool = False
    """Whether the branch writes a key on which a decision depends."""

    def or_ending(self, endings: Iterable[Ending]) -> Course:
        """Add further ways to end."""
        return self._replace(endings=self.endings.union(endings))


class Effect(NamedTuple):
    """What the silence does to a branch."""

    at_once: Course
    """If the topic is silent when the branch starts."""
    later: Course
    """If it falls silent while the branch is RUNNING."""
    reads: bool
    """Whether the branch uses the topic's value."""

    @property
    def lasts(self) -> bool:
        """Whether the branch may be RUNNING."""
        return bool(self.later.endings)

    @property
    def matters(self) -> bool:
        """Whether it makes a difference to the nodes after the branch that it is left out."""
        return self.lasts or self.at_once.sets_flag

    def setting_flag(self) -> Effect:
        """Note that the branch writes a key on which a decision depends."""
        at_once, later = (course._replace(sets_flag=True) for course in (self.at_once, self.later))
        return Effect(at_once, later, self.reads)


class Walk:
    """Follows one parent through its children, and notes what it can start on the way."""

    def __init__(self, parent: NodeDef, later: bool) -> None:
        self.parent, self.later = parent, later
        self.actor: NodeDef | None = None
        self.danger: Danger | None = None

    def reach(self, child: Course, arrivals: Collection[Ending]) -> None:
        """Note what a child can start, if each of these endings leads to it."""
        if arrivals:
            self.actor, self.danger = self.actor or child.actor, self.danger or child.danger
        if child.actor and any(each.cause is Cause.BLIND for each in arrivals):
            self.danger = self.danger or Danger(child.actor, self.parent)

    def enter(self, child: Course, arrivals: Collection[Ending]) -> set[Ending]:
        """Do that, and return how the child can end."""
        self.reach(child, arrivals)
        arrivals = [each.passing_over(False, child.sets_flag) for each in arrivals]
        return {before.then(ending) for before in arrivals for ending in child.endings}

    def meet(self, child: Effect) -> set[Ending]:
        """Return how a child can end, if it is the one being ticked when the silence shows."""
        return self.enter(child.later if self.later else child.at_once, START)


def having(endings: Iterable[Ending], *statuses: Status) -> set[Ending]:
    """Select endings by their status."""
    return {each for each in endings if each.status in statuses}


def as_arrivals(endings: Iterable[Ending]) -> set[Ending]:
    """Keep only the causes, for a parent whose result is that of the next child."""
    return {each._replace(status=SKIPPED, no_data=False) for each in endings}
