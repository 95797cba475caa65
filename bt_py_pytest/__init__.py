"""The pytest plugin. It is outside bt_py, so that a pytest run with no tree imports none of it."""
