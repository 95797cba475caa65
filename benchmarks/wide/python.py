"""The library, as a program calls it."""

from benchmarks.common import document
from benchmarks.wide import inputs
from benchmarks.wide.cases import Cases
from bt_py import Factory, Status
from bt_py import build as bt

cases = Cases("Python")


def run(xml: str, **values: object) -> None:
    tree = Factory().from_text(xml, strict=True)
    tree.blackboard.update(values)
    while (status := tree.tick()) is Status.RUNNING:
        pass
    assert status is Status.SUCCESS


@cases.add("Load and run a flat tree", 200, "nodes")
def _(size, folder, measuring):
    with measuring:
        run(document(inputs.steps(size)))


@cases.add("A deep tree", 14, "levels")
def _(size, folder, measuring):
    with measuring:
        run(document(f"<Sequence>{inputs.steps(10)}" * size + "</Sequence>" * size))


@cases.add("Subtrees", 30, "calls")
def _(size, folder, measuring):
    trees = inputs.repeated(f'<BehaviorTree ID="T#">{inputs.steps(10)}</BehaviorTree>', size)
    with measuring:
        run(document(inputs.sequence('<SubTree ID="T#" n0="{out#}"/>', size), trees))


@cases.add("A loop over a list", 1000, "items")
def _(size, folder, measuring):
    loop = '<LoopInt queue="{items}" value="{item}"><Script code="sum += item"/></LoopInt>'
    with measuring:
        run(document(loop), items=list(range(size)), sum=0)


@cases.add("A long script", 20, "statements")
def _(size, folder, measuring):
    code = inputs.repeated("n# := max(#, 3) * 2; ", size)
    with measuring:
        run(document(f'<Script code="{code}"/>'))


@cases.add("Build a tree of functions", 100, "functions")
def _(size, folder, measuring):
    with measuring:
        parts = [bt.condition(lambda limit: limit >= 0, limit=n) for n in range(size)]
        assert Factory().from_python(bt.Sequence(*parts)).tick() is Status.SUCCESS


@cases.add("Build a tree, and export it", 200, "nodes")
def _(size, folder, measuring):
    with measuring:
        parts = [bt.Timeout(bt.Script(code=f"n{n} := 1"), msec=n) for n in range(size // 2)]
        assert bt.to_xml(bt.Sequence(*parts)).count("<Timeout") == len(parts)


@cases.add("Snapshot and restore", 200, "nodes")
def _(size, folder, measuring):
    tree = Factory().from_text(document(inputs.steps(size)))
    tree.tick()
    with measuring:
        tree.restore(tree.snapshot())


@cases.add("Record a run", 200, "ticks")
def _(size, folder, measuring):
    with measuring:
        inputs.write_recording(folder, nodes=20, ticks=size)
