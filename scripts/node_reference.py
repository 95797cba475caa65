"""Print docs/nodes.md, from the node classes and their ports."""

import inspect

from bt_py import nav2, nodes, ros
from bt_py.loader.editors.palette import default_text
from bt_py.loader.reading.format3_nodes import FORMAT3_NODES

INTRODUCTION = """# Node reference

<!-- Generated: scripts/dev-env python scripts/node_reference.py > docs/nodes.md -->

A port takes a literal or a `{key}`. Every node also takes a `name` and the pre- and
post-conditions of [tree files](trees.md). A node marked asynchronous can be RUNNING of its own
accord; an asynchronous action also takes `on_resume="restart"` or `"fail"`, for after a pause.
Nav2's nodes that send a request also have the [common ports](#common-ports) of their kind.
"""
SECTIONS = {
    "Sequences, fallbacks and parallels": nodes.CONTROLS,
    "Choosing a branch": nodes.BRANCHES,
    "Decorators": nodes.DECORATORS,
    "Loops": nodes.LOOPS,
    "Time": nodes.TIMING,
    "Nav2's general controls": nodes.NAVIGATION,
    "Scripts and the blackboard": nodes.LEAVES,
    "ROS": ros.NODES,
    "Nav2": nav2.NODES,
    "Format 3 only": FORMAT3_NODES,
}


def port_row(port):
    default = default_text(port.default)
    cells = [
        f"`{port.name}.<field>`" if port.family else f"`{port.name}`",
        port.direction,
        f"`{port.type.name}`",
        "required" if port.required else f"`{default}`" if default else "",
        port.description.replace("<", "&lt;"),
    ]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def table(rows):
    head = ["| Port | Direction | Type | Default | Meaning |", "|---|---|---|---|---|"]
    return "\n".join([*head, *rows]) + "\n"


def rows_of(cls):
    return [port_row(port) for port in cls.ports.values()]


def kind_of(cls):
    """Return the title of the common ports that a node has, or None."""
    if cls not in nav2.NODES.values() or "wait_for_cancels" not in cls.ports:
        return None
    if issubclass(cls, ros.RosAction):
        return "Goals"
    return "Service calls" if cls.ports["wait_for_cancels"].default else "Questions and cancels"


def common_rows():
    """Return, for each kind, the rows that all of its nodes have."""
    common = {}
    for cls in filter(kind_of, nav2.NODES.values()):
        rows = rows_of(cls)
        common[kind_of(cls)] = [row for row in common.get(kind_of(cls), rows) if row in rows]
    return common


def describe(name, cls, common):
    facts = [cls.node_kind]
    fewest, most = cls.child_count
    if cls.node_kind == "Control" and (fewest, most) != (1, None):
        more = "" if most == fewest else f" or {most or 'more'}"
        facts.append(f"{fewest}{more} children")
    if cls.asynchronous:
        facts.append("asynchronous")
    if cls.asynchronous and getattr(cls, "on_resume", "") == "fail":
        facts.append("fails after a pause")
    summary = inspect.cleandoc(cls.__doc__ or "").partition("\n\n")[0]
    yield f"### {name}\n"
    yield f"*{', '.join(facts)}.* {summary}".rstrip() + "\n"
    kind = kind_of(cls)
    if kind:
        yield f"It has the ports of [{kind.lower()}](#{kind.lower().replace(' ', '-')}).\n"
    own = [row for row in rows_of(cls) if row not in common.get(kind, [])]
    if own:
        yield table(own)


def page():
    common = common_rows()
    yield INTRODUCTION
    yield "| Group | Nodes |\n|---|---|"
    for title, classes in SECTIONS.items():
        yield f"| {title} | {', '.join(f'[{n}](#{n.lower()})' for n in classes)} |"
    yield ""
    for title, classes in SECTIONS.items():
        yield f"## {title}\n"
        for name, cls in classes.items():
            yield from describe(name, cls, common)
    yield "## Common ports\n"
    for kind, rows in common.items():
        yield f"### {kind}\n"
        yield table(rows)


if __name__ == "__main__":
    print("\n".join(page()).rstrip())
