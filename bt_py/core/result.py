"""What a tick of a node gives: a status, or a Failure that says why."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from bt_py.core.status import FAILURE, Status


class Culprit(Protocol):
    """The node behind a failure."""

    name: str
    uid: int

    @property
    def node_path(self) -> str:
        """The names from the root down to the node."""


class Failure(NamedTuple):
    """Why a node failed. With `no_data`, data was missing, so the failure is not a real "no"."""

    node: Culprit
    reason: str
    no_data: bool = False

    @property
    def path(self) -> str:
        """The names from the root down to the node behind this failure."""
        return self.node.node_path

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


class AllowedNoData(Failure):
    """A failure for lack of data that may lead to a node that acts, as `fall_back` allows."""


class No(NamedTuple):
    """A condition's "no", with a reason. It is false, so it works in `and`, `or` and `not`."""

    reason: str

    def __bool__(self) -> bool:
        return False


Result = Status | Failure
"""A node's code may give a plain FAILURE. The engine turns that into a Failure at once."""


def status_of(result: Result) -> Status:
    """Return FAILURE for a Failure, and any other result as it is."""
    return FAILURE if isinstance(result, Failure) else result


def lacks_data(result: Result | None) -> bool:
    """Tell whether this is a failure for lack of data."""
    return isinstance(result, Failure) and result.no_data
