"""A story as data, for programs that play it again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from bt_py.verify.model.outcomes import Outcome


class StoryStep(NamedTuple):
    """What the world does for one tick. Nodes are named by their paths."""

    seconds: float
    """The time since the tick before."""
    keys: dict[str, Any]
    """In the first tick: a mission's inputs, and what an earlier run has left."""
    feeds: Mapping[str, Any]
    """The feeds that are read. MISSING is silence, and a message is nested dicts."""
    events: Mapping[str, Sequence[Any]]
    answers: dict[str, list[Outcome]]
    """What each stand-in answers."""
    outputs: dict[str, dict[str, Any]]
    """What each writes, by the key as the node spells it."""
