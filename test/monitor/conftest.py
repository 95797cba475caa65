import pytest

from bt_py.monitor import Monitors


@pytest.fixture
def start():
    """Make Monitors that watch a tree, and close them afterwards."""
    made = []

    def make(tree, **options):
        made.append(Monitors(**options))
        made[-1].watch(tree)
        return made[-1]

    yield make
    for monitors in made:
        monitors.close()
