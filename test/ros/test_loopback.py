"""The scripts keep DDS on this machine in every release."""

import os
import subprocess

from support.shared import ROOT


def test_only_humble_gets_the_older_switch():
    environment = os.environ | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    environment.pop("ROS_LOCALHOST_ONLY", None)
    shown = subprocess.check_output([ROOT / "scripts/ros-env", "env"], env=environment, text=True)
    lines = shown.splitlines()
    assert ("ROS_LOCALHOST_ONLY=1" in lines) == ("ROS_DISTRO=humble" in lines)
