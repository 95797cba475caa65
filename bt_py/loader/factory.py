"""The node classes that a program knows, and the trees made from them."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from enum import Enum
from types import MappingProxyType
from typing import Any

from bt_py.core.clock import Clock
from bt_py.core.context import Context
from bt_py.core.data.blackboard import Blackboard
from bt_py.core.engine.class_checks import check_hooks
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.model import NodeDef
from bt_py.core.tree import Tree
from bt_py.loader.building import Substitute, build
from bt_py.loader.catalog import Catalog, Classes
from bt_py.loader.checks.keys import KeyFlow
from bt_py.loader.checks.tree_checks import FurtherCheck, MainTree
from bt_py.loader.editors.export import export
from bt_py.loader.pipeline import (
    FilePath,
    Source,
    TreeSource,
    XmlText,
    check_model,
    find_problems,
    read_model,
    source_of,
    without_collections,
)
from bt_py.loader.plugins import blaming, error_in_code, import_plugin, node_classes
from bt_py.loader.problems import Problem, Report
from bt_py.loader.python.parts import BehaviorTree, Part
from bt_py.loader.reading.elements import KINDS
from bt_py.loader.reading.linking import Model
from bt_py.nodes import BUILT_IN, gives_way, is_our_own

Warn = Callable[[Problem], object]


class Factory:
    """Builds and checks trees. It starts with every built-in node that needs no ROS."""

    def __init__(self) -> None:
        self._classes = dict(BUILT_IN)
        self._enums: dict[str, int] = {}
        self._stand_ins: set[str] = set()
        self.options: dict[str, str] = {}
        """What the program tells its plugins, such as the release in `nav2`."""
        self.absent: dict[str, str] = {}
        """For an ID that a plugin has only in other versions: what to tell a tree that uses it."""
        self.yielding: set[str] = set()
        """The IDs that a Python tree's own class of that name takes over."""
        self.further_checks: list[FurtherCheck] = []
        """What a strict load checks besides its own list, such as the types of ROS."""
        self.robot_classes: set[type[Node]] = set()
        """The classes whose answers come from ROS, so that a proof does not run them."""

    @property
    def enums(self) -> Mapping[str, int]:
        """The names that scripts and ports can use for numbers."""
        return MappingProxyType(self._enums)

    @property
    def node_classes(self) -> Mapping[str, type[Node]]:
        """The registered classes, by ID."""
        return MappingProxyType(self._classes)

    def register(self, cls: type[Node], id: str | None = None) -> None:
        """Let trees use a node class, under its own name or `id`.

        It takes the place of bt_py's node of that ID, unless BehaviorTree.CPP has that node too.
        """
        if not (isinstance(cls, type) and issubclass(cls, Node)):
            raise TreeError(f"cannot register {cls!r}: it is not a node class")
        check_hooks(cls)
        name = cls.__name__ if id is None else id
        if not isinstance(name, str) or not name or (name in KINDS and name not in BUILT_IN):
            raise TreeError(f"cannot register {cls.__name__}: {name!r} cannot be a node's ID")
        other = self._classes.setdefault(name, cls)
        if gives_way(name, other):
            self._classes[name] = cls
            self.yielding.discard(name)
        elif other is not cls and not gives_way(name, cls):
            owner = (
                "a built-in node" if is_our_own(other) else f"{other.__module__}.{other.__name__}"
            )
            raise TreeError(f"cannot register {cls.__name__}: the ID '{name}' belongs to {owner}")

    def specialise(self, cls: type[Node], id: str) -> None:
        """Put a subclass in the place of a built-in node, unless a plugin has taken that."""
        if id not in BUILT_IN or not issubclass(cls, BUILT_IN[id]):
            raise TreeError(f"cannot put {cls.__name__} in the place of '{id}'")
        if is_our_own(self._classes[id]):
            self._classes[id] = cls

    def stand_in(self, cls: type[Node], id: str) -> None:
        """Let a class stand for whatever has this ID: a node, or a tree that is missing."""
        self._classes[id] = cls
        self._stand_ins.add(id)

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

        Unless it defines that itself, also register the node classes in its `__all__`, or else the
        public ones that it defines.
        """
        name = os.fspath(plugin)
        try:
            module = import_plugin(name)
            register, before = getattr(module, "register", None), set(self._classes.values())
            if callable(register):
                register(self)
                if getattr(register, "__module__", None) == module.__name__:
                    return
            classes, added = node_classes(module), set(self._classes.values()) - before
            if not classes and not callable(register):
                raise TreeError("it defines no node class and no register(factory)")
            for id, cls in classes.items():
                if cls not in added:
                    with blaming(cls):
                        self.register(cls, id)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise error_in_code("cannot load the plugin", name, error) from error

    @without_collections()
    def from_file(
        self,
        path: TreeSource,
        *,
        clock: Clock | None = None,
        main_tree: str | None = None,
        blackboard: Blackboard | None = None,
        host: object = None,
        substitute: Substitute | None = None,
        strict: bool = False,
        warn: Warn | None = None,
        folders: Iterable[FilePath] = (),
    ) -> Tree:
        """Build a file's main tree, or raise TreeError.

        `path` may be a folder, or start with `package://`. It may also be a Python tree, or XML
        that starts with `<`. A `.py` file is run, so it must be one that you trust.
        `folders` hold further trees, in XML.
        `blackboard` becomes the root blackboard, and `host` the nodes' `context.host`.
        `substitute(spec, cls)` returns the class to build each node from.
        If `strict`, the file must pass all of `check_file`'s checks. Otherwise a mistake that
        only a tick would meet waits for that tick. `warn` gets each warning, and implies `strict`.
        """
        source = source_of(path, main_tree, folders)
        board = Blackboard() if blackboard is None else blackboard
        model = self._read(source, board, strict or warn is not None, warn, needs_main=True)
        (name,) = model.mains
        context = Context(clock, dict(self._enums), host)
        return Tree(build(model.roots[name], context, board, substitute), name)

    def from_text(self, xml: str, **options: Any) -> Tree:
        """Do as `from_file` does, for XML in a string. Includes start from the current folder."""
        return self.from_file(XmlText(xml), folders=(), **options)

    def from_python(
        self, tree: Part | BehaviorTree, *, strict: bool = True, **options: Any
    ) -> Tree:
        """Do as `from_file` does, for a tree made with `bt_py.build`."""
        return self.from_file(tree, strict=strict, **options)

    def export(
        self, tree: TreeSource, *, main_tree: str | None = None, assumed: Classes | None = None
    ) -> str:
        """Return trees as one XML file in format 4, or raise TreeError. Nodes may be unknown."""
        catalog = self.catalog(assumed, allow_unknown=True)
        return export(source_of(tree, main_tree, ()), catalog)

    def read_trees(
        self,
        path: TreeSource,
        folders: Iterable[FilePath],
        blackboard: Blackboard,
        warn: Warn | None,
        mains: Sequence[MainTree] = (),
        left_out: Collection[str] = (),
    ) -> Model:
        """Check the trees in a file and some folders, and describe them. Nothing is built.

        Without `mains`, any tree may be run. Without `warn`, the checks are not strict.
        """
        source = source_of(path, None, folders)._replace(mains=mains, left_out=left_out)
        return self._read(source, blackboard, warn is not None, warn, needs_main=bool(mains))

    @without_collections()
    def from_model(
        self, root: NodeDef, name: str, *, clock: Clock | None, blackboard: Blackboard, host: object
    ) -> Tree:
        """Build a tree from a description that has been checked, reading no file."""
        return Tree(build(root, Context(clock, dict(self._enums), host), blackboard), name)

    def unread_feeds(self, tree: Tree) -> list[str]:
        """Return the fed keys that none of a tree's ports and scripts read."""
        catalog = self.catalog()
        return KeyFlow(tree.root.spec, tree.blackboard, catalog, Report()).unread_feeds()

    def check_file(
        self,
        path: FilePath,
        *,
        main_tree: str | None = None,
        blackboard: Blackboard | None = None,
        allow_unknown: bool = False,
        models: Iterable[FilePath] = (),
        assumed: Classes | None = None,
        own_models: bool = True,
        folders: Iterable[FilePath] = (),
        mains: Sequence[MainTree] | None = None,
    ) -> list[Problem]:
        """Return every error and warning in a file, building nothing.

        `blackboard` has the feeds and initial values; None means that they are not known.
        `models` are palette files that declare further nodes. `assumed` are classes for the IDs
        that nothing else registers or declares. Without `own_models`, the file's own
        `<TreeNodesModel>` declares nothing, as in a load. `mains` are several main trees, in the
        place of `main_tree`; if it is empty, any tree may be run.
        """
        catalog = self.catalog(assumed, allow_unknown, own_models)
        source = source_of(path, main_tree, folders)._replace(mains=mains)
        return find_problems(source, blackboard, catalog, models, self.further_checks)

    def check_text(self, xml: str, **options: Any) -> list[Problem]:
        """Do as `check_file` does, for XML in a string."""
        return self.check_file(XmlText(xml), folders=(), **options)

    def catalog(
        self, assumed: Classes | None = None, allow_unknown: bool = False, own_models: bool = False
    ) -> Catalog:
        """Return what each ID means at the start of a load. The options are `check_file`'s."""
        catalog = Catalog(self._classes, self._enums, assumed, allow_unknown, own_models)
        catalog.absent, catalog.yielding = self.absent, set(self.yielding)
        catalog.stand_ins = self._stand_ins
        return catalog

    @without_collections()
    def _read(
        self, source: Source, board: Blackboard, strict: bool, warn: Warn | None, needs_main: bool
    ) -> Model:
        report, catalog, further = Report(), self.catalog(), self.further_checks
        with report.raising(in_full=strict):
            model = read_model(source, catalog, report, needs_main=needs_main)
            check_model(
                model, board, catalog, report, strict=strict, further=further, mains=source.mains
            )
        if warn is not None:
            for problem in report.problems():
                warn(problem)
        return model
