"""The trees of other projects, whose nodes are written in C++."""

import re

import pytest

from bt_py_pytest import session
from support.shared import SHARED

COMMUNITY = SHARED / "corpus/community"


def good_trees():
    """Return a test case for each file that is XML, with the IDs of the trees in it."""
    if not COMMUNITY.exists():
        return [pytest.param(None, None, marks=pytest.mark.skip(reason="no ../shared/corpus"))]
    files = [file for file in sorted(COMMUNITY.rglob("*.xml")) if file.parent.name != "at-e43c429"]
    return [
        pytest.param(
            file,
            re.findall(
                r'<BehaviorTree\s[^>]*?ID\s*=\s*"([^"]+)"', file.read_text(encoding="utf-8")
            ),
            id=f"{file.parent.name}/{file.stem}",
        )
        for file in files
    ]


@pytest.fixture(autouse=True)
def no_coverage_report(monkeypatch):
    """Keep other projects' nodes out of the list of those that no test has reached."""
    monkeypatch.setattr(session, "reached", {})
