"""The clients, publishers and feeds that trees share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar, cast


class Resource:
    """Something on the ROS graph that may take time to be discovered."""

    name = ""
    opened_at = 0.0
    """On the steady clock."""

    def ready(self) -> bool:
        """Tell whether a tree can use it now."""
        return True

    def awaited(self) -> str:
        """Say what is waited for while it is not ready."""
        return self.name

    def busy(self) -> bool:
        """Tell whether it must stay open although no tree uses it."""
        return False

    def maintain(self, now: float) -> None:
        """Do the periodic work that is due. It is called a few times a second."""

    def close(self) -> None:
        """Take it off the graph."""


R = TypeVar("R", bound=Resource)


class ResourcePool:
    """Closes a resource some time after its last user has gone.

    So restarting or reloading a tree needs no new discovery.
    """

    def __init__(self) -> None:
        self._resources: dict[Hashable, Resource] = {}
        self._users: Counter[Hashable] = Counter()
        self._by_type: dict[type[Resource], list[Resource]] = {}
        """What `of_type` has found since the last change."""

    def acquire(self, key: Hashable, create: Callable[[], R]) -> R:
        """Count one more user of a resource, and create it if need be."""
        if key not in self._resources:
            self._resources[key] = create()
            self._by_type.clear()
        self._users[key] += 1
        return cast(R, self._resources[key])

    def release(self, keys: Iterable[Hashable]) -> None:
        """Count one user fewer of each."""
        self._users.subtract(keys)

    def of_type(self, cls: type[R]) -> list[R]:
        """Return the open resources of one class."""
        if cls not in self._by_type:
            self._by_type[cls] = [r for r in self._resources.values() if isinstance(r, cls)]
        return cast("list[R]", self._by_type[cls])

    def maintain(self, now: float) -> None:
        """Close what nobody uses any more, and look after the rest."""
        for key, resource in list(self._resources.items()):
            if self._users[key] or resource.busy():
                resource.maintain(now)
            else:
                del self._resources[key], self._users[key]
                self._by_type.clear()
                resource.close()

    def close(self) -> None:
        """Close every resource."""
        while self._resources:
            self._by_type.clear()
            self._resources.popitem()[1].close()
