"""Seeded trees with numbers, timers and subtrees, and rules for them."""

import random

from support.proving import check, goal

TESTS = ["!estop", "estop", "battery > 0.2", "battery >= 0.5", "0.2 >= battery", "n == 0", "n > 1"]
TESTS += ["!estop && battery > 0.2", "n != 2", "x > 0.2"]
EFFECTS = ["n = n > 1 ? 0 : n + 1", "n = 0", "n = 2", "x := battery"]
CONTROLS = ["Sequence", "Fallback", "ReactiveSequence", "ReactiveSequence", "ReactiveFallback"]
CONTROLS += ["Parallel", 'Parallel success_count="1"', "ParallelAll", "SequenceWithMemory"]
CONTROLS += ["PipelineSequence", "RoundRobin", "WhileDoElse", "IfThenElse", "RecoveryNode"]
DECORATORS = ["Inverter", "ForceSuccess", "Resumable", "Resumable", "KeepRunningUntilFailure"]
DECORATORS += ['Timeout msec="1000"', 'Delay delay_msec="1000"', 'Repeat num_cycles="2"', "RunOnce"]
DECORATORS += ['RetryUntilSuccessful num_attempts="2"', 'RateController hz="1"', "SubTree"]


class RandomTree:
    depth, tests, controls, decorators = 2, TESTS, CONTROLS, DECORATORS

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.goals, self.checks, self.instants, self.subtrees = ["g0"], [], [], []
        parts = [self.branch(self.depth), self.branch(self.depth, goal("g0"))]
        self.body = self.wrap(self.random.choice(self.controls), parts)

    def name(self, names, prefix):
        names.append(f"{prefix}{len(names)}")
        return names[-1]

    def leaf(self):
        pick, kind = self.random.choice, self.random.random()
        if kind < 0.45:
            return check(pick(self.tests), f'name="{self.name(self.checks, "c")}"')
        if kind < 0.75:
            return goal(self.name(self.goals, "g"), self.condition())
        if kind < 0.9:
            return f'<Script name="{self.name(self.instants, "s")}" code="{pick(EFFECTS)}"/>'
        return pick(['<Sleep msec="1000"/>', '<WaitUntil code="!estop"/>', "<AlwaysFailure/>"])

    def condition(self):
        pick = self.random.choice
        if self.random.random() < 0.85:
            return ""
        before = f'{pick(["_skipIf", "_while", "_failureIf", "_successIf"])}="{pick(self.tests)}"'
        return pick([before, f'{pick(["_onSuccess", "_onHalted"])}="{pick(EFFECTS[:3])}"'])

    def wrap(self, tag, children):
        if tag == "SubTree":
            name = f"T{len(self.subtrees)}"
            self.subtrees.append(f'<BehaviorTree ID="{name}">{children[0]}</BehaviorTree>')
            return f'<SubTree ID="{name}" _autoremap="true"/>'
        return f"<{tag} {self.condition()}>{''.join(children)}</{tag.split()[0]}>"

    def branch(self, depth, needed=""):
        kind = self.random.random()
        if not depth or kind < 0.2:
            return needed or self.leaf()
        if kind < 0.55:
            return self.wrap(self.random.choice(self.decorators), [self.branch(depth - 1, needed)])
        tag = self.random.choice(self.controls)
        count = 3 if tag != "RecoveryNode" and kind > 0.85 else 2
        children = [self.branch(depth - 1) for _ in range(count - 1)]
        children.insert(self.random.choice([0, count, count]), self.branch(depth - 1, needed))
        return self.wrap(tag, children)

    def rules(self):
        pick, anyone = self.random.choice, self.goals + self.instants + self.checks
        return [
            {"node": "g0", "only_while": pick(self.tests)},
            {"node": pick(anyone), "only_while": pick(self.tests)},
            {"node": pick(self.goals), "guarded_by": pick(self.checks or anyone)},
            {"node": pick(anyone), "whenever": pick(self.tests)},
            {"node": pick(self.goals), "only_after": pick(anyone)},
            {"node": "g0", "never_with": pick(self.goals)},
            {"always": pick(["n != 1", "n != 2", "0.2 >= x", "0.5 > x"])},
        ]


