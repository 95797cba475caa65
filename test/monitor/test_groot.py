"""The Groot2 server, as `btview`, an independent client, sees it."""

import struct
import subprocess
import sys
from xml.etree.ElementTree import fromstring

import pytest

from bt_py.monitor.status_changes import StatusChanges
from support.monitoring import DRIVE, build, eventually, patrol, tick

zmq = pytest.importorskip("zmq")
btview = pytest.importorskip("btview.client")


@pytest.fixture
def served(start):
    tree = patrol()
    monitors = start(tree, groot_port=0)
    client = btview.Groot2Client(port=monitors.groot_port, timeout_ms=20_000)
    eventually(monitors, lambda: ask(monitors, b"T")[0] != b"error")
    yield tree, monitors, client
    client.close()


def ask(monitors, kind, *frames, header=None):
    with zmq.Context() as context, context.socket(zmq.REQ) as socket:
        socket.linger, socket.rcvtimeo = 0, 20_000
        socket.connect(f"tcp://127.0.0.1:{monitors.groot_port}")
        socket.send_multipart([header or b"\x02" + kind + b"1234", *frames])
        return socket.recv_multipart()


def test_btview_reads_the_tree(served):
    tree, _, client = served
    model = client.fetch_tree()
    assert model.name == "Patrol"
    assert [(node.uid, node.name, node.kind.name, len(node.children)) for node in model.walk()] == [
        (node.uid, node.name, node.node_kind.upper(), len(node.children)) for node in tree.nodes
    ]
    assert model.node(DRIVE).ports == {"until": "{outcome}"}


def test_btview_follows_the_statuses(served):
    tree, monitors, client = served

    def shows(letters):
        states = client.poll().statuses
        return "".join(states[node.uid].status.name[0] for node in tree.nodes) == letters

    assert shows("IIIIIIII")
    tick(tree)
    eventually(monitors, lambda: shows("RSRSRRSR"))
    tree.blackboard.feeds["battery"].push(0.1)
    tick(tree)
    eventually(monitors, lambda: shows("IIIIIIII"))
    assert list(ask(monitors, b"S")[1][2::3]) == [13, 13, 11, 12, 11, 11, 12, 11]


def test_btview_reads_the_blackboards(served):
    tree, monitors, client = served
    tick(tree)
    tree.blackboard["odd"] = [float("nan"), "\ud800", 2**70]
    root = {"laps": 1, "outcome": "", "battery": 0.9, "odd": ["nan", "?", str(2**70)]}
    both = {"Patrol": root, "visit": {"room": "lab"}}
    eventually(monitors, lambda: client.fetch_blackboard(["Patrol", "visit", "other"]) == both)
    assert client.fetch_blackboard() == both
    assert ask(monitors, b"B", b"other")[1] == b"\xc0"  # nil


def test_btviews_command_prints_the_tree(served):
    tree, monitors, _ = served
    tick(tree)
    command = [sys.executable, "-m", "btview", "snapshot", "--port", str(monitors.groot_port)]
    printed = subprocess.check_output([*command, "--timeout", "20"], text=True)
    assert all(node.name in printed for node in tree.nodes)


def test_another_tree_has_another_uuid_and_subtrees_have_paths(served):
    _, monitors, client = served
    client.poll()
    first = client.tree_uuid
    monitors.watch(
        build("""<root BTCPP_format="4" main_tree_to_execute="A">
          <BehaviorTree ID="A"><Sequence><SubTree ID="B"/><SubTree ID="B" name="b"/></Sequence>
          </BehaviorTree>
          <BehaviorTree ID="B"><SubTree ID="C"/></BehaviorTree>
          <BehaviorTree ID="C"><Work name="&lt;&quot;é"/></BehaviorTree></root>""")
    )
    eventually(monitors, lambda: client.poll() and client.tree_uuid != first)
    paths = [each.get("_fullpath") for each in fromstring(client.fetch_tree_xml())[:-1]]
    assert paths == ["", "B::2", "B::2/C::3", "b", "b/C::6"]
    model = client.fetch_tree()
    assert [node.uid for node in model.walk()] == list(range(1, 8))
    assert model.node(7).name == '<"é'


@pytest.mark.parametrize("kind", [b"I", b"R", b"U"])
def test_hooks_are_refused(served, kind):
    _, monitors, client = served
    head, message = ask(monitors, kind, b'{"uid": 1, "mode": 0, "position": 0, "enabled": true}')
    assert head == b"error" and b"no breakpoints" in message
    assert ask(monitors, b"D")[1:] == [b"[]"]
    assert len(ask(monitors, b"A")[0]) == 22
    assert client.poll().statuses


def test_a_bad_request_gets_an_error_and_the_next_an_answer(served):
    _, monitors, _ = served
    assert ask(monitors, b"", header=b"hello")[0] == b"error"
    assert ask(monitors, b"?")[0] == ask(monitors, b"r")[0] == b"error"
    assert ask(monitors, b"S")[0][:6] == b"\x02S1234"
    monitors.watch(None)
    eventually(monitors, lambda: ask(monitors, b"T") == [b"error", b"no tree is loaded"])


def test_transitions_are_kept_between_start_and_stop(served):
    tree, monitors, _ = served
    assert int(ask(monitors, b"r", b"start")[1]) > 1e15
    tick(tree)
    drained = eventually(monitors, lambda: ask(monitors, b"t")[1])
    assert list(struct.iter_unpack("<6xHB", drained)) == [
        (1, 1), (2, 2), (3, 1), (4, 2), (5, 1), (6, 1), (7, 2), (8, 1)
    ]  # fmt: skip
    assert len(ask(monitors, b"r", b"stop")) == 1
    assert ask(monitors, b"t")[1] == b""


def test_a_recording_has_each_entry_and_each_return_to_idle():
    tree, changes = build("<Sequence><AlwaysSuccess/><AlwaysFailure/></Sequence>"), StatusChanges()
    found = []
    tree.subscribe(lambda _, transitions: found.append(changes.after(transitions)))
    for _ in range(2):
        tick(tree)
        assert [(node.uid, new.value) for node, _, new in found.pop()] == [
            (1, 1), (2, 2), (3, 3), (2, 0), (3, 0), (1, 3), (1, 0)
        ]  # fmt: skip
