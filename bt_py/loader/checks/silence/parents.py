"""How each kind of parent passes a topic's silence on. The kind follows from the class's facts."""

from __future__ import annotations

from collections.abc import Callable

from bt_py.core.engine.facts import Facts
from bt_py.core.model import NodeDef
from bt_py.core.resolved import port_value
from bt_py.core.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Status
from bt_py.loader.checks.branch_facts import Branches, facts_of, limits_time
from bt_py.loader.checks.silence.effects import (
    START,
    Course,
    Effect,
    Ending,
    Walk,
    as_arrivals,
    having,
)

Rule = Callable[[Walk, Facts, list[Effect]], set[Ending]]


def effect_of_parent(spec: NodeDef, children: list[Effect], branches: Branches) -> Effect:
    """Sum up a node from its children, leaving out its own ports and conditions."""
    facts = facts_of(spec)
    if facts.failure_count_port:
        children = [
            _beside_others(child, branches[below].results)
            for child, below in zip(children, spec.children, strict=True)
        ]
    rule = _rule_for(facts, len(children))

    def course(later: bool) -> Course:
        walk = Walk(spec, later)
        endings = rule(walk, facts, children)
        return Course(frozenset(endings), walk.actor, walk.danger)

    lasts = branches[spec].may_run or rule is _any_order or any(each.lasts for each in children)
    reads = any(child.reads for child in children)
    return Effect(course(False), course(True) if lasts else Course(), reads)


def _rule_for(facts: Facts, children: int) -> Rule:
    if facts.retries_port and children == 2:
        return _recovery
    if facts.recovers_from_failure:
        return _round_robin
    if facts.goes_on_after is not None or facts.keeps_position or facts.overlaps_children:
        return _chain
    if facts.first_child_chooses and children > 1:
        return _choice
    if facts.last_child_catches and children > 1:
        return _try_catch
    if facts.failure_count_port:
        return _parallel
    if facts.repeats_after is not None:
        return _loop
    return _relay if facts.always_ticks_first_child and children == 1 else _any_order


def _chain(walk: Walk, facts: Facts, children: list[Effect]) -> set[Ending]:
    on = FAILURE if facts.recovers_from_failure else facts.goes_on_after or SUCCESS
    midway = START | {Ending(on)}
    from_the_top = not walk.later or facts.asks_again_each_tick
    starts_anywhere = facts.yields_between_children if walk.later else facts.keeps_position
    last_reader = max((n for n, child in enumerate(children) if child.reads), default=0)
    last_to_matter = max((n for n, child in enumerate(children) if child.matters), default=0)
    arrivals, endings = set(START if from_the_top else ()), set[Ending]()
    for index, child in enumerate(children):
        if index and starts_anywhere:
            arrivals |= midway
        ended = walk.enter(child.at_once, arrivals)
        if walk.later:
            ended |= walk.enter(child.later, arrivals if from_the_top else midway)
        arrivals = having(ended, on, SKIPPED)
        stops = ended - arrivals
        reads, matters = index < last_reader, index < last_to_matter
        endings |= {each.passing_over(reads, matters) for each in stops}
        if facts.overlaps_children and having(ended, RUNNING):
            arrivals |= midway
    if facts.goes_on_after is None or not facts.passes_on_skips:
        arrivals |= {each.turned(on) for each in arrivals}
    return endings | arrivals


def _round_robin(walk: Walk, facts: Facts, children: list[Effect]) -> set[Ending]:
    endings = _chain(walk, facts, children * 2)
    # It may be set to fail after its last child, however that ends.
    return endings | {each.turned(FAILURE) for each in having(endings, SUCCESS, SKIPPED)}


def _recovery(walk: Walk, facts: Facts, children: list[Effect]) -> set[Ending]:
    work, recovery = children
    endings = worked = walk.meet(work)
    if port_value(walk.parent, facts.retries_port) == 0:
        return endings
    recovered = walk.meet(recovery) if walk.later else set()
    for _ in range(2):  # further rounds bring nothing new
        recovered |= walk.enter(recovery.at_once, as_arrivals(having(worked, FAILURE)))
        worked = walk.enter(work.at_once, as_arrivals(having(recovered, SUCCESS)))
        endings = endings | worked
    failed = {each.turned(FAILURE) for each in having(recovered, FAILURE, SKIPPED)}
    return endings | failed | having(recovered, RUNNING)


def _try_catch(walk: Walk, facts: Facts, children: list[Effect]) -> set[Ending]:
    *steps, catch = children
    endings = _chain(walk, Facts(goes_on_after=SUCCESS), steps)
    caught = walk.enter(catch.at_once, as_arrivals(having(endings, FAILURE)))
    if walk.later and catch.lasts:
        caught |= walk.meet(catch)
        endings.add(Ending(FAILURE))
    return endings | having(caught, RUNNING)


def _choice(walk: Walk, facts: Facts, children: list[Effect]) -> set[Ending]:
    test, *branches = children
    answers, asks_again = walk.meet(test), walk.later and facts.asks_again_each_tick
    if asks_again:
        answers |= walk.enter(test.at_once, START)
    noes = {each for each in having(answers, FAILURE) if not each.no_data}
    matters, endings = any(branch.matters for branch in branches), set[Ending]()
    for branch, chosen in zip(branches, (having(answers, SUCCESS), noes), strict=False):
        answers -= chosen
        arrivals = as_arrivals(each.passing_over(False, matters) for each in chosen)
        endings |= walk.enter(branch.at_once, arrivals)
        if walk.later:
            endings |= walk.enter(branch.later, arrivals if asks_again else START)
    reads = any(branch.reads for branch in branches)
    return endings | {each.passing_over(reads, matters) for each in answers}


