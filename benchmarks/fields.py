"""The executor's CPU with a guard on one field of a large message, beside an ordinary node."""

from benchmarks import rig
from benchmarks.common import table
from benchmarks.executor import feeds, measure, ordinary
from benchmarks.sensors import LARGE

PATH, DIAGNOSTICS = LARGE
WELL = "large == 'all is well'"
READINGS = {
    PATH: [
        ("a feed's field", {"field": "poses.0.pose.position.x"}, "large == 0"),
        ("a script's field, in the last pose", {}, "large.poses.999.pose.position.x == 0"),
    ],
    DIAGNOSTICS: [
        ("a feed's field", {"field": "status.60.message"}, WELL),
        (
            "a selection",
            {"select_in": "status", "select": "name == 'driver 60'", "field": "message"},
            WELL,
        ),
    ],
}

if __name__ == "__main__":
    rows = []
    for load, readings in READINGS.items():
        with rig.python("benchmarks.sensors", "publish", load):
            theirs = ordinary(load)
            for way, options, code in readings:
                topics = {"large": feeds(LARGE[load])["large"] | options}
                cpu, _, _ = measure(f'<ScriptCondition code="{code}"/>', topics=topics)
                rows.append([load, way, cpu, theirs, theirs / cpu])
    header = ["Message", "Read by", "bt_py, % of a core", "Ordinary node, %", "Ratio"]
    table("A guard on one field of a 20 Hz topic", header, rows)
