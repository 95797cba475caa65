"""The `bt_py` command, without the start of its process."""

import io
from contextlib import redirect_stderr, redirect_stdout

from benchmarks.common import document
from benchmarks.wide import inputs
from benchmarks.wide.cases import Cases
from bt_py.cli import main

cases = Cases("Command")


def bt_py(measuring, *arguments: str, exit_code: int = 0) -> None:
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(output), measuring:
        code = main(arguments)
    assert code == exit_code, output.getvalue()[-1000:]


def on_a_flat_tree(command: str) -> None:
    @cases.add(f"`{command}`", 200, "nodes")
    def _(size, folder, measuring):
        bt_py(measuring, command, inputs.write_tree(folder, inputs.steps(size)))


for name in ("check", "show", "export", "run", "verify"):
    on_a_flat_tree(name)


@cases.add("`check`, with includes", 30, "files")
def _(size, folder, measuring):
    inputs.write_library(folder, size)
    includes = inputs.repeated('<include path="trees/work#.xml"/>', size)
    main_tree = document(inputs.sequence('<SubTree ID="Work#"/>', size), includes)
    (folder / "main.xml").write_text(main_tree)
    bt_py(measuring, "check", str(folder / "main.xml"))


@cases.add("`check`, with mistakes", 20, "mistakes")
def _(size, folder, measuring):
    tree = inputs.write_tree(folder, inputs.sequence('<Slep name="n#"/>', size))
    bt_py(measuring, "check", tree, exit_code=1)


@cases.add("`check --params`, with feeds", 20, "feeds")
def _(size, folder, measuring):
    tree = inputs.write_tree(folder, inputs.guarded_goals(size))
    params = inputs.write_params(folder, topics=inputs.feeds(size))
    bt_py(measuring, "check", tree, "--params", params)


@cases.add("`check --params`, with missions", 10, "missions")
def _(size, folder, measuring):
    folders = [inputs.write_library(folder, size)]
    params = inputs.write_params(folder, tree_folders=folders, missions=inputs.missions(size))
    bt_py(measuring, "check", "--params", params)


@cases.add("`check --params`, with a large file", 300, "parameters")
def _(size, folder, measuring):
    values = {f"key{n}": [1.0, 2.0] for n in range(size // 2)}
    plugins_own = {f"gain{n}": 0.5 for n in range(size // 2)}
    params = inputs.write_params(folder, blackboard=values, arm=plugins_own)
    bt_py(measuring, "check", inputs.write_tree(folder, "<AlwaysSuccess/>"), "--params", params)


@cases.add("`verify`, with a rule for each goal", 10, "rules")
def _(size, folder, measuring):
    tree = inputs.write_tree(folder, inputs.guarded_goals(size))
    params = inputs.write_params(folder, topics=inputs.feeds(size), rules=inputs.rules(size))
    bt_py(measuring, "verify", tree, "--params", params)


@cases.add("`verify`, with missions", 10, "missions")
def _(size, folder, measuring):
    params = inputs.write_params(
        folder,
        tree_folders=[inputs.write_library(folder, size)],
        missions=inputs.missions(size),
        rules={"in_order": {"node": "do1", "only_after": "do0"}},
    )
    bt_py(measuring, "verify", "--params", params)


@cases.add("`palette` of a folder", 30, "trees")
def _(size, folder, measuring):
    bt_py(measuring, "palette", inputs.write_library(folder, size))


@cases.add("`schema`", 50, "node types")
def _(size, folder, measuring):
    models = inputs.repeated('<Action ID="Do#"><input_port name="speed"/></Action>', size)
    (folder / "models.xml").write_text(f"<root><TreeNodesModel>{models}</TreeNodesModel></root>")
    bt_py(measuring, "schema", "--models", str(folder / "models.xml"))


@cases.add("`log`", 500, "ticks")
def _(size, folder, measuring):
    bt_py(measuring, "log", inputs.write_recording(folder, nodes=20, ticks=size))


@cases.add("`check --params`, with a data file", 50, "stations")
def _(size, folder, measuring):
    visit = inputs.job(ports='goal.order="{stations.s#.yaw}"')
    tree = inputs.write_tree(folder, inputs.sequence(visit, size))
    params = inputs.write_params(folder, data={"stations": inputs.write_stations(folder, size)})
    bt_py(measuring, "check", tree, "--params", params)


@cases.add("`port`", 60, "nodes")
def _(size, folder, measuring):
    bt_py(measuring, "port", inputs.write_tree(folder, inputs.unknown_steps(size)))


@cases.add("`verify --allow-unknown`", 60, "nodes")
def _(size, folder, measuring):
    tree = inputs.write_tree(folder, inputs.unknown_steps(size))
    params = inputs.write_params(folder, rules={"order": {"node": "Do5", "only_after": "Do4"}})
    bt_py(measuring, "verify", tree, "--params", params, "--allow-unknown")
