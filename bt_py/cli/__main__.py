"""Lets `python -m bt_py.cli` stand for the `bt_py` command."""

import sys

from bt_py.cli import main

sys.exit(main())
