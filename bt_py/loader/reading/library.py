"""A file and all that it includes: its trees by ID, and its node declarations."""

from __future__ import annotations

import os
from collections.abc import Iterable

from bt_py.loader.codes import Code, LoadError
from bt_py.loader.limits import MAX_FILES, MAX_INCLUDE_DEPTH
from bt_py.loader.problems import Report, Severity
from bt_py.loader.reading.elements import Element, nodes_in
from bt_py.loader.reading.locations import find_package, is_python, locate, no_package, xml_files
from bt_py.loader.reading.markup import Parser

TEXT = "<text>"
"""The file name of XML that was given as a string."""
_SECTIONS = ("BehaviorTree", "include", "TreeNodesModel")
_ROOT_ATTRIBUTES = ("BTCPP_format", "main_tree_to_execute")


class Library:
    """Reads `file`, or `content` in its place, and the files in `folders`. `file` may be a folder.

    With `lenient`, a missing package is only a warning. `left_out` has files' real paths.
    """

    def __init__(
        self,
        file: str,
        content: str | Element | None,
        report: Report,
        lenient: bool = False,
        folders: Iterable[str] = (),
        left_out: Iterable[str] = (),
    ) -> None:
        self.trees: dict[str, Element] = {}
        """The `<BehaviorTree>` elements."""
        self.models: list[Element] = []
        """The elements inside `<TreeNodesModel>`."""
        self.formats: dict[str, str | None] = {}
        """Each file's `BTCPP_format`."""
        self.complete = True
        """Whether every include could be read."""
        self._report = report
        self._lenient = lenient
        self._parser = Parser(report)
        self._seen = set(left_out)
        file = locate(file)
        if isinstance(content, Element):
            self.root = self._take_in(content, ())
            self.formats |= {node.file: "4" for node in nodes_in([content])}
        elif content is None and os.path.isdir(file):
            self.root, folders = Element("root", {}, (), file, 0), [file, *folders]
        else:
            self.root = self._read(file, content, ())
        for folder in folders:
            self._read_folder(locate(folder))

    def main_tree(self, chosen: str | None, required: bool = False) -> str | None:
        """Return the ID of the tree to run, or None if the file does not single one out."""
        name = chosen or self.root.attributes.get("main_tree_to_execute")
        if not name:
            own = [name for name, tree in self.trees.items() if tree.file == self.root.file]
            candidates = own or list(self.trees)
            return candidates[0] if len(candidates) == 1 else None
        if name in self.trees:
            return name
        hint = self._report.hint(name, self.trees) or f"; {self._choices()}"
        problem = f"the main tree '{name}' does not exist{hint}"
        if required:
            raise LoadError(Code.NO_MAIN_TREE, problem, self.root.file, self.root.line)
        if self.complete:
            self._report.error(Code.NO_MAIN_TREE, self.root, problem)
        return None

    def require_main_tree(self, chosen: str | None) -> str:
        """Return the ID of the tree to run, or raise."""
        name = self.main_tree(chosen, required=True)
        if name is None:
            message = f"no tree to run: {self._choices()}"
            if self.trees:
                message += (
                    "; name one with main_tree_to_execute on <root>, with a command's"
                    " --main-tree, or with the parameter main_tree"
                )
            raise LoadError(Code.NO_MAIN_TREE, message, self.root.file, self.root.line)
        return name

    def _choices(self) -> str:
        names = [*self.trees][:10] + ["..."] * (len(self.trees) > 10)
        return f"the trees are {', '.join(names)}" if names else "there is no <BehaviorTree>"

    def _read_folder(self, folder: str) -> None:
        for file in [folder] if os.path.isfile(folder) else xml_files(folder):
            if os.path.realpath(file) not in self._seen:
                if len(self._seen) >= MAX_FILES:
                    raise LoadError(
                        Code.TOO_LARGE, f"too many files: the limit is {MAX_FILES}", folder
                    )
                self._read(file, None, (), in_folder=True)

    def _read(
        self, file: str, text: str | None, chain: tuple[str, ...], in_folder: bool = False
    ) -> Element:
        chain = (*chain, os.path.realpath(file) if "\0" not in file else file)
        self._seen.add(chain[-1])
        root = self._parser.parse_file(file) if text is None else self._parser.parse(text, file)
        if root.tag != "root":
            if in_folder and root.tag != "BehaviorTree":  # such as package.xml, or a launch file
                return root
            raise LoadError(
                Code.BAD_STRUCTURE,
                f"the top element must be <root>, not <{root.tag}>",
                file,
                root.line,
            )
        return self._take_in(root, chain)

    def _take_in(self, root: Element, chain: tuple[str, ...]) -> Element:
        self._read_header(root)
        for section in root.children:
            if section.tag == "BehaviorTree":
                self._add_tree(section)
            elif section.tag == "TreeNodesModel":
                self.models += section.children
            elif section.tag == "include":
                self._include(section, chain)
            else:
                hint = self._report.hint(section.tag, _SECTIONS) or "; put it in a <BehaviorTree>"
                self._report.error(
                    Code.BAD_STRUCTURE,
                    section,
                    f"this element cannot stand directly in <root>{hint}",
                )
        return root

    def _read_header(self, root: Element) -> None:
        version = root.attributes.get("BTCPP_format")
        major = None if version is None else version.strip().partition(".")[0]
        if major not in (None, "3", "4"):
            self._report.error(
                Code.FORMAT_MIX, root, f"BTCPP_format must be 3 or 4, not '{version}'"
            )
        self.formats[root.file] = major
        for name in root.attributes:
            if name not in _ROOT_ATTRIBUTES and (
                hint := self._report.hint(name, _ROOT_ATTRIBUTES, 0.8)
            ):
                self._report.error(
                    Code.UNKNOWN_ATTRIBUTE, root, f"unknown attribute '{name}'{hint}"
                )

    def _add_tree(self, tree: Element) -> None:
        name = tree.attributes.get("ID") or f"BehaviorTree_{len(self.trees)}"
        if name in self.trees:
            other = self.trees[name]
            self._report.error(
                Code.DUPLICATE_TREE, tree, f"this ID is already used at {other.file}:{other.line}"
            )
        else:
            self.trees[name] = tree
        if len(tree.children) != 1:
            count = len(tree.children)
            advice = "; put them in a Sequence" if count else ""
            self._report.error(
                Code.CHILD_COUNT, tree, f"takes exactly 1 child, but has {count}{advice}"
            )

    def _include(self, element: Element, chain: tuple[str, ...]) -> None:
        path = self._locate(element)
        if path is None:
            self.complete = False
        elif (real := os.path.realpath(path)) in chain:
            self._report.error(Code.BAD_INCLUDE, element, f"'{path}' ends up including itself")
        elif real not in self._seen:
            if len(chain) > MAX_INCLUDE_DEPTH or len(self._seen) >= MAX_FILES:
                limit = f"{MAX_FILES} files, nested {MAX_INCLUDE_DEPTH} deep"
                raise LoadError(
                    Code.TOO_LARGE,
                    f"too many includes: the limit is {limit}",
                    element.file,
                    element.line,
                )
            self._read(path, None, chain)

    def _locate(self, element: Element) -> str | None:
        """Return the file that an `<include>` names, or report why there is none."""
        report, known = self._report, ("path", "ros_pkg")
        for name in element.attributes:
            if name not in known and not name.startswith("_"):
                report.error(
                    Code.UNKNOWN_ATTRIBUTE,
                    element,
                    f"unknown attribute '{name}'{report.hint(name, known)}",
                )
        if element.children:
            report.error(Code.BAD_INCLUDE, element, "takes no children")
        path, package = map(element.attributes.get, known)
        if not path:
            report.error(Code.BAD_INCLUDE, element, "needs a path")
            return None
        if is_python(path):
            report.error(
                Code.BAD_INCLUDE,
                element,
                "XML cannot include Python; make the .py file the tree file",
            )
            return None
        folder = os.path.dirname(element.file)
        if package and not os.path.isabs(path):
            found = find_package(package, folder)
            if found is None:
                severity: Severity = "warning" if self._lenient else "error"
                report.add(Code.UNKNOWN_PACKAGE, severity, element, no_package(package))
                return None
            folder = found
        path = os.path.join(folder, path.removeprefix("./"))
        if not os.path.isfile(path):
            report.error(Code.UNREADABLE_FILE, element, f"there is no file '{path}'")
            return None
        return path
