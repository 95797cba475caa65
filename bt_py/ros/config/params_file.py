"""Reads a ROS parameter file without ROS, to the values that ROS would read.

rcl does not follow YAML's own rules for a bare word: `y` is true, `1e3` a number, `null` text.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

import yaml

from bt_py.core.errors import TreeError, did_you_mean
from bt_py.loader.reading.locations import is_python, locate
from bt_py.ros.config.feeds import FEED_FORM
from bt_py.ros.config.options import name_list
from bt_py.ros.config.settings import ExecutorSettings

_OUR_NODES = ("bt_executor", "bt_navigator")
_CHOOSE = "name the node with --node (in a test, node=)"
_TRUTH = {
    spelling: truth
    for truth, words in ((True, "y yes true on"), (False, "n no false off"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
_WHOLE = {
    8: re.compile(r"[-+]?0[0-7]{0,21}"),
    10: re.compile(r"[-+]?[1-9][0-9]{0,18}"),
    16: re.compile(r"[-+]?0[xX][0-9a-fA-F]{1,16}"),
}
_REAL = re.compile(r"[-+]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity|nan)", re.I)
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")


class _Composer(yaml.BaseLoader):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        return "?"  # so that a `!!str` stands out

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("ROS does not read YAML aliases")
        return super().compose_node(parent, index)

    def scan_flow_scalar(self, style: str) -> Any:
        start = self.get_mark()
        try:
            token = super().scan_flow_scalar(style)
            token.value.encode()
        except (ValueError, OverflowError):
            raise yaml.YAMLError(
                f"line {start.line + 1}: in double quotes a backslash starts an escape, and this"
                " one is no character; use single quotes"
            ) from None
        return token


def _scalar(node: Any) -> bool | int | float | str:
    if not isinstance(node, yaml.ScalarNode):
        raise ValueError("ROS reads no lists or groups inside a list")
    text: str = node.value
    tag = node.tag.rpartition(":")[2]  # Lyrical is the first to know more than `!!str`
    if tag == "str" or (node.style in ("'", '"') and tag not in ("bool", "int", "float")):
        return text
    if tag == "float" and _REAL.fullmatch(text):
        return float(text)
    if not text:
        raise ValueError('it has no value; an empty text is ""')
    if text in _TRUTH:
        return _TRUTH[text]
    for base, pattern in _WHOLE.items():
        if pattern.fullmatch(text) and -(2**63) <= int(text, base) < 2**63:
            return int(text, base)
    if _NOT_FINITE.fullmatch(text):
        return float(text.replace(".", ""))
    return float(text) if _REAL.fullmatch(text) else text


def _value(node: Any) -> Any:
    if not isinstance(node, yaml.SequenceNode):
        return _scalar(node)
    items = [_scalar(each) for each in node.value]
    for item in items:
        if type(item) is not type(items[0]):
            raise ValueError(f"ROS needs one type in a list, but it has {items[0]!r} and {item!r}")
    return items


def _flatten(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, node in group.value if isinstance(group, yaml.MappingNode) else ():
        if isinstance(node, yaml.MappingNode):
            yield from _flatten(node, f"{prefix}{key.value}.")
        else:
            yield f"{prefix}{key.value}", node


def _read_entries(path: str | os.PathLike[str]) -> list[tuple[str, Any]]:
    try:
        with open(locate(os.fspath(path)), "rb") as file:
            return list(_flatten(yaml.compose(file, _Composer)))
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise TreeError(" ".join(str(error).split()), str(path)) from None


def parameter_lines(path: str, node: str | None) -> dict[str, int]:
    """Return the line on which a file gives each parameter to a node."""
    full_name, lines = _full_name(read_parameters(path), node), {}
    for name, entry in _read_entries(path):
        section, _, key = name.partition(".ros__parameters.")
        if _is_for(section.replace(".", "/"), full_name):
            lines[key] = entry.start_mark.line + 1
    return lines


def read_parameters(path: str | os.PathLike[str]) -> dict[str, dict[str, Any]]:
    """Return each node's parameters by dotted name, under the node's own name."""
    nodes: dict[str, dict[str, Any]] = {}
    for name, entry in _read_entries(path):
        node, found, key = name.partition(".ros__parameters.")
        if not found:
            raise TreeError(f"'{name}' is not under <node name>: ros__parameters:", str(path))
        try:
            nodes.setdefault(node.replace(".", "/"), {})[key] = _value(entry)
        except ValueError as error:
            line = entry.start_mark.line + 1
            raise TreeError(f"parameter '{key}': {error}", str(path), line) from None
    if not nodes:
        raise TreeError("it has no parameters under <node name>: ros__parameters:", str(path))
    return nodes


def reaches(section: str, node: str) -> bool:
    """Tell whether ROS gives a section of a parameter file to the node with this full name."""
    names, matched = _parts(node), {0}
    for part in _parts(section):  # `matched` has how many of the names the parts so far can cover
        if part == "**":
            matched = set(range(min(matched), len(names) + 1)) if matched else matched
        else:
            matched = {at + 1 for at in matched if at < len(names) and part in ("*", names[at])}
    return len(names) in matched


def refuse_passed_over(arguments: list[str], node: str) -> None:
    """Raise TreeError if a `--params-file` is for a node of this name, but not in its namespace.

    ROS passes over such a file without a word, and the node would run without its feeds and rules.
    """
    name = _parts(node)[-1]
    if _parts(node) == [name]:
        return
    for path in (path for option, path in pairwise(arguments) if option == "--params-file"):
        try:
            sections = read_parameters(path)
        except TreeError:
            continue  # ROS has read it already, and a pipe cannot be read twice
        own = [each for each in sections if _parts(each)[-1] == name]
        if name in own and not any(reaches(each, node) for each in own):
            raise TreeError(
                f"ROS does not give its section '{name}' to {node}; call it '/**/{name}'", path
            )


def files_beside(path: str | os.PathLike[str], parameters: dict[str, Any]) -> dict[str, Any]:
    """Return, with full paths, the parameters that name a file beside their parameter file.

    A file in the working directory comes first.
    """
    folder = os.path.dirname(os.path.abspath(locate(os.fspath(path))))

    def place(name: str) -> str:
        beside = os.path.join(folder, name)
        return beside if name and not os.path.exists(name) and os.path.exists(beside) else name

    found: dict[str, Any] = {}
    for key, value in parameters.items():
        if isinstance(value, str) and (key == "tree_file" or key.startswith("data.")):
            found[key] = place(value)
        elif key in ("tree_folders", "plugins"):
            with suppress(ValueError):  # the settings say what is wrong with it
                names = [*name_list(value)]
                is_path = [key == "tree_folders" or is_python(name) for name in names]
                placed = [place(n) if yes else n for n, yes in zip(names, is_path, strict=True)]
                found[key] = value if placed == names else placed
    return {key: value for key, value in found.items() if value != parameters[key]}


def _is_for(section: str, node: str) -> bool:
    # Our launch files give a section with a bare name to the node in any namespace.
    return reaches(section, node) or _parts(section) == _parts(node)[-1:]


def _parts(name: str) -> list[str]:
    return [part for part in name.split("/") if part] or [""]


def _full_name(sections: Collection[str], node: str | None) -> str:
    """Choose the node that the file is meant for, and find its namespace."""
    if node is not None and "/" in node:
        return "/" + "/".join(_parts(node))
    names = {_parts(section)[-1] for section in sections}
    name = node or next((each for each in _OUR_NODES if each in names), _OUR_NODES[0])
    if node is None and name not in names and did_you_mean(name, names, cutoff=0.85):
        raise TreeError(_nothing_for(name, sections))
    own = [_parts(section) for section in sections if _parts(section)[-1] == name]
    exact = {"/" + "/".join(parts) for parts in own if not {"*", "**"} & {*parts}}
    namespaced = sorted(exact - {f"/{name}"})
    if len(namespaced) > 1:
        raise TreeError(f"it has sections for {' and '.join(namespaced)}; {_CHOOSE}")
    # A section such as /*/bt_executor needs a namespace, and any will do.
    guessed = ["/" + "/".join(part for part in parts if part != "**") for parts in own]
    return max(namespaced or guessed or [f"/{name}"], key=len).replace("*", "any")


def _nothing_for(name: str, sections: Collection[str]) -> str:
    listed = ", ".join([*sections][:10] + ["..."] * (len(sections) > 10))
    return (
        f"it has no section for {name}, only for {listed};"
        f" call the section '{name}', or if the node has another name, {_CHOOSE}"
    )


def read_params_file(path: str | os.PathLike[str], node: str | None = None) -> ExecutorSettings:
    """Read the settings that a parameter file gives to one node, or raise TreeError if none.

    `node` is its name, with or without a namespace. By default it is bt_executor, or else
    bt_navigator.
    """
    sections = read_parameters(path)
    try:
        sections = {name: each | files_beside(path, each) for name, each in sections.items()}
        return _settings_for(_full_name(sections, node), sections)
    except TreeError as error:
        raise TreeError(error.message, str(path)) from None


def navigator_parameters(path: str, node: str | None) -> dict[str, Any] | None:
    """Return what a file gives to the navigator, or None if it is read for another node."""
    sections = read_parameters(path)
    try:
        name = _full_name(sections, node)
    except TreeError as error:
        raise TreeError(error.message, path) from None
    parameters = parameters_for(name, sections)
    has_its_keys = "navigators" in parameters or "default_nav_to_pose_bt_xml" in parameters
    is_navigator = _parts(name)[-1] == "bt_navigator" or (node is not None and has_its_keys)
    return parameters if is_navigator and parameters else None


def parameters_for(node: str, sections: dict[str, dict[str, Any]]) -> dict[str, Any]:
    given = (values for section, values in sections.items() if _is_for(section, node))
    return {name: value for values in given for name, value in values.items()}


def _settings_for(node: str, sections: dict[str, dict[str, Any]]) -> ExecutorSettings:
    name, parameters = _parts(node)[-1], parameters_for(node, sections)
    own = {
        key
        for section, values in sections.items()
        if _is_for(section, node) and _parts(section)[-1] == name
        for key in values
    }
    settings = ExecutorSettings()
    foreign = settings.load(parameters)
    settings.foreign = {parameter: parameters[parameter] for parameter in foreign}
    for parameter in foreign:
        settings.refuse_near_miss(parameter)
        if parameter in own and parameter.partition(".")[0] == "topics":
            raise TreeError(f"parameter '{parameter}': expected {FEED_FORM}")
    if not own and len(foreign) == len(parameters):
        raise TreeError(_nothing_for(name, sections))
    return settings
