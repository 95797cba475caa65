"""Every check, in one pass over a file."""

from __future__ import annotations

from collections.abc import Iterable

from bt_py.core.data.blackboard import Blackboard
from bt_py.core.errors import TreeError
from bt_py.loader.catalog import Catalog
from bt_py.loader.checks.feed_warnings import FeedWarnings
from bt_py.loader.checks.keys import KeyFlow
from bt_py.loader.checks.node_checks import NodeChecks
from bt_py.loader.checks.shape_warnings import ShapeWarnings
from bt_py.loader.checks.traits import Traits
from bt_py.loader.limits import MAX_NODES
from bt_py.loader.problems import Problem, Report
from bt_py.loader.reading.library import Library
from bt_py.loader.reading.linking import Linker


def check(
    file: str,
    text: str | None,
    main: str | None,
    blackboard: Blackboard | None,
    catalog: Catalog,
    palettes: Iterable[str],
) -> list[Problem]:
    """Check every tree of a file. `blackboard` is the main tree's, if that is known."""
    report = Report()
    try:
        for path in palettes:
            models = Library(path, None, report).models
            if not models:
                raise TreeError("this is no palette: it has no <TreeNodesModel> with nodes", path)
            catalog.declare(models, trusted=True)
        library = Library(file, text, report, lenient=catalog.allow_unknown)
        if library.complete and not library.trees and not library.models:
            report.error(library.root, "there is no <BehaviorTree> in it")
        catalog.declare(library.models, trusted=False)
        main = library.main_tree(main)
        linker = Linker(library, main, catalog, report)
        if catalog.allow_unknown:
            catalog.forget_namesakes(linker.specs, library.formats)
        NodeChecks(catalog, report, thorough=True).check(linker.specs)
        check_trees(linker, main, blackboard, catalog, report)
    except TreeError as error:
        report.caught(error)
    return report.problems()


def check_trees(
    linker: Linker,
    main: str | None,
    blackboard: Blackboard | None,
    catalog: Catalog,
    report: Report,
) -> None:
    """Report what shows only in a whole tree: its shape, its keys and its use of feeds."""
    traits = Traits(linker.specs, catalog)
    shapes = ShapeWarnings(traits, report)
    tops = [name for name in linker.roots if name == main or name not in linker.called]
    used = filter(None, map(catalog.classes.get, {spec.id for spec in linker.specs}))
    reads_topic = any(cls.reads_topic for cls in used)
    nodes_left = MAX_NODES  # many small trees may each call a huge one
    for name in tops:
        shapes.check(linker.roots[name])
        nodes_left -= linker.sizes[name]
        if nodes_left >= 0:
            flow = KeyFlow(
                linker.roots[name], blackboard if main in (name, None) else None, catalog, report
            )
            flow.check_feeds()
            flow.check_unwritten(root_is_known=name == main)
            if reads_topic or flow.root.board.feeds:
                FeedWarnings(catalog, traits, report).check(flow.root)
