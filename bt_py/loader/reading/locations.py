"""Where tree files are: in a folder, or in a ROS package."""

from __future__ import annotations

import os
from collections.abc import Iterator

from bt_py.loader.codes import Code, LoadError

_PACKAGE = "package://"


def locate(path: str) -> str:
    """Return the ordinary path for one that may start with `~` or `package://NAME/`."""
    if not path.startswith(_PACKAGE):
        return os.path.expanduser(path)
    package, _, rest = path.removeprefix(_PACKAGE).partition("/")
    folder = find_package(package, os.curdir) if package else None
    if folder is None:
        raise LoadError(Code.UNKNOWN_PACKAGE, no_package(package), path)
    return os.path.join(folder, rest.lstrip("/"))


def is_python(path: str) -> bool:
    """Tell whether loading this tree file would run it."""
    return path.lower().endswith(".py")


def find_package(package: str, start: str) -> str | None:
    """Return a ROS package's folder: installed, or else among the sources around `start`."""
    return next(filter(os.path.isdir, _package_folders(package, start)), None)


def no_package(package: str) -> str:
    """Say that a package was not found."""
    return f"cannot find the package '{package}'; source the workspace that has it"


def _package_folders(package: str, start: str) -> Iterator[str]:
    for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        yield os.path.join(prefix, "share", package)
    folder, below = os.path.abspath(start), ""
    while folder != below:
        if os.path.basename(folder) == package:
            yield folder
        if os.path.isfile(os.path.join(folder, package, "package.xml")):
            yield os.path.join(folder, package)
        folder, below = os.path.dirname(folder), folder


def xml_files(folder: str) -> Iterator[str]:
    """Yield the `.xml` files in a folder and below it, in order, without the hidden ones."""

    def refuse(error: OSError) -> None:
        raise LoadError(
            Code.UNREADABLE_FILE, f"cannot read this folder: {error.strerror}", error.filename
        )

    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(files):
            if name.lower().endswith(".xml") and not name.startswith("."):
                yield os.path.join(parent, name)