def _beside_others(child: Effect, results: frozenset[Status]) -> Effect:
    """Allow for a child that has ended, or has been skipped so far, while its siblings run."""
    first, later = child.at_once, child.later
    if SKIPPED in results:
        later = Course(
            later.endings | first.endings, first.actor or later.actor, first.danger or later.danger
        )
    return child._replace(later=later.or_ending(map(Ending, results & {SUCCESS})))


def _parallel(walk: Walk, facts: Facts, children: list[Effect]) -> set[Ending]:
    total, ends_early = len(children), bool(facts.success_count_port)
    successes = _threshold(walk.parent, facts.success_count_port, total)
    failures = _threshold(walk.parent, facts.failure_count_port, total)
    tolerates = failures != 1 and successes != total
    reads, matters = any(each.reads for each in children), any(each.matters for each in children)
    courses: list[Course] = []
    for child in children:
        courses.append(child.later if walk.later else child.at_once)
        if (
            ends_early
            and not tolerates
            and courses[-1].endings == having(courses[-1].endings, FAILURE)
        ):
            break
    ended = {each for course in courses for each in course.endings}
    may_succeed = all(having(course.endings, SUCCESS, SKIPPED) for course in courses)

    def hides_the_end(each: Ending) -> bool:
        """Tell whether a value, in the place of this ending, might have stopped the others."""
        if each.status is FAILURE:
            return tolerates
        return not each.no_data or successes != total

    for order in (courses, courses[::-1]):
        arrivals, met = set(START), set[frozenset[Ending]]()
        for course in order:
            walk.reach(course, arrivals)
            if ends_early and course.endings not in met:
                met.add(course.endings)
                arrivals |= as_arrivals(filter(hides_the_end, course.endings))
    endings = {each.passing_over(reads, matters) for each in having(ended, FAILURE)}
    endings |= having(ended, RUNNING, SKIPPED)
    if may_succeed or tolerates or (ends_early and successes != total):
        yeses = having(ended, SUCCESS, SKIPPED)
        endings |= {each.turned(SUCCESS).passing_over(False, matters) for each in yeses}
    if tolerates:
        endings |= {_forced(each) for each in having(ended, FAILURE) if not ends_early}
        endings |= {Ending(SUCCESS), Ending(FAILURE), Ending(RUNNING)}
    return endings


def _threshold(spec: NodeDef, port: str, children: int) -> int | None:
    """Return a Parallel's count, or None if it is not known."""
    count = port_value(spec, port)
    if not isinstance(count, int):
        return None
    return count if count >= 0 else children + count + 1


def _loop(walk: Walk, facts: Facts, children: list[Effect]) -> set[Ending]:
    child, on = children[0], facts.repeats_after or SUCCESS
    count, ended = port_value(walk.parent, facts.count_port), walk.meet(child)
    if count == 1:
        return ended | (walk.enter(child.at_once, START) if walk.later else set())
    repeated = (on,) if facts.always_ticks_first_child else (on, SKIPPED)
    if walk.later:
        ended |= walk.enter(child.at_once, START)
    ended |= walk.enter(child.at_once, as_arrivals(having(ended, *repeated)))
    again = having(ended, *repeated)
    endings = {each.passing_over(False, True) for each in ended - again}
    endings |= {each.turned(RUNNING) for each in again}
    if count != -1:
        results = {on} if facts.count_port else facts.ends_with
        done = again if isinstance(count, int) and count > 0 else again | START
        endings |= {each.turned(status) for each in done for status in results}
    return endings


def _relay(walk: Walk, facts: Facts, children: list[Effect]) -> set[Ending]:
    endings = walk.meet(children[0])
    if limits_time(walk.parent):
        endings |= {each.turned(FAILURE) for each in having(endings, RUNNING)}
        endings |= {Ending(FAILURE)} if walk.later else set()
    return {_converted(each, facts) for each in endings}


def _converted(ending: Ending, facts: Facts) -> Ending:
    if ending.status is RUNNING or ending.status is SKIPPED:
        return ending
    if FAILURE not in facts.ends_with:
        return _forced(ending)
    if SUCCESS not in facts.ends_with or (facts.inverts and ending.status is SUCCESS):
        return ending.turned(FAILURE)
    return ending.turned(SUCCESS) if facts.inverts and not ending.no_data else ending


def _forced(ending: Ending) -> Ending:
    """Make a success that any value would have given too, though perhaps only later."""
    return ending.turned(SUCCESS) if ending.cut_short else Ending(SUCCESS)


def _any_order(walk: Walk, facts: Facts, children: list[Effect]) -> set[Ending]:
    """It may tick any child at any time, and pass on that child's result or give its own."""
    endings = set(map(Ending, (SUCCESS, FAILURE, RUNNING)))
    endings |= START if facts.may_skip else set()
    for child in children:
        endings |= walk.enter(child.at_once, START) | walk.meet(child)
    return endings
