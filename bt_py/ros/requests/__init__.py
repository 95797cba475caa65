"""Goals and service calls. Each is one Request, which its run sends after the tick.

A goal goes one way: a node, `request.py` and `goal.py`, `run_requests.py`, `client.py`, the wire.
"""
