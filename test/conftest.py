import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

# Ubuntu 22.04's pytest, which ROS's build farm runs, has no `pythonpath` setting for `support`.
sys.path.insert(0, str(Path(__file__).parent))
# It also takes the skip in test/ros/conftest.py for a skip of every test.
collect_ignore = ["ros"] if pytest.__version__.startswith("6.") and not find_spec("rclpy") else []
