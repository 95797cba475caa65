"""What a tick can say."""

from enum import Enum
from typing import Final


class Status(Enum):
    """A node's result, numbered as in BehaviorTree.CPP. A tick never returns IDLE."""

    IDLE = 0
    RUNNING = 1
    SUCCESS = 2
    FAILURE = 3
    SKIPPED = 4

    __hash__ = object.__hash__  # Enum's own is written in Python, and slow

    def __repr__(self) -> str:
        return f"Status.{self.name}"


# A global is several times cheaper to look up than an enum member.
IDLE: Final = Status.IDLE
RUNNING: Final = Status.RUNNING
SUCCESS: Final = Status.SUCCESS
FAILURE: Final = Status.FAILURE
SKIPPED: Final = Status.SKIPPED
