"""Trees in which silence would start the robot, trees in which it would not, and users' nodes."""

from bt_py import Condition, Control, Decorator, Input, State, StatefulAction, Status, SyncAction


def node(tag):
    return lambda *children: f"<{tag}>{''.join(children)}</{tag.split()[0]}>"


sequence, fallback = node("Sequence"), node("Fallback")
guarded, preferring = node("ReactiveSequence"), node("ReactiveFallback")
inverted, forced = node("Inverter"), node("ForceSuccess")
until = node('RetryUntilSuccessful num_attempts="-1"')
ESTOP, CLEAR = '<ScriptCondition code="estop"/>', '<ScriptCondition code="!estop"/>'
FRESH, OTHER = '<IsDataFresh key="estop"/>', '<Above value="1"/>'
DRIVE, WORK, WAIT = '<Drive name="cruise"/>', '<Drive name="work"/>', '<Sleep msec="500"/>'
STOP = sequence(ESTOP, '<Drive name="stop"/>')
HALT = {"Halt": '<ScriptCondition code="pressed"/>'}
COPY, PRESSED = '<Script code="pressed := estop"/>', '<ScriptCondition code="pressed"/>'
PRESS, RELEASE = '<Script code="pressed := true"/>', '<Script code="pressed := false"/>'
UNTIL_PRESSED = '<WaitUntil code="estop"/>'
UNLESS_PRESSED = fallback(PRESSED, DRIVE)

