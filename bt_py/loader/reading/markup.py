"""XML text to elements with line numbers, as tolerantly as BehaviorTree.CPP's tinyxml2.

Real trees have raw `&&` and `<` in attributes, `--` in comments and the like. One pass rewrites
those as standard XML, on the same lines, and the standard parser does the rest.
"""

from __future__ import annotations

import re
from xml.parsers import expat

from bt_py.core.errors import TreeError
from bt_py.loader.codes import Code, LoadError
from bt_py.loader.limits import MAX_CHARACTERS, MAX_DEPTH, MAX_NODES
from bt_py.loader.problems import Report
from bt_py.loader.reading.elements import Element

_BARE_AMPERSAND = r"&(?!(?:amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});)"
# Once an alternative has begun it cannot fail, which keeps the pass linear on any input.
_MARKUP = re.compile(
    r"(?P<remark><!--.*?(?:-->|\Z)|<\?.*?(?:\?>|\Z))"
    r"|(?P<verbatim><!\[CDATA\[.*?(?:\]\]>|\Z))"
    r"""|<[^<>"'=]*=[^<>"']*(?:(?:"[^"]*"?|'[^']*'?)[^<>"']*)*"""
    rf"|(?P<ampersand>{_BARE_AMPERSAND})",
    re.DOTALL,
)
_PLAIN_TAG = re.compile(r"""<[^"'&]*(?:"[^"<&\n\t]*"(?:[\s/][^"'&]*|\Z))*""")
_VALUE = re.compile(r""""[^"]*"|'[^']*'""")
_AMPERSAND = re.compile(_BARE_AMPERSAND)
_ESCAPES = str.maketrans({"<": "&lt;", "\n": "&#10;", "\t": "&#9;"})
_DECLARED_ENCODING = re.compile(r"""<\?xml\s[^<>]{0,200}?encoding\s*=\s*["']([^"'<>]+)["']""")
_LIKE_MARKUP = re.compile(r"[/#<>=]|--")
"""Stray text with this may be a node that has lost its `<`, or a try at turning a node off."""
_NOT_ASCII = re.compile("[^\1-\x7f]")
_NOT_UTF8 = re.compile("[\0\ud800-\udfff]")


