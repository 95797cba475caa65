"""Keeps the tests' DDS on this machine, also when pytest is run without `scripts/test`."""

import os


def stay_on_loopback():
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":  # which does not know the discovery range
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
