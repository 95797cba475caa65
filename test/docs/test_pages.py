"""The pages agree with the code and with each other."""

import re

import pytest

from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.config.settings import ExecutorSettings
from docs.examples import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_parameter_reference_is_complete():
    first_cells = "".join(re.findall(r"^\|[^|]*", (ROOT / "docs/executor.md").read_text(), re.M))
    names = [*ExecutorSettings.declarations(), *FeedSettings._fields]
    assert [name for name in names if f"`{name}`" not in first_cells] == []
