"""The names that a release's manual has shown stay where users import them from."""

import importlib

import pytest

RELEASED = {
    "bt_py": """Condition Control Decorator Factory GeneratorAction InOut Input ManualClock NoData
        Output StatefulAction Status SyncAction ThreadedAction TreeError""",
    "bt_py.monitor": "Monitors",
    "bt_py.nav2.geometry": "length",
    "bt_py.nav2.ports": "PATH POSE POSES",
    "bt_py.ros": "Outcome RosAction RosService",
    "bt_py.script": "ScriptInput",
    "bt_py.testing": "FAILURE NO_DATA RUNNING SUCCESS UsageError load",
}


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_module_has_its_names(name):
    module = importlib.import_module(name)
    assert [each for each in RELEASED[name].split() if not hasattr(module, each)] == []
