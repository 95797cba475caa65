"""What is wrong with a tree, collected so that one pass can report all of it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple, Protocol

from bt_py.core.errors import TreeError, did_you_mean
from bt_py.loader.codes import Code, LoadError

Severity = Literal["error", "warning"]
MAX_PROBLEMS = 1000
_SUGGESTION = re.compile(r"; (?:did you mean|format 4 calls it) '([^']*)'\??(?: \([^()]*\))?$")


class Problem(NamedTuple):
    """One error or warning. `line` is 0 if it concerns a whole file."""

    file: str
    line: int
    severity: Severity
    message: str
    code: str = ""
    """The kind of problem, such as `unknown-port`."""
    node: str = ""
    """The node that it is about, with which `message` starts."""

    @property
    def mend(self) -> str:
        """What to do about it: the spelling that was probably meant, or else general advice."""
        if suggested := _SUGGESTION.search(self.message):
            return f"Write '{suggested[1]}'."
        return next((code.value for code in Code if code.text == self.code), "")

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return printable(f"{place}: {self.severity}: {self.message}")


class Rejected(TreeError):
    """A file has failed its checks. The message lists the errors among its `problems`."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("\n".join(str(each) for each in problems if each.severity == "error"))
        self.problems = problems


def printable(text: str) -> str:
    """Put text from a file on one line, with nothing in it that a terminal would act on."""
    if text.isprintable():
        return text
    return "".join(
        each if each.isprintable() else repr(each)[1:-1] for each in " ".join(text.split())
    )


class SourceItem(Protocol):
    """What a problem is about: a node, or an element of a file."""

    @property
    def label(self) -> str: ...
    @property
    def file(self) -> str: ...
    @property
    def line(self) -> int: ...


class Report:
    """Gathers problems, each once. A hopeless file ends the pass with a TreeError."""

    def __init__(self) -> None:
        self._found: dict[Problem, None] = {}
        self._errors = 0
        self._comparisons_left = 30_000

    def add(self, code: Code, severity: Severity, subject: SourceItem, message: str) -> None:
        """Record a problem of one node or element."""
        if severity == "warning" and len(self._found) >= MAX_PROBLEMS:
            return
        node = subject.label if len(subject.label) < 100 else subject.label.partition(" ")[0][:100]
        problem = Problem(
            subject.file, subject.line, severity, f"{node}: {message}", code.text, node
        )
        self._errors += severity == "error" and problem not in self._found
        if self._errors > MAX_PROBLEMS:
            raise LoadError(
                Code.TOO_LARGE, f"stopped after {MAX_PROBLEMS} errors", subject.file, subject.line
            )
        self._found[problem] = None

    def error(self, code: Code, subject: SourceItem, message: str) -> None:
        """Record a mistake."""
        self.add(code, "error", subject, message)

    def warn(self, code: Code, subject: SourceItem, message: str) -> None:
        """Record something that is allowed, but is unlikely to do what its author meant."""
        self.add(code, "warning", subject, message)

    def error_if_used(self, code: Code, in_use: bool, subject: SourceItem, message: str) -> None:
        """Record a mistake that does no harm in a tree that the main tree never calls."""
        if in_use:
            self.error(code, subject, message)
        else:
            self.warn(code, subject, f"{message} (in a tree that the main tree never calls)")

    def caught(self, error: TreeError) -> None:
        """Record an error that was raised."""
        code = error.code if isinstance(error, LoadError) else Code.CANNOT_START
        self._found[Problem(error.file, error.line, "error", error.message, code.text)] = None

    def hint(self, word: str, choices: Collection[str], cutoff: float = 0.6) -> str:
        """Suggest a spelling, until a file with a flood of mistakes has made that too slow."""
        self._comparisons_left -= len(choices)
        return did_you_mean(word, choices, cutoff) if self._comparisons_left > 0 else ""

    def problems(self) -> list[Problem]:
        """Return everything found, file by file and line by line."""
        files = dict.fromkeys(problem.file for problem in self._found)
        order = {file: place for place, file in enumerate(files)}
        return sorted(self._found, key=lambda problem: (order[problem.file], problem.line))

    @contextmanager
    def raising(self, in_full: bool = False) -> Iterator[None]:
        """End a block by raising the errors reported or raised in it: all, or else the first."""
        try:
            yield
        except TreeError as error:
            self.caught(error)
        errors = [problem for problem in self.problems() if problem.severity == "error"]
        if errors and in_full:
            raise Rejected(self.problems())
        if errors:
            first, more = errors[0], len(errors) - 1
            message = first.message.removeprefix(f"{first.node}: ")
            if more:
                message += f" (and {more} more error{'s' * (more > 1)}: see `bt_py check`)"
            raise TreeError(message, first.file, first.line, first.node)
