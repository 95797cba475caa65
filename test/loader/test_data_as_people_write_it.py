"""Data files with everyday mistakes, numbers in text, and paths in a palette."""

from xml.etree import ElementTree

import pytest

from bt_py import TreeError
from bt_py.cli import main
from bt_py.ros.config.data import Content
from bt_py.testing import load
from support.loading import document


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '{"a": 1,\n}', "no comma after the last item"),
        ("a.json", "// the site\n{}", "a.json:1: .*JSON has no comments"),
        ("a.json", "\n", "the file is empty"),
        ("a.yaml", "a: 1\nb:\xa02\nc: 3\n", "a.yaml:2: .*no-break space"),
        ("a.yaml", "a: 1\nb: [1,\n", "a.yaml:2: .*a bracket is still open"),
    ],
)
def test_a_mistake_is_named(name, text, message):
    with pytest.raises(TreeError, match=message):
        Content(name, text.encode())


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (4500000.5, "4500000.5"),
        (131072.125, "131072.125"),
        (0.10000000149011612, "0.1"),
        (47.397743225097656, "47.397743"),
        (0.1 + 0.2, "0.3"),
    ],
)
def test_a_number_in_text_loses_its_noise_and_nothing_else(value, text):
    say = '<RosPublish topic_name="say" type="std_msgs/msg/String" msg.data="at {x}"/>'
    tree = load(document(say), blackboard={"x": value})
    tree.tick()
    assert tree.published("say") == [{"data": f"at {text}"}]


def test_the_ports_of_a_subtree_are_keys_and_not_paths_or_data(tmp_path, capsys):
    visit = (
        '<Sequence><RosService service_name="/t/{id}/go" type="a/srv/B" request.x="{leg.x}"'
        ' request.y="{site.route[i].y}"/><Unknown speed="{limits.top}"/></Sequence>'
    )
    (tmp_path / "tree.xml").write_text(document('<SubTree ID="Visit"/>', Visit=visit))
    (tmp_path / "site.yaml").write_text("route: []")
    params = tmp_path / "params.yaml"
    params.write_text(f"bt_executor:\n  ros__parameters:\n    data.site: {tmp_path}/site.yaml")
    assert main(["palette", str(tmp_path / "tree.xml"), "--params", str(params)]) == 0
    ports = ElementTree.fromstring(capsys.readouterr().out).find(".//SubTree[@ID='Visit']")
    assert {each.get("name") for each in ports} == {"id", "leg", "i", "limits"}
