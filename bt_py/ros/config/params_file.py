"""Finds what a ROS parameter file gives to one node, without ROS."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import suppress
from itertools import pairwise
from typing import Any

from bt_py.core.errors import TreeError, did_you_mean
from bt_py.loader.reading.locations import is_python, locate
from bt_py.ros.config.feeds import FEED_FORM
from bt_py.ros.config.options import name_list
from bt_py.ros.config.rcl_yaml import read_entries, read_parameters
from bt_py.ros.config.settings import ExecutorSettings

_OUR_NODES = ("bt_executor", "bt_navigator")
_CHOOSE = "name the node with --node (in a test, node=)"


def parameter_lines(path: str, node: str | None) -> dict[str, int]:
    """Return the line on which a file gives each parameter to a node."""
    full_name, lines = _full_name(read_parameters(path), node), {}
    for name, entry in read_entries(path):
        section, _, key = name.partition(".ros__parameters.")
        if _is_for(section.replace(".", "/"), full_name):
            lines[key] = entry.start_mark.line + 1
    return lines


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
