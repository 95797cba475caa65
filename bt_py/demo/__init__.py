"""A small robot, and a run of the real executor against it: `python -m bt_py.demo`."""
