"""A transform between two frames as a blackboard entry."""

from __future__ import annotations

from typing import Any

from bt_py.core.data.blackboard import MISSING
from bt_py.core.errors import NoData
from bt_py.ros.config.feeds import POSE, FeedSettings
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.feeds import RosFeed
from bt_py.ros.topics.tf import TfListener


class TransformFeed(RosFeed):
    """A Feed that holds the latest place of `source_frame` in `target_frame`."""

    def __init__(self, ros: RosRuntime, key: str, settings: FeedSettings) -> None:
        super().__init__(ros, key, settings)
        self._settings = settings
        self._tf = ros.pool.acquire(TfListener, lambda: TfListener(ros))
        self._trouble = ""

    def ready(self) -> bool:
        """Tell whether the transform is known, and recent."""
        age = self.age()
        return age is not None and age <= self.max_age

    def awaited(self) -> str:
        return self.why_missing()

    def _age_now(self) -> float | None:
        settings = self._settings
        try:
            place = self._tf.latest(settings.target_frame, settings.source_frame)
        except NoData as error:
            self._sample, self._trouble = MISSING, str(error.__cause__)
            return None
        found = place.pose if settings.type == POSE else place.transform
        self.version += self._sample is MISSING or found.header.stamp != self._sample.header.stamp
        self._sample, self._trouble = found, ""
        return place.age

    def sample(self) -> Any:
        return self.part.path.peek(self._sample)

    def why_missing(self) -> str:
        frames = f"'{self._settings.source_frame}' in '{self._settings.target_frame}'"
        return f"the place of {frames}{f': {self._trouble}' if self._trouble else ''}"

    def close(self) -> None:
        self._ros.pool.release([TfListener])
