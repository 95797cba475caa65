"""`bt_py run`."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from bt_py.cli import main
from support.loading import document

PLUGIN = """from bt_py import GeneratorAction, ThreadedAction

class Work(GeneratorAction):
    def run(self):
        try:
            print("started", flush=True)
            while True:
                yield
        finally:
            print("stopped")

class Quick(ThreadedAction):
    def run(self):
        pass
"""


@pytest.fixture
def arguments(tmp_path):
    def write(body, *options):
        (tmp_path / "tree.xml").write_text(document(body))
        return ["run", str(tmp_path / "tree.xml"), *options]

    return write


@pytest.fixture
def start(tmp_path, arguments):
    (tmp_path / "nodes.py").write_text(PLUGIN)

    def call(body):
        options = ["--plugin", str(tmp_path / "nodes.py"), "--tick-rate", "0.001"]
        command = [sys.executable, "-m", "bt_py.cli", *arguments(body, *options)]
        root = Path(__file__).parents[2]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=root)

    return call


@pytest.mark.parametrize(
    ("body", "code", "said"),
    [
        ('<Sleep msec="1"/>', 0, "SUCCESS"),
        ("<ScriptCondition code=\"n == 2 && on && word == 'a=b'\"/>", 0, "SUCCESS"),
        ('<LoopInt queue="{items}"><AlwaysSuccess/></LoopInt>', 0, "SUCCESS"),
        ('<ScriptCondition name="big" code="n > 2"/>', 1, "FAILURE: big: 'n > 2' is false"),
        ('<AlwaysSuccess _skipIf="on"/>', 1, "SKIPPED"),
        ('<Script code="n := word * 2"/>', 2, "tree.xml:1: error: Script: "),
        ("<Repeat><AlwaysSuccess/></Repeat>", 2, "'num_cycles' is required"),
        ("<RosAction/>", 2, "ROS nodes run in bt_executor"),
    ],
)
def test_outcomes(arguments, capsys, body, code, said):
    values = [f"--set={each}" for each in ("n:=2", "on=True", "word=a=b", "items=json:[1, 2]")]
    assert main(arguments(body, "--tick-rate", "1000", *values)) == code
    assert said in "".join(capsys.readouterr())


@pytest.mark.parametrize(
    "option", ["--tick-rate=0", "--tick-rate=nan", "--set=x", "--set=x=json:["]
)
def test_a_bad_option_is_refused(arguments, option):
    with pytest.raises(SystemExit, match="2"):
        main(arguments("<AlwaysSuccess/>", option))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_halts_the_tree_without_waiting_for_the_period(start, number):
    with start("<Work/>") as process:
        assert process.stdout.readline() == "started\n"
        process.send_signal(number)
        assert process.stdout.read() == f"stopped\nhalted by {number.name}\n"
        assert process.wait() == 128 + number


def test_a_finished_thread_wakes_the_tree(start):
    with start("<Quick/>") as process:
        assert process.communicate()[0] == "SUCCESS\n"
