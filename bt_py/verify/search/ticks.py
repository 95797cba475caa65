"""What a search knows of one tick."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from bt_py.core.errors import TreeError
from bt_py.verify.model.choices import Doubt
from bt_py.verify.rules import Rule
from bt_py.verify.search.feeds import Reading, TimerEvent
from bt_py.verify.search.observers import Answer
from bt_py.verify.search.states import Saved
from bt_py.verify.search.world import Choice
from bt_py.verify.watcher import RuleBroken


class Tick(NamedTuple):
    """One way that a tick can go. `state` is None if nothing can follow that matters."""

    state: Saved | None
    error: TreeError | None
    choices: Sequence[Choice]
    answers: Sequence[Answer]
    readings: Mapping[tuple[str, Hashable], Reading]
    events: Sequence[tuple[str, Any]]
    timers: Sequence[TimerEvent]
    doubts: Sequence[tuple[Doubt, Any]]
    paused: Collection[int]
    """The uids of the branches whose clocks stand still after it."""
    uses: Sequence[tuple[int, int]]
    """The slots of its state that it has used, each after how many choices."""
    is_needless: bool
    """Whether it was cut short, because it went on as another tick did."""
    is_half: bool
    """Whether it has stopped at a junction. The ticks from its `state` are then the rest of it."""

    def joined_to(self, rest: Tick) -> Tick:
        """Return the whole tick, if this is a half."""
        return rest._replace(
            choices=[*self.choices, *rest.choices],
            answers=[*self.answers, *rest.answers],
            doubts=[*self.doubts, *rest.doubts],
        )

    @property
    def broken(self) -> Rule | None:
        """The rule that it breaks."""
        return self.error.rule if isinstance(self.error, RuleBroken) else None


Run = list[Tick]
