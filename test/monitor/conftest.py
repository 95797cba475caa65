import shutil
import threading

import pytest

from bt_py.monitor import Monitors


@pytest.fixture
def start():
    """Make Monitors that watch a tree, and close them afterwards."""
    made = []

    def make(tree, **options):
        made.append(Monitors(**options))
        made[-1].watch(tree)
        return made[-1]

    yield make
    for monitors in made:
        monitors.close()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A page that must raise no error, break no policy and ask no other host for anything."""
    page, problems = browser.new_page(viewport={"width": 1500, "height": 900}), []
    page.on("pageerror", problems.append)
    page.on("console", lambda line: "net::ERR" in line.text or problems.append(line.text))
    page.on("request", lambda asked: "//127.0.0.1:" in asked.url or problems.append(asked.url))
    yield page
    page.close()
    assert not problems


@pytest.fixture
def live(start, page):
    """Open the page on a tree. Inside `with robot:` the test is the tick thread."""
    robot, done, threads = threading.Lock(), threading.Event(), []

    def refresh(monitors):
        while not done.wait(0.05):
            with robot:
                monitors.refresh()

    def open_page(tree, **options):
        monitors = start(tree, viewer_port=0, **options)
        threads.append(threading.Thread(target=refresh, args=(monitors,)))
        threads[-1].start()
        page.goto(monitors.url)
        return monitors, robot

    yield open_page
    done.set()
    for thread in threads:
        thread.join()