DANGEROUS = [
    *(node(tag)(ESTOP, DRIVE) for tag in ("Fallback", "ReactiveFallback", "AsyncFallback")),
    *(node(tag)(CLEAR, DRIVE) for tag in ("RecoveryNode", "RoundRobin", "TryCatch")),
    node("RoundRobin")(DRIVE, ESTOP),
    node("RecoveryNode")(sequence(DRIVE, CLEAR), WAIT),
    until(sequence(DRIVE, CLEAR)),
    node('Parallel success_count="1" failure_count="2"')(ESTOP, DRIVE),
    node('Parallel success_count="1"')(DRIVE, until(ESTOP)),
    sequence(node('ParallelAll max_failures="2"')(STOP, OTHER), DRIVE),
    sequence(forced(sequence(ESTOP, WAIT)), DRIVE),
    sequence(fallback(STOP, "<AlwaysSuccess/>"), DRIVE),
    fallback(node('Timeout msec="9"')(until(ESTOP)), DRIVE),
    fallback(ESTOP, sequence(WAIT, DRIVE)),
    fallback(inverted(CLEAR), DRIVE),
    fallback('<Above value="{estop}"/>', DRIVE),
    fallback('<Copy source="{estop}"/>', DRIVE),
    fallback('<Drive _failureIf="!estop"/>', DRIVE),
    fallback('<Drive _onSuccess="seen := estop"/>', DRIVE),
    fallback(node('Precondition if="estop"')(WORK), DRIVE),
    fallback('<SubTree ID="Halt" pressed="{estop}"/>', DRIVE),
    fallback(ESTOP, '<Drive name="cruise" _while="fast ? !estop : true"/>'),
    # A flag that the silence sets, or leaves as it was:
    guarded(forced(COPY), UNLESS_PRESSED),
    guarded(forced(COPY), '<Drive name="cruise" _skipIf="pressed"/>'),
    guarded(forced(COPY), fallback('<SubTree ID="Halt" pressed="{pressed}"/>', DRIVE)),
    guarded(fallback(COPY, "<AlwaysSuccess/>"), UNLESS_PRESSED),
    guarded(forced('<Script code="a := estop"/>'), '<Script code="pressed := a"/>', UNLESS_PRESSED),
    sequence(RELEASE, forced(sequence(ESTOP, PRESS)), UNLESS_PRESSED),
    sequence(PRESS, fallback(ESTOP, RELEASE), UNLESS_PRESSED),
    sequence(forced('<ScriptCondition code="estop" _onFailure="pressed := 0"/>'), UNLESS_PRESSED),
    node("Parallel")(node("KeepRunningUntilFailure")(forced(COPY)), UNLESS_PRESSED),
    guarded(forced(COPY), '<WaitUntil code="!pressed"/>', DRIVE),
    node("ParallelAll")(node("KeepRunningUntilFailure")(forced(COPY)), UNLESS_PRESSED),
    node("ParallelAll")(sequence(UNTIL_PRESSED, PRESS), UNLESS_PRESSED),
    node("ParallelAll")(sequence(until(ESTOP), PRESS), UNLESS_PRESSED),
    # A wait that the silence keeps from ending:
    fallback(node('Timeout msec="9"')(UNTIL_PRESSED), DRIVE),
    node('Parallel success_count="1"')(UNTIL_PRESSED, DRIVE),
    node("Parallel")(inverted(UNTIL_PRESSED), DRIVE),
    # A control that remembers:
    guarded(node("RunOnce")(forced(sequence(ESTOP, WAIT))), node("Fallback")(DRIVE, WAIT)),
    preferring(node("SequenceWithMemory")(forced(sequence(ESTOP, WAIT)), DRIVE), WAIT),
    # Users' own nodes:
    node("FirstOf")(ESTOP, DRIVE),
    node("FirstOf")("<Pressed/>", DRIVE),
    sequence(node("Not")(ESTOP), DRIVE),
    node("Race")(UNTIL_PRESSED, DRIVE),
    guarded(forced(COPY), fallback('<Pressed key="pressed"/>', DRIVE)),
    # An IsDataFresh that does not guard:
    preferring(sequence(FRESH, STOP), DRIVE),
    sequence(FRESH, preferring(STOP, DRIVE)),
    sequence(FRESH, WAIT, fallback(ESTOP, DRIVE)),
    guarded(inverted(FRESH), fallback(ESTOP, DRIVE)),
    guarded(forced(FRESH), fallback(ESTOP, DRIVE)),
    guarded(node("RunOnce")(FRESH), fallback(ESTOP, DRIVE)),
    guarded('<IsDataFresh key="scan"/>', fallback(ESTOP, DRIVE)),
    node("IfThenElse")(sequence(FRESH, ESTOP), WORK, DRIVE),
]
HARMLESS = [
    guarded(COPY, UNLESS_PRESSED),
    guarded(FRESH, forced(COPY), UNLESS_PRESSED),
    sequence(COPY, WAIT, UNLESS_PRESSED),
    sequence(forced(COPY), DRIVE),
    sequence(RELEASE, forced(ESTOP), UNLESS_PRESSED),
    guarded(CLEAR, DRIVE),
    guarded(FRESH, preferring(STOP, DRIVE)),
    guarded('<WaitForMessage key="estop"/>', preferring(STOP, DRIVE)),
    sequence(FRESH, fallback(STOP, DRIVE)),
    preferring(inverted(FRESH), STOP, DRIVE),
    preferring(sequence(inverted(FRESH), WAIT), STOP, DRIVE),
    node("WhileDoElse")(FRESH, preferring(STOP, DRIVE), WORK),
    node("Parallel")(node("KeepRunningUntilFailure")(FRESH), preferring(STOP, DRIVE)),
    node("PipelineSequence")(FRESH, preferring(STOP, DRIVE)),
    fallback(FRESH, DRIVE),
    fallback(STOP, sequence(FRESH, DRIVE)),
    fallback(STOP, sequence(CLEAR, DRIVE)),
    fallback(STOP, '<Drive _while="!estop"/>'),
    fallback(STOP, '<Copy source="{estop}"/>'),
    fallback(STOP, OTHER),
    fallback(STOP, sequence('<Script code="n := 1"/>', WAIT)),
    fallback(DRIVE, STOP),
    guarded(until(CLEAR), DRIVE),
    until(guarded(CLEAR, DRIVE)),
    node('RetryUntilSuccessful num_attempts="1"')(sequence(DRIVE, CLEAR)),
    node('RecoveryNode number_of_retries="0"')(CLEAR, DRIVE),
    node("RecoveryNode")(guarded(CLEAR, DRIVE), WAIT),
    node("IfThenElse")(ESTOP, WORK, DRIVE),
    node("Parallel")(CLEAR, DRIVE),
    node("ParallelAll")(CLEAR, DRIVE),
    node("Parallel")(until(CLEAR), DRIVE),
    node("Parallel")(UNTIL_PRESSED, DRIVE),
    node("ParallelAll")(UNTIL_PRESSED, DRIVE),
    # It starts whatever the value is:
    sequence(forced(CLEAR), DRIVE),
    sequence(fallback(CLEAR, OTHER), DRIVE),
    sequence(forced(node('Timeout msec="9"')(until(CLEAR))), DRIVE),
]


