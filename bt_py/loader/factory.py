"""The node classes that a program knows, and the trees made from them."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum
from types import MappingProxyType

from bt_py.core.clock import Clock
from bt_py.core.context import Context
from bt_py.core.data.blackboard import Blackboard
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.tree import Tree
from bt_py.loader.building import Substitute, build
from bt_py.loader.catalog import Catalog, Classes
from bt_py.loader.checks.keys import KeyFlow
from bt_py.loader.checks.node_checks import NodeChecks
from bt_py.loader.problems import Problem, Report
from bt_py.loader.reading.library import KINDS, TEXT, Library
from bt_py.loader.reading.linking import Linker
from bt_py.nodes import BUILT_IN

FilePath = str | os.PathLike[str]
Warn = Callable[[Problem], object]


@contextmanager
def _without_collections() -> Iterator[None]:
    """Hold off the garbage collector, whose passes over a growing tree would double its cost."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


class Factory:
    """Builds and checks trees. It starts with every built-in node that needs no ROS."""

    def __init__(self) -> None:
        self._classes = dict(BUILT_IN)
        self._enums: dict[str, int] = {}

    @property
    def node_classes(self) -> Mapping[str, type[Node]]:
        """The registered classes, by ID."""
        return MappingProxyType(self._classes)

    def register(self, cls: type[Node], id: str | None = None) -> None:
        """Let trees use a node class, under its own name or `id`."""
        if not (isinstance(cls, type) and issubclass(cls, Node)):
            raise TreeError(f"cannot register {cls!r}: it is not a node class")
        name = cls.__name__ if id is None else id
        if not isinstance(name, str) or not name or (name in KINDS and name not in BUILT_IN):
            raise TreeError(f"cannot register {cls.__name__}: {name!r} cannot be a node's ID")
        other = self._classes.setdefault(name, cls)
        if other is not cls:
            owner = (
                "a built-in node" if name in BUILT_IN else f"{other.__module__}.{other.__name__}"
            )
            raise TreeError(f"cannot register {cls.__name__}: the ID '{name}' belongs to {owner}")

    def register_enum(self, cls: type[Enum]) -> None:
        """Let scripts and ports use the names of an enum whose values are whole numbers."""
        if not (isinstance(cls, type) and issubclass(cls, Enum)):
            raise TreeError(f"cannot register {cls!r}: it is not an Enum")
        values = {name: member.value for name, member in cls.__members__.items()}
        for name, value in values.items():
            if not isinstance(value, int):
                raise TreeError(f"cannot register {cls.__name__}: {name} is not a whole number")
            if self._enums.get(name, value) != value:
                raise TreeError(
                    f"cannot register {cls.__name__}: {name} is {self._enums[name]} already"
                )
        self._enums.update(values)

    def load_plugin(self, plugin: FilePath) -> None:
        """Import a module or `.py` file, and call its `register(factory)`.

        Without one, register the node classes in its `__all__`, or else the public ones it defines.
        """
        from bt_py.loader import plugins

        name = os.fspath(plugin)
        try:
            module = plugins.import_plugin(name)
            if callable(getattr(module, "register", None)):
                module.register(self)
                return
            classes = plugins.node_classes(module)
            if not classes:
                raise TreeError("it defines no node class and no register(factory)")
            for id, cls in classes.items():
                with plugins.blaming(cls):
                    self.register(cls, id)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise plugins.plugin_error(name, error) from error

    def from_file(
        self,
        path: FilePath,
        *,
        clock: Clock | None = None,
        main_tree: str | None = None,
        blackboard: Blackboard | None = None,
        host: object = None,
        substitute: Substitute | None = None,
        warn: Warn | None = None,
    ) -> Tree:
        """Build a file's main tree, or raise TreeError.

        `blackboard` becomes the root blackboard, and `host` the nodes' `context.host`.
        `substitute(spec, cls)` returns the class to build each node from.
        With `warn`, the file must pass `check_file`'s checks, and `warn` is given each warning.
        """
        context = Context(clock, dict(self._enums), host)
        return self._build(os.fspath(path), None, main_tree, context, blackboard, substitute, warn)

    def from_text(
        self,
        xml: str,
        *,
        clock: Clock | None = None,
        main_tree: str | None = None,
        blackboard: Blackboard | None = None,
        host: object = None,
        substitute: Substitute | None = None,
        warn: Warn | None = None,
    ) -> Tree:
        """Do as `from_file` does, for XML in a string. Includes start from the current folder."""
        context = Context(clock, dict(self._enums), host)
        return self._build(TEXT, xml, main_tree, context, blackboard, substitute, warn)

    def from_tree(
        self, tree: Tree, *, clock: Clock | None, blackboard: Blackboard, host: object
    ) -> Tree:
        """Build a tree afresh from the description that `tree` has, reading no file."""
        context = Context(clock, dict(self._enums), host)
        classes = Catalog(self._classes, self._enums).classes
        return Tree(build(tree.root.spec, classes, context, blackboard, None), tree.name)

    def check_file(
        self,
        path: FilePath,
        *,
        main_tree: str | None = None,
        blackboard: Blackboard | None = None,
        allow_unknown: bool = False,
        models: Iterable[FilePath] = (),
        assumed: Classes | None = None,
    ) -> list[Problem]:
        """Return every error and warning in a file, building nothing.

        `blackboard` has the feeds and initial values; None means that they are not known.
        `models` are palette files that declare further nodes. `assumed` are classes for the IDs
        that nothing else registers or declares.
        """
        catalog = Catalog(self._classes, self._enums, assumed, allow_unknown)
        return _check(os.fspath(path), None, main_tree, blackboard, catalog, models)

    def check_text(
        self,
        xml: str,
        *,
        main_tree: str | None = None,
        blackboard: Blackboard | None = None,
        allow_unknown: bool = False,
        models: Iterable[FilePath] = (),
        assumed: Classes | None = None,
    ) -> list[Problem]:
        """Do as `check_file` does, for XML in a string."""
        catalog = Catalog(self._classes, self._enums, assumed, allow_unknown)
        return _check(TEXT, xml, main_tree, blackboard, catalog, models)

    @_without_collections()
    def _build(
        self,
        file: str,
        text: str | None,
        main: str | None,
        context: Context,
        blackboard: Blackboard | None,
        substitute: Substitute | None,
        warn: Warn | None,
    ) -> Tree:
        report, catalog = Report(), Catalog(self._classes, self._enums)
        board = Blackboard() if blackboard is None else blackboard
        with report.raising(in_full=warn is not None):
            library = Library(file, text, report)
            main = library.require_main_tree(main)
            linker = Linker(library, main, catalog, report)
            NodeChecks(catalog, report, thorough=warn is not None).check(linker.specs)
            if warn is not None:
                from bt_py.loader.checks.checking import check_trees

                check_trees(linker, main, board, catalog, report)
            elif board.feeds and main in linker.roots:
                KeyFlow(linker.roots[main], board, catalog, report).check_feeds()
        if warn is not None:
            for problem in report.problems():
                warn(problem)
        return Tree(build(linker.roots[main], catalog.classes, context, board, substitute), main)


@_without_collections()
def _check(
    file: str,
    text: str | None,
    main: str | None,
    blackboard: Blackboard | None,
    catalog: Catalog,
    models: Iterable[FilePath],
) -> list[Problem]:
    from bt_py.loader.checks.checking import check

    return check(file, text, main, blackboard, catalog, [os.fspath(path) for path in models])
