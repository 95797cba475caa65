"""The guardian: a second process, which cancels the goals of one that is dead or stuck.

`link` is the guarded process's side, and `watch` is the guardian's. They share a `goal_table`. If
both die, the next start finds their `goal_list` on the disk. `orphans` cancels for both.
"""
