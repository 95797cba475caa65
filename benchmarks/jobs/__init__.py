"""Three jobs of real size with their rules, and mistakes to plant in them."""

from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
JOBS = ("inspection", "pharmacy", "greenhouse")


class Mistake(NamedTuple):
    job: str
    name: str
    right: str
    wrong: str
    breaks: set[str]


MISTAKES = [
    Mistake("inspection", "no way back", 'after="swap"', 'after="upload"', {"photo_at_tower"}),
    Mistake("inspection", "a wide limit", "wind &lt; 10", "wind &lt; 15", {"calm"}),
    Mistake(
        "inspection",
        "a skipped step",
        '_skipIf="@folded"',
        "_skipIf=\"@folded || @over == 'tower'\"",
        {"folded_to_land"},
    ),
    Mistake(
        "pharmacy",
        "a kept key that is trusted",
        '<SubTree ID="Lock" name="lock first"/>',
        "",
        {"drives_locked"},
    ),
    Mistake(
        "pharmacy",
        "a clean-up that skips a step",
        '<SubTree ID="Lock" name="lock to give up"/>',
        "",
        {"drives_locked"},
    ),
    Mistake(
        "pharmacy",
        "a test that lets others in",
        "in ['nurse', 'pharmacist']",
        "!= 'visitor'",
        {"staff_only"},
    ),
    Mistake(
        "pharmacy",
        "a wrong count",
        '"loading" num_cycles="{boxes}"',
        '"loading" num_cycles="12"',
        {"never_overloaded"},
    ),
    Mistake(
        "pharmacy",
        "a guard on the wrong feed",
        '"door open" code="lift_open"',
        '"door open" code="!estop"',
        {"through_open_door"},
    ),
    Mistake("greenhouse", "half a way back", '"charge;refill"', '"charge"', {"spray_place"}),
    Mistake("greenhouse", "one try too many", "tries &lt; 3", "tries &lt;= 3", {"few_tries"}),
    Mistake("greenhouse", "or for and", "0 &amp;&amp; dose", "0 || dose", {"spray_dose"}),
]


def write_job(folder: Path, job: str, mistake: Mistake | None = None) -> tuple[Path, Path]:
    """Copy a job's tree and parameters to a folder, with a mistake if one is given."""
    tree, params = folder / f"{job}.xml", folder / f"{job}.yaml"
    xml = (HERE / tree.name).read_text()
    assert mistake is None or xml.count(mistake.right) == 1
    tree.write_text(xml.replace(mistake.right, mistake.wrong) if mistake else xml)
    params.write_text(
        (HERE / params.name).read_text().replace("towers.yaml", str(HERE / "towers.yaml"))
    )
    return tree, params
