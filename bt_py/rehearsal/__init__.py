"""`bt_py try`: the test kit, driven from the viewer's page."""