class RandomJob(RandomTree):
    """Work that a guard pauses, with a way back, inner pauses, and keys that name places."""

    tests = ["at == site", "at == 'home'", "site != ''", "at == wanted", "up", "!up", "!estop"]
    tests += ["battery > 0.2 || up", "n >= count"]
    effects = ["site := wanted", "site := 'home'", "at := site", "at := 'away'; up := false"]
    effects += ["up := true", "up := at == site", "n += 1"]
    controls = ["Sequence"] * 4 + ["Fallback", "ReactiveFallback", "RecoveryNode", "Parallel"]
    decorators = ['RetryUntilSuccessful num_attempts="5"', 'Repeat num_cycles="{count}"']
    decorators += ["ForceSuccess", "SubTree", "Guarded", "Guarded"]
    parameters = {
        "blackboard": {"at": "home", "site": "", "up": False, "n": 0},
        "inputs": ["wanted", "count"],
    }

    def __init__(self, seed):
        super().__init__(seed)
        pick = self.random.choice
        guard = pick(['<WaitUntil code="!estop"/>', '<WaitUntil code="!estop && battery >= 0"/>'])
        away = f'<Sequence name="away">{self.leaf()}{goal("leave", self.condition())}</Sequence>'
        power = (
            f"<Fallback>{check(pick(['battery > 0.2', 'battery > 0.2 || up']))}{away}</Fallback>"
        )
        ways_back = pick([['WayBack after="away"'], ["WayBack"], []])
        self.is_nested = seed % 3 == 2
        if self.is_nested:
            ways_back = pick([['WayBack after="away;far"'], ['WayBack after="far"'], ["WayBack"]])
        steps = [self.wrap("Sequence", [self.leaf(), self.leaf()]) for _ in ways_back]
        back = "".join(f"<{tag}>{it}</WayBack>" for tag, it in zip(ways_back, steps, strict=True))
        work = f"<Resumable>{self.body}{back}</Resumable>"
        self.body = f"<ReactiveSequence>{guard}{power}{work}</ReactiveSequence>"
        if self.is_nested:  # another branch interrupts all of that, the way back included
            far = f'<Sequence name="far">{goal("flee", self.condition())}</Sequence>'
            work = f"<Resumable><ReactiveSequence>{power}{work}</ReactiveSequence></Resumable>"
            alarm = f"<Fallback>{check('!estop')}{far}</Fallback>"
            self.body = f"<ReactiveSequence>{alarm}{work}</ReactiveSequence>"

    def leaf(self):
        pick, kind = self.random.choice, self.random.random()
        if kind < 0.2:
            return check(pick(self.tests), f'name="{self.name(self.checks, "c")}"')
        if kind < 0.7:
            return goal(self.name(self.goals, "g"), self.condition())
        return f'<Script name="{self.name(self.instants, "s")}" code="{pick(self.effects)}"/>'

    def condition(self):
        pick = self.random.choice
        before = f'{pick(["_skipIf", "_successIf", "_while"])}="{pick(self.tests)}"'
        after = f'{pick(["_onSuccess", "_onFailure", "_onHalted"])}="{pick(self.effects)}"'
        return pick([before, after, "", "", "", ""])

    def wrap(self, tag, children):
        if tag != "Guarded":
            return super().wrap(tag, children)
        guard = f'<WaitUntil code="{self.random.choice(self.tests)}"/>'
        return f"<ReactiveSequence>{guard}<Resumable>{children[0]}</Resumable></ReactiveSequence>"

    def rules(self):
        pick = self.random.choice
        rules = [{"node": pick(self.goals), "only_while": pick(self.tests)} for _ in range(5)]
        return [*rules, {"always": pick(self.tests[:6])}, {"always": "!up || at != 'away'"}]
