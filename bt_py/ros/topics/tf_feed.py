"""A transform between two frames as a blackboard entry."""

from __future__ import annotations

from typing import Any

from bt_py.core.data.blackboard import MISSING
from bt_py.core.errors import NoData
from bt_py.ros.config.feeds import POSE, FeedSettings
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.feeds import RosFeed
from bt_py.ros.topics.tf import TfListener
from bt_py.transport.messages import FieldPath, nanoseconds


class TransformFeed(RosFeed):
    """A Feed that holds the latest place of `source_frame` in `target_frame`."""

    def __init__(self, ros: RosRuntime, key: str, settings: FeedSettings) -> None:
        path = FieldPath(ros.transport.message_type(settings.type), settings.field)
        super().__init__(ros, key, settings, path)
        self._settings = settings
        self._tf = ros.pool.acquire(TfListener, lambda: TfListener(ros))
        self._stamp, self._stamp_seen_at = 0, ros.clock.now()
        self._trouble = ""

    def ready(self) -> bool:
        """Tell whether the transform is known, and recent."""
        age = self.age()
        return age is not None and age <= self.max_age

    def awaited(self) -> str:
        return self.why_missing()

    def _age_now(self) -> float | None:
        settings, now = self._settings, self.clock.now()
        try:
            place = self._tf.latest(settings.target_frame, settings.source_frame, self.max_age)
        except NoData as error:
            self._sample, self._trouble = MISSING, str(error.__cause__)
            return None
        header = place.transform.header
        stamp = nanoseconds(header.stamp)
        if stamp != self._stamp or self._sample is MISSING:
            self._stamp, self._stamp_seen_at = stamp, now
            self.version += 1
        self._sample, self._trouble = place.pose if settings.type == POSE else place.transform, ""
        # A stamp from the future is never old by the clock, so it must at least move on.
        return max(self._tf.age(header), now - self._stamp_seen_at if stamp else 0.0)

    def sample(self) -> Any:
        return self.path.get(self._sample)

    def why_missing(self) -> str:
        frames = f"'{self._settings.source_frame}' in '{self._settings.target_frame}'"
        return f"the place of {frames}{f': {self._trouble}' if self._trouble else ''}"

    def close(self) -> None:
        self._ros.pool.release([TfListener])
