"""Ways to open the viewer's page in Chromium, and to look at it."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from support.shared import ROOT

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)
SAMPLE = ROOT / "test/monitor/version1.btrec"
VIEW = [sys.executable, "-m", "bt_py.cli", "view", "--no-browser"]


@contextmanager
def view(*arguments):
    with subprocess.Popen([*VIEW, *arguments], cwd=ROOT, stdout=subprocess.PIPE, text=True) as cli:
        try:
            yield cli.stdout.readline().split()[0]
        finally:
            cli.terminate()
        assert cli.wait() == -signal.SIGTERM


def node(page, uid):
    return page.locator(f'.node[data-uid="{uid}"]')


def looks(page, uid, look):
    expect(node(page, uid)).to_have_class(re.compile(rf"\b{look}\b"))


def select(page, uid):
    node(page, uid).locator(".name").click()
