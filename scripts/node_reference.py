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


def describe(name, cls):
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
    if cls.ports:
        yield "| Port | Direction | Type | Default | Meaning |\n|---|---|---|---|---|"
        yield "\n".join(map(port_row, cls.ports.values())) + "\n"


def page():
    yield INTRODUCTION
    yield "| Group | Nodes |\n|---|---|"
    for title, classes in SECTIONS.items():
        yield f"| {title} | {', '.join(f'[{n}](#{n.lower()})' for n in classes)} |"
    yield ""
    for title, classes in SECTIONS.items():
        yield f"## {title}\n"
        for name, cls in classes.items():
            yield from describe(name, cls)


if __name__ == "__main__":
    print("\n".join(page()).rstrip())
