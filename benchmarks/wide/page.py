"""The viewer's page. The time is that of all Chromium's processes, and of the page's server."""

import shutil
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.wide import inputs
from benchmarks.wide.cases import Cases
from benchmarks.wide.timing import report
from bt_py.loader import outline_file
from bt_py.monitor.description import describe_outline
from bt_py.monitor.viewing.server import Viewer
from bt_py.monitor.viewing.sources import Drawing, Folder, OneRecording

cases = Cases("Page")
page: Page
_DRAWN = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


@contextmanager
def opened(source, selector: str):
    """Serve a source, and show it until the block ends."""
    with closing(Viewer(source, "127.0.0.1", 0)) as viewer:
        page.goto(viewer.url)
        page.wait_for_selector(selector)
        page.evaluate(_DRAWN)
        yield
        page.goto(f"{viewer.url}icon.svg")  # which keeps the page's process for the next case


def drawing(folder: Path, nodes: int) -> Drawing:
    file = inputs.write_tree(folder, inputs.steps(nodes))
    return Drawing(file, lambda: describe_outline(outline_file(file), []))


def recording(folder: Path, nodes: int, ticks: int) -> Path:
    return Path(inputs.write_recording(folder, nodes, ticks))


def open_run(path: Path, measuring) -> None:
    with measuring, closing(OneRecording(path)) as source, opened(source, "#failures .row"):
        pass


@cases.add("Open a tree file", 500, "nodes")
def _(size, folder, measuring):
    source = drawing(folder, size)
    with measuring, opened(source, ".node"):
        pass


@cases.add("Unfold it all, pan ten times, and search", 500, "nodes")
def _(size, folder, measuring):
    with opened(drawing(folder, size), ".node"), measuring:
        page.click("#expand")
        page.mouse.move(400, 150)
        page.mouse.down()
        for step in range(10):
            page.mouse.move(400, 200 + 50 * step)
            page.evaluate(_DRAWN)
        page.mouse.up()
        page.fill("#search", "step1")
        page.evaluate(_DRAWN)


@cases.add("Open a recording of a large tree", 500, "nodes")
def _(size, folder, measuring):
    open_run(recording(folder, size, ticks=20), measuring)


@cases.add("Open a long recording", 1000, "ticks")
def _(size, folder, measuring):
    open_run(recording(folder, 20, ticks=size), measuring)


@cases.add("List a folder", 100, "runs")
def _(size, folder, measuring):
    path = recording(folder, 20, ticks=20)
    for n in range(size - 1):
        shutil.copy(path, path.with_name(f"copy{n}.btrec"))
    with measuring, closing(Folder(path.parent)) as source, opened(source, "#runs a"):
        pass


if __name__ == "__main__":
    if not (chromium := shutil.which("chromium")):
        print("\nThere is no chromium, so the page is not timed.")
        sys.exit()
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1500, "height": 900})
        session = browser.new_browser_cdp_session()

        def cpu_time() -> float:
            processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
            return time.process_time() + sum(each["cpuTime"] for each in processes)

        report("The page at two sizes, in CPU time", cases, cpu_time)
