"""A plugin that reports, from inside the executor, when its ticks happened."""

import json
import time

from benchmarks.shapes import Above, Forever, No, Ok, Yes
from bt_py import Condition, Input

__all__ = ["Above", "Forever", "No", "Ok", "Probe", "Yes"]


class Probe(Condition):
    """Prints an empty line at the first tick, and all tick times after `seconds`."""

    seconds = Input(float)

    def __init__(self) -> None:
        self.times: list[float] = []
        self.done = False

    def check(self) -> bool:
        if not self.times:
            print(flush=True)
        if not self.done:
            self.times.append(time.monotonic())
            if self.times[-1] - self.times[0] >= self.seconds:
                self.done = True
                print(json.dumps(self.times), flush=True)
        return True
