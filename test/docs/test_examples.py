"""Every Python example in the README and the docs runs. examples.py has the convention."""

import shutil
import subprocess
import sys

import pytest

from bt_py.testing import RUNNING, SUCCESS, load
from docs import examples
from docs.examples import ROOT, blocks

PAGES = [
    page
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")])
    if any(block.language == "python" for block in blocks(page))
]


def run(page, folder):
    command = [sys.executable, examples.__file__, page]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "config", tmp_path / "config")
    result = run(page, tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(
    ("code", "sign"),
    [
        ("assert open('a.xml').read() == ''", 'page.md", line 10'),
        ("def test_it():\n    assert False", 'page.md", line 11'),
        ("# nodes.py\n1 / 0", "ZeroDivisionError"),
        ("# test_it.py\ndef test_it():\n    assert False", "1 failed"),
    ],
)
def test_a_broken_example_fails(code, sign, tmp_path):
    before = "```xml\n<!-- a.xml -->\n<a/>\n```\n```python\n# Needs ROS\nimport absent\n```\n"
    (tmp_path / "page.md").write_text(f"{before}```python\n{code}\n```\n")
    result = run("page.md", tmp_path)
    assert result.returncode and sign in result.stdout + result.stderr


def test_the_tutorials_greenhouse_job_stops_for_a_person_and_goes_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for block in blocks(ROOT / "docs/tutorial.md"):
        if block.file_name in ("beds.yaml", "water.yaml", "water.xml"):
            examples.save(block)
    tree = load(params="water.yaml")
    tree.script("drive", SUCCESS)
    tree.script("prime", SUCCESS)
    for is_near in (False, True):
        tree.feed("person", is_near)
        assert tree.run(seconds=1) is RUNNING and tree.running("spray") is not is_near
    tree.feed("person", False)
    tree.script("spray", SUCCESS)
    assert tree.run() is SUCCESS and tree.blackboard["watered"] == 2 and not tree.warnings
    assert tree.sent("drive") == [{"goal.place": 3}, {"goal.place": 5}]
    assert [each.data for each in tree.published("news")] == ["basil is watered", "mint is watered"]
