"""What a case is. The benchmark times each, and the tests count its steps."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

Job = Callable[[int, Path, AbstractContextManager], None]
"""Is given a size and an empty folder, and does the work that counts inside `with measuring:`."""


class Case(NamedTuple):
    """`size` is the usual one, counted in `unit`."""

    name: str
    size: int
    unit: str
    job: Job


class Cases(list[Case]):
    """The cases of one interface."""

    def __init__(self, interface: str) -> None:
        self.interface = interface

    def add(self, feature: str, size: int, unit: str) -> Callable[[Job], None]:
        """Return a decorator for the job."""
        return lambda job: self.append(Case(f"{self.interface}: {feature}", size, unit, job))
