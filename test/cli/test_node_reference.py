"""The node reference follows the code."""

import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_page_is_current(capsys):
    runpy.run_path(str(ROOT / "scripts/node_reference.py"), run_name="__main__")
    assert capsys.readouterr().out == (ROOT / "docs/nodes.md").read_text(encoding="utf-8"), (
        "run: scripts/dev-env python scripts/node_reference.py > docs/nodes.md"
    )
