"""The steps from XML or Python to a checked model. Building, checking and drawing all take them."""

from __future__ import annotations

import gc
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from bt_py.core.data.blackboard import Blackboard
from bt_py.core.errors import TreeError
from bt_py.loader.catalog import Catalog
from bt_py.loader.checks.keys import KeyFlow
from bt_py.loader.checks.node_checks import NodeChecks
from bt_py.loader.checks.tree_checks import FurtherCheck, MainTree, check_trees
from bt_py.loader.codes import Code, LoadError
from bt_py.loader.problems import Problem, Report
from bt_py.loader.python.converting import Converter
from bt_py.loader.python.parts import BehaviorTree, Part
from bt_py.loader.python.tree_file import run_tree_file
from bt_py.loader.reading.elements import Element, nodes_in, with_short_forms
from bt_py.loader.reading.format3 import translate
from bt_py.loader.reading.library import TEXT, Library
from bt_py.loader.reading.linking import Linker, Model
from bt_py.loader.reading.locations import is_python, locate

FilePath = str | os.PathLike[str]
TreeSource = FilePath | Part | BehaviorTree


class Source(NamedTuple):
    """A file, or `content` in its place, and which of its trees is the main one."""

    file: str
    content: str | Part | BehaviorTree | None
    main_tree: str | None
    folders: Sequence[str] = ()
    """Folders with further trees."""
    mains: Sequence[MainTree] | None = None
    """Several main trees, in the place of `main_tree`. If it is empty, any tree may be run."""
    left_out: Collection[str] = ()
    """The real paths of files that are not read."""


class XmlText(str):
    """Text that is meant as XML, however it begins."""


def is_xml_text(source: TreeSource) -> bool:
    """Tell whether a source is XML in a string, and not a file's name."""
    starts_so = isinstance(source, str) and source.lstrip("\ufeff \t\r\n").startswith("<")
    return starts_so or isinstance(source, XmlText)


def source_of(tree: TreeSource, main_tree: str | None, folders: Iterable[FilePath]) -> Source:
    """Describe a file, XML text or a Python tree. Text has no `folders`."""
    if is_xml_text(tree):
        return Source(TEXT, str(tree), main_tree)
    further = [os.fspath(each) for each in folders]
    if isinstance(tree, Part | BehaviorTree):
        return Source(tree.file, tree, main_tree, further)
    return Source(os.fspath(tree), None, main_tree, further)


@contextmanager
def without_collections() -> Iterator[None]:
    """Hold off the garbage collector, whose passes over a growing tree would double its cost."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def read_palettes(paths: Iterable[str], catalog: Catalog, report: Report) -> list[Element]:
    """Declare the nodes in these palette files, and return the declarations."""
    found: list[Element] = []
    for path in paths:
        models = Library(path, None, report).models
        if not models:
            raise LoadError(
                Code.BAD_STRUCTURE,
                "this is no palette: it has no <TreeNodesModel> with nodes",
                path,
            )
        catalog.declare(models, trusted=True)
        found += models
    return found


def read_model(source: Source, catalog: Catalog, report: Report, *, needs_main: bool) -> Model:
    """Read a file and all that it includes."""
    content = _content(source, catalog, report)
    lenient = catalog.allow_unknown or bool(catalog.stand_ins)
    library = Library(source.file, content, report, lenient, source.folders, source.left_out)
    wanted = [source.main_tree] if source.mains is None else [each.name for each in source.mains]
    if needs_main:
        mains = [library.require_main_tree(name) for name in wanted]
    else:
        if library.complete and not library.trees and not library.models:
            report.error(Code.BAD_STRUCTURE, library.root, "there is no <BehaviorTree> in it")
        mains = [*filter(None, map(library.main_tree, wanted))]
    from_python = {id(tree) for tree in content.children} if isinstance(content, Element) else ()
    trees = {
        name: tree if id(tree) in from_python else with_short_forms(tree, catalog.tags)
        for name, tree in library.trees.items()
    }
    if catalog.reads_own_models:
        catalog.declare(library.models, trusted=False, nodes=nodes_in(trees.values()))
    translation = translate(trees, library.formats, catalog, report)
    if catalog.allow_unknown:
        catalog.forget_namesakes(nodes_in(translation.trees.values()), library.formats)
    return Linker(library, translation, catalog, report).link(mains)


def _content(source: Source, catalog: Catalog, report: Report) -> str | Element | None:
    """Return the source's XML text, or its Python trees as elements, or None for XML files."""
    if isinstance(source.content, str):
        return source.content
    if source.content is not None:
        return Converter(catalog, report).root(source.file, source.content)
    if is_python(file := locate(source.file)) and not os.path.isdir(file):
        return Converter(catalog, report).root(file, *run_tree_file(file))
    return None


def check_model(
    model: Model,
    blackboard: Blackboard | None,
    catalog: Catalog,
    report: Report,
    *,
    strict: bool,
    further: Sequence[FurtherCheck] = (),
    mains: Sequence[MainTree] | None = None,
) -> None:
    """Report what stops a tree from being built. `blackboard` is the main tree's, if known.

    `mains` are those of the model's Source, if that has several.
    If `strict`, also report what would raise in a tick, and give all warnings.
    """
    NodeChecks(catalog, report, strict).check(model)
    asked = [(name or model.main, board) for name, board in mains or [MainTree(None, blackboard)]]
    found = [(name, board) for name, board in asked if name and name in model.roots]
    if strict:
        check_trees(model, found, blackboard, catalog, report, further)
        return
    for name, board in found:
        if board is not None and board.feeds:
            KeyFlow(model.roots[name], board, catalog, report).check_feeds()


@without_collections()
def find_problems(
    source: Source,
    blackboard: Blackboard | None,
    catalog: Catalog,
    palettes: Iterable[FilePath],
    further: Sequence[FurtherCheck],
) -> list[Problem]:
    """Read and check a source, and return all that is wrong with it."""
    report = Report()
    try:
        read_palettes([os.fspath(path) for path in palettes], catalog, report)
        model = read_model(source, catalog, report, needs_main=False)
        check_model(
            model, blackboard, catalog, report, strict=True, further=further, mains=source.mains
        )
    except TreeError as error:
        report.caught(error)
    return report.problems()
