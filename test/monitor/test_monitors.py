"""Turning monitors on and off, what they read, and whom the web server answers."""

import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import pytest

from bt_py import Blackboard, Feed, ManualClock, TreeError
from bt_py.monitor import Monitors
from bt_py.monitor.watching import sampler
from support.monitoring import DRIVE, build, eventually, get, patrol, request, tick
from support.shared import ROOT


class CountedFeed(Feed):
    reads = 0
    cost = 0.0

    def sample(self):
        self.reads += 1
        until = time.thread_time() + self.cost
        while time.thread_time() < until:
            pass
        return super().sample()


def fed_tree(*keys):
    clock = ManualClock()
    feeds = {key: CountedFeed(key, f"/{key}", 1.0, clock) for key in keys}
    for feed in feeds.values():
        feed.push(1.0)
    return build("<Work/>", clock=clock, blackboard=Blackboard(feeds)), feeds


def test_nothing_is_imported_or_started_while_off():
    code = (
        "import sys, threading; from bt_py.monitor import Monitors;"
        " monitors = Monitors(); monitors.watch(None); monitors.refresh(); monitors.close();"
        " print(threading.active_count(), {'zmq', 'msgpack', 'http.server'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "1 set()\n"


def test_a_tree_is_not_traced_while_off_and_is_left_as_it_was_found(start, tmp_path):
    tree = patrol()
    assert start(tree).url is None and not tree.observers
    monitors = start(tree, record_dir=tmp_path)
    tick(tree)
    monitors.close(30)
    assert not tree.observers and not tree.blackboard.entry("laps").listeners


def test_feeds_are_sampled_only_while_somebody_looks(start):
    tree, feeds = fed_tree("scan")
    monitors = start(tree, viewer_port=0)
    for _ in range(10):
        tick(tree)
        monitors.refresh()
    assert feeds["scan"].reads == 0
    feeds["scan"].push(2.0)
    tree.blackboard["late"] = 1
    state = eventually(monitors, lambda: (s := get(monitors.url, "/state")["state"])["feeds"] and s)
    assert (state["feeds"]["scan"]["value"], state["boards"]["0"]["late"][1]) == (2.0, 1)


def test_a_costly_feed_is_left_unread_and_starves_no_other(start, monkeypatch):
    monkeypatch.setattr(sampler, "PERIOD", 0)
    tree, feeds = fed_tree("cloud", "battery")
    feeds["cloud"].cost = 0.03
    monitors = start(tree, viewer_port=0)

    def values():
        shown = get(monitors.url, "/state")["state"]["feeds"]
        return {key: feed["value"] for key, feed in shown.items()}

    eventually(monitors, lambda: values() == {"cloud": "<too large to show>", "battery": 1.0})
    assert feeds["cloud"].reads == 1


def test_facts_that_raise_are_reported_once(start, tmp_path):
    tree, warnings = patrol(), []
    monitors = start(tree, record_dir=tmp_path, facts=lambda: 1 / 0, warn=warnings.append)
    for _ in range(3):
        tick(tree)
        monitors.refresh()
    assert len(warnings) == 1 and "ZeroDivisionError" in warnings[0]


def test_a_tree_that_already_runs_is_shown_running(start):
    tree = patrol()
    tick(tree)
    monitors = start(tree, viewer_port=0)
    statuses = lambda: get(monitors.url, "/state")["state"]["status"]  # noqa: E731
    eventually(monitors, lambda: statuses()[DRIVE - 1 :] == [1])


@pytest.mark.parametrize("option", ["viewer_port", "groot_port"])
def test_a_port_that_is_taken_or_impossible_is_named(option):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(OSError, match=f"cannot listen on 127.0.0.1:{port}: Address already"):
            Monitors(**{option: port})
    with pytest.raises(TreeError, match="from 0 to 65535, not 70000"):
        Monitors(**{option: 70000})


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="cannot record in .*file/runs: Not a directory"):
        Monitors(record_dir=tmp_path / "file/runs")


def test_groot2_without_its_libraries_says_what_to_install(monkeypatch):
    monkeypatch.delitem(sys.modules, "bt_py.monitor.groot", raising=False)
    monkeypatch.setitem(sys.modules, "zmq", None)
    with pytest.raises(TreeError, match="zmq is missing; install python3-zmq"):
        Monitors(groot_port=0)


def test_closing_frees_the_ports(start):
    first = start(patrol(), viewer_port=0, groot_port=0)
    get(first.url, "/tree")
    first.close()
    second = start(None, viewer_port=urlsplit(first.url).port, groot_port=first.groot_port)
    assert second.url == first.url and get(second.url, "/tree")["tree"] is None


@pytest.mark.parametrize(
    ("path", "options", "status"),
    [
        ("/", {}, 200),
        ("/", {"Sec_Fetch_Site": "cross-site"}, 200),
        ("/tree", {"Host": "localhost:9000"}, 200),
        ("/tree", {"Host": "[::1]:9000"}, 200),
        ("/tree", {"Host": "site.example"}, 403),
        ("/tree", {"Host": "127.0.0.1.site.example"}, 403),
        ("/tree", {"Host": "[bad"}, 403),
        ("/tree", {"Sec_Fetch_Site": "cross-site"}, 403),
        ("/state", {"Sec_Fetch_Site": "same-site"}, 403),
        ("/../viewer.py", {}, 404),
        ("/state", {"method": "POST"}, 501),
        ("/state", {"method": "OPTIONS"}, 501),
    ],
)
def test_only_the_page_itself_is_served(start, path, options, status):
    monitors = start(patrol(), viewer_port=0)
    response = request(monitors.url, path, **options)
    assert monitors.url.startswith("http://127.0.0.1:")
    assert response.status == status
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert "Access-Control-Allow-Origin" not in response.headers


def test_a_client_that_never_reads_holds_up_nobody(start):
    tree = build(f"<Sequence>{'<AlwaysSuccess/>' * 1000}<Work/></Sequence>")
    monitors = start(tree, viewer_port=0)
    eventually(monitors, lambda: get(monitors.url, "/tree")["tree"])
    with socket.create_connection(("127.0.0.1", urlsplit(monitors.url).port)) as stalled:
        stalled.sendall(b"GET /tree HTTP/1.1\r\nHost: localhost\r\n\r\n" * 200)
        tick(tree, 10)
        eventually(monitors, lambda: get(monitors.url, "/state")["state"]["tick_time"] == 1.0)
        monitors.close()
