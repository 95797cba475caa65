"""Checks that each WayBack is in its place, and that what it names can take the robot away."""

from __future__ import annotations

from bt_py.core.resolved import ResolvedNode, port_value
from bt_py.loader.codes import Code
from bt_py.loader.problems import Report
from bt_py.nodes.resumable import Resumable, WayBack, names_in


def check_ways_back(root: ResolvedNode, is_main: bool, report: Report) -> None:
    """Report the mistakes. Only a main tree must have all the nodes that `after` names."""
    for node in root.downwards():
        parent = node.parent
        is_in_place = parent and _is_a(parent, Resumable) and node is not parent.children[0]
        if is_in_place and not _is_a(node, WayBack):
            message = "after its work, a Resumable takes only WayBack nodes; put a Sequence around"
            report.error(Code.CHILD_COUNT, node.spec, f"{message} the steps of the work")
        elif _is_a(node, WayBack):
            if parent is None or not is_in_place:
                message = "it must be a child of a Resumable, after the child that does the work"
                report.error(Code.BAD_STRUCTURE, node.spec, message)
            elif is_main and isinstance(after := port_value(node.spec, "after"), str):
                _check_names(node, names_in(after), root, report)


def _check_names(node: ResolvedNode, names: list[str], root: ResolvedNode, report: Report) -> None:
    outside = [
        each for each in root.downwards() if all(it is not node.parent for it in each.upwards())
    ]
    actors = [each for each in outside if not each.spec.cls or each.spec.cls.node_acts()]
    choices = {above.name for actor in actors for above in actor.upwards()}
    for name in names:
        if name not in choices:
            problem = f"outside the Resumable, no action or branch with one is named '{name}'"
            hint = report.hint(name, sorted(choices))
            report.error(Code.BAD_VALUE, node.spec, f"port 'after': {problem}{hint}")


def _is_a(node: ResolvedNode, cls: type) -> bool:
    return node.spec.cls is not None and issubclass(node.spec.cls, cls)
