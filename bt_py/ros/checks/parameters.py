"""The types and fields that the parameters of feeds and missions name."""

from __future__ import annotations

from typing import NamedTuple

from bt_py.core.data.blackboard import MISSING
from bt_py.loader.codes import Code
from bt_py.ros.checks.script_fields import message_mistakes
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.config.settings import ExecutorSettings, Settings
from bt_py.ros.topics.selection import selected_kind
from bt_py.script import parse
from bt_py.transport.interface import Types
from bt_py.transport.messages import FieldPath, Kind


class Mistake(NamedTuple):
    """What is wrong with one parameter."""

    parameter: str
    code: Code
    message: str


class ParameterTypes:
    """Looks up all that some settings name, and goes on after each mistake."""

    def __init__(self, settings: Settings, types: Types) -> None:
        self.mistakes: list[Mistake] = []
        self.fed: dict[str, Kind] = {}
        """The type of each fed key's value, as far as it is known."""
        self._types = types
        for key, feed in settings.topics.items():
            self._check_feed(key, feed)
        for name, mission in (
            settings.missions.items() if isinstance(settings, ExecutorSettings) else ()
        ):
            try:
                types.action_type(mission.type)
            except ValueError as error:
                self.mistakes.append(
                    Mistake(f"missions.{name}.type", Code.UNKNOWN_TYPE, str(error))
                )

    def _check_feed(self, key: str, feed: FeedSettings) -> None:
        def note(option: str, code: Code, cause: object) -> None:
            message = str(cause).removeprefix(f"{option}: ")
            self.mistakes.append(Mistake(f"topics.{key}.{option}", code, message))

        try:
            message = self._types.message_type(feed.type)
        except ValueError as error:
            return note("type", Code.UNKNOWN_TYPE, error)
        try:
            selected = selected_kind(message, feed.select_in)
        except ValueError as error:
            return note("select_in", Code.UNKNOWN_FIELD, error)
        if feed.select:
            for mistake in message_mistakes(parse(feed.select), selected, {}, has_blackboard=False):
                note("select", Code.UNKNOWN_FIELD, mistake)
        try:
            path = FieldPath(selected, feed.field)
        except ValueError as error:
            return note("field", Code.UNKNOWN_FIELD, error)
        self.fed[key] = path.kinds[-1]
        if feed.if_stale is not MISSING:
            try:
                path.convert(feed.if_stale, {})
            except ValueError as error:
                note("if_stale", Code.BAD_VALUE, error)
        return None
