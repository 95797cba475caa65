"""Fails if files of bt_py import each other in a circle, even for types or inside a function."""

import sys
from graphlib import CycleError, TopologicalSorter

import grimp


def main() -> None:
    graph = grimp.build_graph("bt_py", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        sys.exit(f"an import circle: {' imports '.join(reversed(error.args[1]))}")
    print(f"No import circle among {len(imports)} files.")


if __name__ == "__main__":
    main()
