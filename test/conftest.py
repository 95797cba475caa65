"""Lets the tests run as on ROS's build farm: with pytest 6.2, and without our scripts."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE))  # for `support`
os.environ["PYTHONPATH"] = os.pathsep.join(
    [str(HERE.parent), *filter(None, [os.getenv("PYTHONPATH")])]
)
# That pytest takes the skip in test/ros/conftest.py for a skip of every test.
collect_ignore = ["ros"] if pytest.__version__.startswith("6.") and not find_spec("rclpy") else []


@pytest.fixture(scope="session", autouse=True)
def ros_home(tmp_path_factory):
    """Keep the tests' verdicts apart from those of the user's own robots."""
    os.environ["ROS_HOME"] = str(tmp_path_factory.mktemp("ros_home"))


def pytest_itemcollected(item):
    """Nor does it list a test's module, where a checkpoint looks for that module's classes."""
    sys.modules.setdefault(item.module.__name__, item.module)
