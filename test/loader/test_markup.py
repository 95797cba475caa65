"""Files as people and editors really write them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bt_py import Status, TreeError
from bt_py.loader import outline_file
from support.loading import document, factory, run

CLEAN = """<?xml version="1.0" encoding="UTF-8"?>
<root BTCPP_format="4">
  <!-- remark -->
  <BehaviorTree ID="Main">
    <Sequence name="走る">
      <ScriptCondition code="1 &lt; 2 &amp;&amp; true"/>
      <Above value="1" limit="0"/>
    </Sequence>
  </BehaviorTree>
</root>
"""
VARIANTS = {
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank lines first": "\n\n  " + CLEAN,
    "comment first": "<!-- licence -->\n" + CLEAN,
    "raw operators": CLEAN.replace("&lt;", "<").replace("&amp;", "&"),
    "dashes in a comment": CLEAN.replace("remark", "--- it's <a> & \"b -- ---"),
    "single quotes": CLEAN.replace('"', "'"),
    "no space between attributes": CLEAN.replace('" limit', '"limit'),
    "spaces around equals": CLEAN.replace("=", " = "),
    "no format": CLEAN.replace(' BTCPP_format="4"', ""),
    "doctype": CLEAN.replace("<root", '<!DOCTYPE root SYSTEM "tree.dtd">\n<root'),
    "schema": CLEAN.replace("<root", '<root xmlns:xsi="x" xsi:noNamespaceSchemaLocation="a.xsd"'),
    "explicit kind": CLEAN.replace("<Above", '<Condition ID="Above"'),
    "closing tags": CLEAN.replace('limit="0"/>', 'limit="0">\n</Above>'),
}


def shape(spec):
    return spec.id, spec.as_attributes(), [shape(child) for child in spec.children]


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_same_tree(variant, tmp_path):
    path = tmp_path / "tree.xml"
    path.write_bytes(VARIANTS[variant].encode())
    expected = shape(outline_file(CLEAN).root)
    assert shape(outline_file(path).root) == expected
    assert shape(outline_file(VARIANTS[variant]).root) == expected
    assert factory().from_file(path).tick() is Status.SUCCESS


def test_bytes_of_another_encoding_matter_only_outside_comments(tmp_path):
    path = tmp_path / "tree.xml"
    path.write_bytes(document("<!-- café --><AlwaysSuccess/>").encode("latin-1"))
    assert factory().from_file(path).tick() is Status.SUCCESS
    path.write_bytes(document('\n<AlwaysSuccess name="café"/>').encode("latin-1"))
    with pytest.raises(TreeError, match=r"tree.xml:2: .*save the file as UTF-8"):
        factory().from_file(path)
    path.write_bytes(CLEAN.encode("utf-16"))
    with pytest.raises(TreeError, match="save the file as UTF-8"):
        factory().from_file(path)


def test_lines_are_right_after_comments_and_values_that_span_several():
    xml = document('<Sequence><!--\n\n--><Script\ncode="a := 1;\nb := a < 2"/>\n<Nope/></Sequence>')
    assert [problem.line for problem in factory().check_text(xml)] == [6]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.text("<>&'=/!-?[] \t\nab;é", max_size=12).filter(lambda text: text != "="))
def test_a_raw_value_arrives_unchanged(text):
    assert outline_file(document(f'<A v="{text}"/>')).root.as_attributes() == {"v": text}


def test_a_slip_of_the_finger_between_elements_is_only_a_warning():
    xml = document("<Sequence>s\n<AlwaysSuccess/></Sequence>")
    assert factory().from_text(xml).tick() is Status.SUCCESS
    [problem] = factory().check_text(xml)
    assert problem.severity == "warning" and "stray text 's'" in problem.message


def test_an_unknown_entity_stays_text():
    assert run(document('<Copy source="&nbsp;&#65;" target="{t}"/>'))[1] == {"t": "&nbsp;A"}


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        ("", "there is no XML here"),
        ("<root>\n<BehaviorTree>\n</root>", r":3: .*expected </BehaviorTree>.* line 2"),
        ("<root><BehaviorTree>", "expected </BehaviorTree>"),
        ("<root><!-- open </root>", "bad XML"),
        (document("<Sleep msec=5/>"), "bad XML.*near.*msec=5"),
        (document('<Sleep msec="5" msec="6"/>'), "duplicate attribute"),
        (document("<Drive/>") + "<root/>", "junk after"),
        ("<launch/>", "must be <root>"),
        (document("<Sequence>\n// slowly\n<Drive/></Sequence>"), r":2: Sequence: stray text"),
        (document("<Sequence># <Drive/></Sequence>"), "stray text '#'"),
        (document("<Sequence><Drive/>Drive/></Sequence>"), "stray text 'Drive/>'"),
        ('<!DOCTYPE root [<!ENTITY a "aaaa">]><root>&a;</root>', "may not define entities"),
    ],
)
def test_broken_xml_is_refused_with_its_cause(xml, message):
    with pytest.raises(TreeError, match=message):
        factory().from_text(xml)


@pytest.mark.parametrize(
    ("encoding", "name"), [("EUC-KR", "치"), ("ISO-8859-1", "Ã©"), ("Shift_JIS", "充電")]
)
def test_text_in_another_declared_encoding_is_refused_by_name(tmp_path, encoding, name):
    path, head = tmp_path / "tree.xml", f'<?xml version="1.0" encoding="{encoding}"?>\n'
    xml = head + document(f'<AlwaysSuccess name="{name}"/>')
    path.write_bytes(xml.encode(encoding))
    with pytest.raises(TreeError, match=f'tree.xml:2: the file declares encoding="{encoding}"'):
        factory().from_file(path)
    assert factory().from_text(xml).root.name == name
    path.write_bytes((head + document(f"<!-- {name} --><AlwaysSuccess/>")).encode(encoding))
    assert factory().from_file(path).tick() is Status.SUCCESS
