"""Runs the Python examples of a Markdown page, top to bottom, in the current folder.

- Every `python` block is run, and a page's blocks share one namespace. A `test_*` function that a
  block defines is called, with no arguments.
- A block of any language whose first line is a comment with only a file name, such as
  `# my_nodes.py` or `<!-- tree.xml -->`, is saved under that name instead. A saved Python file is
  imported, or given to pytest if it is called `test_*.py`.
- A block whose first line is a comment that says "needs ROS" is left out.
"""

import importlib
import re
import subprocess
import sys
import textwrap
import types
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
_FENCED = re.compile(r"^ *```(\w*)[^\n]*\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
_FILE_NAME = re.compile(r"(?:#|<!--) *([\w/-]+\.\w+)(?: *\(needs ROS\))? *(?:-->)?\n", re.I)
_NEEDS_ROS = re.compile(r"(?:#|<!--).*needs ROS", re.I)


class Block(NamedTuple):
    language: str
    text: str
    line: int

    @property
    def file_name(self):
        match = _FILE_NAME.match(self.text)
        return match and match[1]

    @property
    def needs_ros(self):
        return bool(_NEEDS_ROS.match(self.text))


def blocks(page):
    text = Path(page).read_text(encoding="utf-8")
    return [
        Block(match[1], textwrap.dedent(match[2]), text.count("\n", 0, match.start(2)) + 1)
        for match in _FENCED.finditer(text)
    ]


def save(block):
    path = Path(block.file_name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(block.text, encoding="utf-8")
    module = ".".join(path.with_suffix("").parts)
    if path.match("test_*.py"):
        options = ["-pno:bt_py", "-pbt_py_pytest.plugin"]
        subprocess.run([sys.executable, "-B", "-m", "pytest", *options, path], check=True)
    elif path.suffix == ".py":
        sys.modules.pop(module, None)
        importlib.invalidate_caches()
        importlib.import_module(module)


def run(page):
    sys.path[0], sys.dont_write_bytecode = str(Path.cwd()), True
    sys.modules["example"] = module = types.ModuleType("example")
    names = vars(module)
    for block in blocks(page):
        if block.needs_ros:
            continue
        if block.file_name:
            save(block)
        elif block.language == "python":
            exec(compile("\n" * (block.line - 1) + block.text, page, "exec"), names)
            for name in [name for name in names if name.startswith("test_")]:
                names.pop(name)()


if __name__ == "__main__":
    run(sys.argv[1])
