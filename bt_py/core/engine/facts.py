"""What a node class says about how it behaves, so that a tree can be checked without running."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass

from bt_py.core.status import FAILURE, SUCCESS, Status


@dataclass(frozen=True, kw_only=True)
class Facts:
    """A class's `node_facts`. The defaults describe a node of which nothing is known."""

    acts: bool = True
    """For an action: whether it may do something outside the tree, such as move the robot."""
    ends_with: frozenset[Status] = frozenset((SUCCESS, FAILURE))
    """The results that it can give, apart from RUNNING and SKIPPED."""
    may_skip: bool = False
    """Whether it can be SKIPPED although no child is."""
    may_end_at_once: bool = False
    """For an asynchronous action: whether it often has nothing to wait for."""
    always_waits: bool = False
    """Whether it is RUNNING for a while before it ticks its child."""
    tests_freshness: bool = False
    """Whether it asks if a feed has data, so that silence is an answer."""

    waits_for_reply: bool = False
    """Whether it sends a request, and so does not end in the tick that starts it."""
    fails_only_on_misfit: bool = False
    """Whether it fails only if the value of a key does not fit the message that it makes."""
    answers_anew: bool = False
    """For an action: whether it runs again under a parent that keeps it finished, as a guard must.

    Such a node may also lack data.
    """
    may_be_overruled: bool = False
    """Whether it can fail because somebody else has cancelled its goal."""
    may_finish: bool | None = None
    """Whether its own code may leave a goal to finish after a halt. None is as in its base."""
    needs_port: str = ""
    """An input without which it fails at once, be that unset or empty."""
    success_needs_port: str = ""
    """An input without which it never succeeds."""
    result_port: str = ""
    """An output that is empty unless the node has succeeded."""
    senses: tuple[str, ...] = ()
    """For a decorator: its methods that ask the robot, and answer yes or no.

    A proof lets those give any answer, and explores the rest, whose state must all be declared.
    """

    goes_on_after: Status | None = None
    """For a node that takes its children in order: the result that leads to the next one."""
    recovers_from_failure: bool = False
    """Whether a child's failure starts a later child, although it is no Fallback."""
    asks_again_each_tick: bool = False
    """Whether it starts from its first child on every tick."""
    keeps_position: bool = False
    """Whether it takes its children in order, but may start where it left off the last time."""
    overlaps_children: bool = False
    """Whether it takes its children in order, but may go on past one that is RUNNING."""
    first_child_chooses: bool = False
    """Whether its first child's yes starts the second, and a no the third."""
    inverts: bool = False
    always_ticks_first_child: bool = False
    only_combines_answers: bool = False
    """Whether it is a mere test when all its children are."""
    repeats_after: Status | None = None
    """The child's result on which it runs the child again."""
    runs_child_once: bool = False
    """Whether it never runs its child again, once that has ended."""
    pauses_child: bool = False
    """Whether a halt only pauses its child, which goes on when the node is entered again."""

    count_port: str = ""
    """The port that says how often it runs its child: 0 is never, and -1 endless."""
    success_count_port: str = ""
    """The port that says how many children, running at once, must succeed to end it."""
    failure_count_port: str = ""
    """The port that says how many children, running at once, must fail for it to fail."""
    time_limit_port: str = ""
    """The port that limits its child's time: 0 is no limit."""
    case_ports: tuple[str, ...] = ()
    """For each child but the last, the port with the value that selects it."""

    def results_with(self, given_ports: Container[str]) -> frozenset[Status]:
        """Return `ends_with` for a node that is given these ports."""
        can_succeed = not self.success_needs_port or self.success_needs_port in given_ports
        return self.ends_with if can_succeed else self.ends_with - {SUCCESS}