class Pressed(Condition):
    """Reads a key without a port."""

    key = Input(str, default="estop")

    def check(self):
        return bool(self.blackboard[self.key])


class Remember(SyncAction):
    """Sets the flag without a port."""

    def tick(self):
        self.blackboard["pressed"] = self.blackboard["estop"]
        return Status.SUCCESS


class FirstOf(Control):
    """A Fallback."""

    index = State(0)

    def tick(self):
        while self.index < len(self.children):
            status = self.children[self.index].execute()
            if status in (Status.RUNNING, Status.SUCCESS):
                return status
            self.index += 1
        return Status.FAILURE


class Race(Control):
    """Runs all its children, and succeeds as soon as one does."""

    def tick(self):
        won = any(child.execute() is Status.SUCCESS for child in self.children)
        return Status.SUCCESS if won else Status.RUNNING


class Not(Decorator):
    """An Inverter that knows nothing of missing data."""

    def tick(self):
        status = self.child.execute()
        return {Status.SUCCESS: Status.FAILURE, Status.FAILURE: Status.SUCCESS}.get(status, status)


class Act(StatefulAction):
    """Runs for some ticks, and notes in `started` that it has begun."""

    ticks = Input(int)
    result = Input(Status)
    speed = Input(object, default=0)

    def on_start(self):
        self.left = self.ticks + (self.speed is None)
        self.blackboard["@started"].add(self.node_path)
        return self.on_running()

    def on_running(self):
        self.left -= 1
        return self.result if self.left < 0 else Status.RUNNING


PARENTS = {
    1: [
        *("Inverter", "ForceSuccess", "ForceFailure", "KeepRunningUntilFailure", "RunOnce"),
        *('Timeout msec="250"', 'Delay delay_msec="100"', 'Precondition if="estop"'),
        *('Repeat num_cycles="2"', 'RetryUntilSuccessful num_attempts="2"', 'Loop queue="1;2"'),
        *('RetryUntilSuccessful num_attempts="-1"', "Not", "Resumable"),
    ],
    2: [
        *("Sequence", "ReactiveSequence", "Fallback", "ReactiveFallback") * 3,
        *("AsyncFallback", "SequenceWithMemory", "PipelineSequence", "RecoveryNode", "RoundRobin"),
        *("TryCatch", "Parallel", 'Parallel success_count="1" failure_count="2"'),
        *("ParallelAll", 'ParallelAll max_failures="2"', "FirstOf", "Race"),
    ],
    3: ["IfThenElse", "WhileDoElse", "ReactiveSequence", "ReactiveFallback", "Fallback"],
}


def random_tree(rng, depth):
    if depth and rng.random() < 0.8:
        count = rng.choice([1, 2, 2, 2, 3])
        children = [random_tree(rng, depth - 1) for _ in range(count)]
        return node(rng.choice(PARENTS[count]))(*children)
    result = rng.choice(["SUCCESS", "SUCCESS", "FAILURE"])
    extra = rng.choice(["", "", "", 'speed="{estop}"', '_while="estop"', '_failureIf="estop"'])
    act = f'<Act ticks="{rng.choice([0, 2, 999])}" result="{result}" {extra}/>'
    flag = rng.choice([COPY, PRESS, RELEASE, PRESSED, '<Pressed key="pressed"/>'])
    test = rng.choice([ESTOP, CLEAR, "<Pressed/>", UNTIL_PRESSED, '<WaitUntil code="!pressed"/>'])
    return rng.choice([act, act, act, test, test, flag, flag, '<Sleep msec="200"/>'])


USERS_NODES = (Pressed, Remember, FirstOf, Race, Not, Act)
