"""The pages agree with the code and with each other."""

import re
from importlib import import_module

import pytest

from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.config.settings import ExecutorSettings
from docs.examples import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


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
    pages = (ROOT / "docs/executor.md").read_text() + (ROOT / "docs/feeds.md").read_text()
    first_cells = "".join(re.findall(r"^\|[^|]*", pages, re.M))
    names = [*ExecutorSettings.declarations(), *FeedSettings._fields]
    assert [name for name in names if f"`{name}`" not in first_cells] == []


@pytest.mark.parametrize("package", ["bt_py", "bt_py.ros", "bt_py.testing", "bt_py.monitor"])
def test_the_api_page_has_every_public_name(package):
    page = (ROOT / "docs/python-api.md").read_text()
    assert [name for name in import_module(package).__all__ if f"`{name}`" not in page] == []


def test_the_messages_in_troubleshooting_exist():
    source = "".join(path.read_text() for path in ROOT.glob("bt_py/**/*.py"))
    first_cells = re.findall(r"^\|[^|]*", (ROOT / "docs/troubleshooting.md").read_text(), re.M)
    messages = re.findall("`(.*?)`", "".join(first_cells))
    assert messages and [text for text in messages if text not in source] == []
