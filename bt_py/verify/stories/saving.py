"""Saves the story of a broken rule: as a test, and as a recording for the viewer."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from logging import INFO
from pathlib import Path

from bt_py.monitor import Monitors
from bt_py.verify.stories.finder import Story, StoryFinder

_HEAD = '''"""Stories in which a tree broke a rule. Each test fails until the tree is mended."""

from pathlib import Path

from bt_py.testing import verify

HERE = Path(__file__).parent
'''


def test_file(stories: Sequence[Story], arguments: Mapping[str, str]) -> str:
    """Return a pytest file. `arguments` has the Python code for each argument of `verify`."""
    parts, names = [_HEAD], set[str]()
    for story in stories:
        rule = story.claim.rule.name
        name = f"test_{re.sub(r'[^0-9A-Za-z]+', '_', rule)}"
        while name in names:
            name += "_"
        names.add(name)
        parts.append(f"\n\ndef {name}():\n")
        parts += [f"    # {' '.join(line.split())}\n" for line in story.lines]
        parts.append("    verdicts = verify(\n")
        parts += [f"        {key}={code},\n" for key, code in arguments.items()]
        parts.append(f"        only={rule!r},\n    )\n")
        parts.append(f"    verdict = verdicts[{rule!r}]\n")
        parts.append("    assert verdict.story is None, str(verdict)\n")
    return "".join(parts)


def record(story_finder: StoryFinder, story: Story, folder: Path, tree_name: str) -> None:
    """Replay a story once more, into a recording in this folder."""
    replay = story_finder.new_replay(story.real_actions)
    replay.tree.name = tree_name
    rule = story.claim.rule
    facts = {"rules": [{"name": rule.name, "text": rule.text, "verdict": "broken"}]}
    sentences = _by_tick(story.lines, len(story.run))
    monitors = Monitors(record_dir=folder, facts=lambda: {"story": True, **facts})

    def announce_next_tick() -> None:
        monitors.refresh()
        for line in sentences.pop(0) if sentences else ():
            monitors.note(INFO, line)

    try:
        monitors.watch(replay.tree, every_tick=True)
        announce_next_tick()
        replay.play(story.claim, story.run, story.gaps, after_tick=announce_next_tick)
    finally:
        monitors.close(timeout=10.0)


def _by_tick(lines: Sequence[str], ticks: int) -> list[list[str]]:
    """Put each line at the first tick that it names, and the ending at the last."""
    sentences: list[list[str]] = [[] for _ in range(ticks)]
    for line in lines:
        named = re.match(r"ticks? (\d+)", line)
        sentences[int(named[1]) - 1 if named else -1].append(line)
    return sentences
