import sys
from pathlib import Path

# For `support`. Ubuntu 22.04's pytest, which ROS's build farm runs, has no `pythonpath` setting.
sys.path.insert(0, str(Path(__file__).parent))
