"""Times every case."""

import subprocess
import sys

from benchmarks.common import ROOT
from benchmarks.wide import command, executor, kit, navigator, python
from benchmarks.wide.timing import report

interfaces = (python, command, kit, executor, navigator)
report(
    "Each feature at two sizes, in CPU time", [case for each in interfaces for case in each.cases]
)
# Only the development tools can drive a browser.
page = [ROOT / "scripts/dev-env", "python", "-m", "benchmarks.wide.page", *sys.argv[1:]]
sys.exit(subprocess.call(page))
