"""Each feature through each interface, on a usual input and on one ten times as large."""

import sys

from benchmarks.common import ROOT

sys.path.append(str(ROOT / "test"))  # for the executor and the navigator in memory
