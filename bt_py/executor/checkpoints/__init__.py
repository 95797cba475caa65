"""Checkpoints: a run's position and keys, and the clients' goals, kept over a restart.

The file holds named parts, each a piece of JSON. Only those that change are written.

- `run/...`: whose run it is, the tree's outline, each node's state and each key
- `kept/<key>`: a key that `keep` names
- `goal/<id>`, `progress/<id>`, `answer/<id>`: a client's goal, see `missions/saved_goals.py`
- `undecided`: why nothing starts until an operator has decided
"""

from bt_py.executor.checkpoints.saving import Checkpoints

__all__ = ["Checkpoints"]
