"""Importing a plugin: a Python module, given by its name or as a `.py` file."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import ModuleType

from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError, frames_outside
from bt_py.loader.codes import Code, LoadError
from bt_py.loader.reading.locations import locate

_IMPORTERS = (os.path.dirname(importlib.__file__) + os.sep, "<")


def import_plugin(plugin: str) -> ModuleType:
    """Import a module once. A file can import the modules that lie beside it."""
    if not plugin.endswith(".py") and os.sep not in plugin:
        return importlib.import_module(plugin)
    path = os.path.realpath(locate(plugin))
    if not path.endswith(".py") or not os.path.isfile(path):
        raise TreeError("there is no such Python file")
    allow_imports_beside(path)
    name = os.path.basename(path).removesuffix(".py")
    if not name.isidentifier() or _origin(name) != path:
        name = f"bt_py_plugin_{path.encode(errors='replace').hex()}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        assert spec.loader is not None
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def allow_imports_beside(path: str) -> None:
    """Let a file import the modules in its folder."""
    if (folder := os.path.dirname(path)) not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()


def _origin(name: str) -> str | None:
    """Return the file that `import name` would give."""
    if name in sys.modules:
        origin = getattr(sys.modules[name], "__file__", None)
    else:
        origin = getattr(importlib.util.find_spec(name), "origin", None)
    return origin and os.path.realpath(origin)


def node_classes(module: ModuleType) -> dict[str, type[Node]]:
    """Return the node classes in a module's `__all__`, or else the public ones that it defines."""
    listed = getattr(module, "__all__", None)
    members = vars(module) if listed is None else {name: getattr(module, name) for name in listed}
    return {
        name: cls
        for name, cls in members.items()
        if isinstance(cls, type) and issubclass(cls, Node)
        if listed is not None or (cls.__module__ == module.__name__ and not name.startswith("_"))
    }


@contextmanager
def blaming(cls: type[Node]) -> Iterator[None]:
    """Give an error the place where a class is defined, if its source says."""
    try:
        yield
    except TreeError as error:
        with suppress(OSError, TypeError):
            error.file, error.line = inspect.getfile(cls), inspect.getsourcelines(cls)[1]
        raise


def error_in_code(what_failed: str, module: str, error: BaseException) -> TreeError:
    """Describe a fault in a user's module, at the line of its own code that was running."""
    frames = frames_outside(error, *_IMPORTERS)
    own = [(file, line) for package, file, line in frames if package == frames[0][0]]
    file, line = own[-1] if own else (module, 0)
    in_library = bool(frames) and frames[-1][0] != frames[0][0]
    reason = error.message if isinstance(error, TreeError) else f"{type(error).__name__}: {error}"
    if isinstance(error, TreeError) and error.line:
        file, line = error.file, error.line
    elif isinstance(error, SyntaxError) and error.filename and error.lineno and not in_library:
        file, line, reason = error.filename, error.lineno, f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, ModuleNotFoundError) and not frames:
        reason = "there is no such module; give a module on PYTHONPATH, or the path of a .py file"
    elif isinstance(error, TypeError) and _calls_a_node_class(error):
        reason += "; a node with ports is written bt.node(TheClass, port=...)"
    return LoadError(Code.BAD_PYTHON, f"{what_failed}: {reason}", file, line)


def _calls_a_node_class(error: TypeError) -> bool:
    """Tell whether Python has refused the arguments in a call such as `Dock(station=1)`."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    called = frame.f_globals.get(str(error).partition("(")[0].removesuffix(".__init__"))
    return isinstance(called, type) and issubclass(called, Node)
