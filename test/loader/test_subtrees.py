"""Subtrees, includes and the choice of the main tree."""

import pytest

from bt_py import ManualClock, Status, TreeError
from support.loading import document, factory, messages, run


def library(name, body="<AlwaysSuccess/>", *includes):
    lines = "".join(f"<include {each}/>" for each in includes)
    return f'<root BTCPP_format="4">{lines}<BehaviorTree ID="{name}">{body}</BehaviorTree></root>'


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / next(iter(files))


class TestTreesThatBehaviorTreeCppWronglyRefuses:
    def test_an_explicit_condition_directly_under_a_reactive_sequence(self):
        body = '<ReactiveSequence><Condition ID="Above" value="1"/><Drive/></ReactiveSequence>'
        assert run(document(body))[0] is Status.RUNNING

    def test_a_number_passed_to_a_switch(self):
        switch = """<Switch2 variable="{k}" case_1="2" case_2="3">
            <AlwaysFailure/><AlwaysSuccess/><AlwaysFailure/></Switch2>"""
        assert run(document('<SubTree ID="A" k="3"/>', A=switch))[0] is Status.SUCCESS

    def test_a_number_passed_to_a_sleep(self):
        clock = ManualClock()
        xml = document('<SubTree ID="A" k="3"/>', A='<Sleep msec="{k}"/>')
        tree = factory().from_text(xml, clock=clock)
        assert tree.tick() is Status.RUNNING
        clock.advance(0.004)
        assert tree.tick() is Status.SUCCESS

    def test_creating_a_root_key_through_an_alias(self):
        xml = document('<SubTree ID="A" p="{@x}"/>', A='<Script code="p := 1"/>')
        assert run(xml) == (Status.SUCCESS, {"x": 1})


def test_a_call_is_named_for_its_tree_and_keeps_the_callers_blackboard():
    main = '<Sequence><SubTree ID="A"/><SubTree ID="A" name="again"/></Sequence>'
    tree = factory().from_text(document(main, A="<AlwaysSuccess/>"))
    first, second = tree.root.children
    assert (tree.name, first.name, second.name) == ("Main", "A", "again")
    assert first.blackboard is tree.blackboard
    assert first.child.blackboard is not second.child.blackboard


@pytest.mark.parametrize(
    ("text", "value"), [("3", 3), ("2.5", 2.5), ("1;2", "1;2"), ("0x1", "0x1")]
)
def test_a_constant_is_a_number_if_it_reads_as_one(text, value):
    xml = document(f'<SubTree ID="A" k="{text}"/>', A='<Copy source="{k}" target="{@out}"/>')
    assert repr(run(xml)[1]["out"]) == repr(value)


def test_a_declaration_supplies_defaults_and_names_what_is_missing():
    model = """<TreeNodesModel><SubTree ID="A">
        <input_port name="k" default="7"/><input_port name="other"/></SubTree></TreeNodesModel>"""
    xml = document('<SubTree ID="A"/>', extra=model, A='<Script code="@out := k"/>')
    assert run(xml)[1] == {"out": 7}
    assert "'other' has no default" in messages(xml, "warning")[0]


def test_includes_are_relative_to_their_own_file_and_read_once(tmp_path):
    path = write(
        tmp_path,
        {
            "main.xml": library(
                "Main", '<SubTree ID="A"/>', 'path="lib/a.xml"', 'path="lib/b.xml"'
            ),
            "lib/a.xml": library("A", '<SubTree ID="B"/>', 'path="./b.xml"'),
            "lib/b.xml": library("B"),
        },
    )
    tree = factory().from_file(path)
    assert tree.tick() is Status.SUCCESS
    assert tree.nodes[-1].spec.file == str(tmp_path / "lib/b.xml")


def test_a_package_is_found_installed_or_else_among_the_sources(tmp_path, monkeypatch):
    path = write(
        tmp_path,
        {
            "src/app/main.xml": library("Main", '<SubTree ID="A"/>', 'ros_pkg="lib" path="a.xml"'),
            "src/lib/package.xml": "",
            "src/lib/a.xml": library("A", "<AlwaysFailure/>"),
            "install/share/lib/a.xml": library("A"),
        },
    )
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    assert factory().from_file(path).tick() is Status.SUCCESS
    monkeypatch.delenv("AMENT_PREFIX_PATH")
    assert factory().from_file(path).tick() is Status.FAILURE


@pytest.mark.parametrize(
    ("include", "message"),
    [
        ('path="main.xml"', "including itself"),
        ('path="gone.xml"', "there is no file"),
        ('path="."', "there is no file"),
        ("", "needs a path"),
        ('ros_pkg="no_such_package" path="a.xml"', "cannot find the package"),
    ],
)
def test_a_bad_include(tmp_path, include, message):
    path = write(tmp_path, {"main.xml": library("Main", "<Drive/>", include)})
    with pytest.raises(TreeError, match=f"main.xml:1: include: .*{message}"):
        factory().from_file(path)


def test_a_project_or_library_is_checked_tree_by_tree_and_run_by_name(tmp_path):
    path = write(
        tmp_path,
        {
            "p.btproj": '<root><include path="a.xml"/><include path="b.xml"/></root>',
            "a.xml": library("A"),
            "b.xml": library("B", "<ForceSuccess><Drive/></ForceSuccess>"),
        },
    )
    assert [problem.file for problem in factory().check_file(path)] == [str(tmp_path / "b.xml")]
    assert factory().from_file(path, main_tree="A").tick() is Status.SUCCESS
    with pytest.raises(TreeError, match="the trees are A, B; name one"):
        factory().from_file(path)


def test_a_call_that_the_main_tree_never_reaches_may_lack_its_tree():
    xml = document("<AlwaysSuccess/>", Spare='<SubTree ID="Elsewhere"/>')
    assert run(xml)[0] is Status.SUCCESS
    assert messages(xml, "warning")