def read_file(path: str) -> str:
    """Read a file, stopping just past the size limit. Bad bytes matter only outside comments."""
    try:
        with open(path, encoding="utf-8", errors="surrogateescape") as file:
            return file.read(MAX_CHARACTERS + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise LoadError(Code.UNREADABLE_FILE, f"cannot read this file: {reason}", path) from None


def _escape_value(match: re.Match[str]) -> str:
    value = match[0]
    return _AMPERSAND.sub("&amp;", value).translate(_ESCAPES) + " " + "\n" * value.count("\n")


def _standardise(match: re.Match[str]) -> str:
    text, kind = match[0], match.lastgroup
    if kind is None:
        return text if _PLAIN_TAG.fullmatch(text) else _VALUE.sub(_escape_value, text)
    if kind == "remark":
        lines = "\n" * text.count("\n")
        return f"<!--{lines}-->" if text.endswith(("-->", "?>")) else text
    return "&amp;" if kind == "ampersand" else text


class Parser:
    """Parses the files of one load, which share the limits on size."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._characters = 0
        self._elements = 0

    def parse_file(self, file: str) -> Element:
        """Read a file, and return its top element."""
        text = read_file(file)
        declared = _DECLARED_ENCODING.search(text, 0, 10_000)
        return self.parse(text, file, declared[1] if declared else "UTF-8")

    def parse(self, text: str, file: str, encoding: str = "UTF-8") -> Element:
        """Return the top element. `encoding` is what the text's file declares."""
        self._characters += len(text)
        if self._characters > MAX_CHARACTERS:
            raise LoadError(
                Code.TOO_LARGE, f"too large: the limit is {MAX_CHARACTERS:,} characters", file
            )
        text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        text = _MARKUP.sub(_standardise, text)
        # Text in another encoding can pass for UTF-8 by chance, so only its ASCII is certain.
        is_utf8 = encoding.strip().upper() in ("UTF-8", "UTF8")
        if bad := (_NOT_UTF8 if is_utf8 else _NOT_ASCII).search(text):
            problem = "this is not UTF-8 text; save the file as UTF-8"
            if not is_utf8:
                problem = (
                    f'the file declares encoding="{encoding}", which bt_py does not read;'
                    ' save the file as UTF-8, and declare encoding="UTF-8"'
                )
            raise LoadError(Code.BAD_ENCODING, problem, file, text.count("\n", 0, bad.start()) + 1)
        return self._read_elements(text, file)

    def _read_elements(self, text: str, file: str) -> Element:
        parser = expat.ParserCreate()
        top: list[Element] = []
        opened: list[Element] = []
        siblings = [top]
        model_text: dict[int, list[str]] = {}  # by the depth of its open element

        def refusal(code: Code, message: str) -> TreeError:
            return LoadError(code, message, file, parser.CurrentLineNumber)

        def start(tag: str, attributes: dict[str, str]) -> None:
            self._elements += 1
            if self._elements > MAX_NODES:
                raise refusal(Code.TOO_LARGE, f"too large: the limit is {MAX_NODES:,} elements")
            if len(opened) >= MAX_DEPTH + 2:
                raise refusal(Code.TOO_LARGE, f"too deep: nodes may nest {MAX_DEPTH} levels")
            children: list[Element] = []
            element = Element(tag, attributes, children, file, parser.CurrentLineNumber)
            siblings[-1].append(element)
            siblings.append(children)
            opened.append(element)

        def end(_: str) -> None:
            words = "".join(model_text.pop(len(opened), ())).split()
            siblings.pop()
            element = opened.pop()
            if words:  # a port's description may be its text, or an attribute
                described = {"description": " ".join(words), **element.attributes}
                siblings[-1][-1] = element._replace(attributes=described)

        def characters(data: str) -> None:
            if len(opened) > 1 and opened[1].tag == "TreeNodesModel":
                model_text.setdefault(len(opened), []).append(data)
            elif not data.isspace():
                self._report.add(
                    Code.BAD_XML,
                    "error" if _LIKE_MARKUP.search(data) else "warning",
                    opened[-1]._replace(line=parser.CurrentLineNumber),
                    f"stray text {data.strip()[:40]!r}; a comment is written <!-- like this -->",
                )

        def doctype(_name: str, _system: object, _public: object, has_definitions: int) -> None:
            if has_definitions:
                raise refusal(Code.BAD_XML, "a DOCTYPE may not define entities or anything else")

        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = characters, doctype
        try:
            parser.Parse(text, True)
        except expat.ExpatError as error:
            raise LoadError(
                Code.BAD_XML, _explain(error, text, opened), file, error.lineno
            ) from None
        finally:  # the handlers and the parser refer to each other
            parser.StartElementHandler = parser.CharacterDataHandler = None
            parser.StartDoctypeDeclHandler = None
        return top[0]


def _explain(error: expat.ExpatError, text: str, opened: list[Element]) -> str:
    reason = expat.ErrorString(error.code)
    if opened and reason in (
        expat.errors.XML_ERROR_TAG_MISMATCH,
        expat.errors.XML_ERROR_NO_ELEMENTS,
    ):
        return f"bad XML: expected </{opened[-1].tag}>, to close the one on line {opened[-1].line}"
    if not text.strip():
        return "there is no XML here; a tree file has a <root> with a <BehaviorTree> in it"
    line = text.split("\n", error.lineno)[error.lineno - 1]
    near = line[max(error.offset - 30, 0) : error.offset + 20].strip()
    return f"bad XML: {reason}" + (f", near {near!r}" if near else "")
