"""Running a `.py` tree file, and finding the trees in it."""

from __future__ import annotations

import os
import sys
from types import ModuleType

from bt_py.loader.codes import Code, LoadError
from bt_py.loader.plugins import allow_imports_beside, error_in_code
from bt_py.loader.python.parts import BehaviorTree

MAIN = "tree"
"""The variable that holds a file's main tree."""


def run_tree_file(path: str) -> tuple[object, list[BehaviorTree]]:
    """Run a file anew. Return its main tree or None, and the trees that its variables hold."""
    try:
        with open(path, "rb") as file:
            source = file.read()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise LoadError(Code.UNREADABLE_FILE, f"cannot read this file: {reason}", path) from None
    real = os.path.realpath(path)
    allow_imports_beside(real)
    module = ModuleType(f"bt_py_tree_{real.encode(errors='replace').hex()}")
    module.__file__, sys.modules[module.__name__] = real, module
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise error_in_code("cannot run the tree file", path, error) from error
    main = vars(module).get(MAIN)
    trees = [each for each in vars(module).values() if isinstance(each, BehaviorTree)]
    if main is None and not trees:
        raise LoadError(
            Code.NO_MAIN_TREE, f"there is no tree in it; write `{MAIN} = bt.Sequence(...)`", path
        )
    return main, trees
