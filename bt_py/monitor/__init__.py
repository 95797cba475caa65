"""Read-only views of a running tree: the web viewer, recordings and the Groot2 server."""

from bt_py.monitor.monitors import Monitors

__all__ = ["Monitors"]
