"""The node classes of a test or a proof: the robot's, the user's, and stand-ins for the rest."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from types import ModuleType

from bt_py import nav2, ros
from bt_py.core.engine.node import Node
from bt_py.loader import Factory
from bt_py.loader.pipeline import FilePath, TreeSource
from bt_py.loader.unknown import Survey
from bt_py.ros.config.settings import ExecutorSettings
from bt_py.testing.unknown import add_stand_ins, survey_of
from bt_py_pytest import session

__tracebackhide__ = True
Plugin = FilePath | ModuleType | type[Node] | type[Enum]


def release_of(name: str | None) -> str:
    """Return the release of Nav2 that is named, or else that of pytest's `--nav2` or of ROS."""
    return nav2.releases.chosen_release(name or session.nav2)


def make_factory(
    settings: ExecutorSettings,
    tree: TreeSource | None,
    main_tree: str | None,
    plugins: Iterable[Plugin],
    release: str | None,
    allow_unknown: bool,
    models: Iterable[FilePath],
) -> tuple[Factory, Survey]:
    """Return a factory for a tree, and what it has stand-ins for. The arguments are `load`'s."""
    factory, unknown = Factory(), Survey((), {})
    nav2.choose_release(factory, release_of(release))
    ros.register(factory)
    for plugin in plugins:
        if isinstance(plugin, ModuleType):
            factory.load_plugin(plugin.__name__)
        elif not isinstance(plugin, type):
            factory.load_plugin(plugin)
        elif issubclass(plugin, Enum):
            factory.register_enum(plugin)
        else:
            factory.register(plugin)
    if models or allow_unknown:
        add_stand_ins(factory, unknown := survey_of(factory, settings, tree, main_tree, models))
    nav2.register(factory)
    return factory, unknown
