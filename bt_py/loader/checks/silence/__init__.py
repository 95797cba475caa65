"""Finds the trees in which a topic's silence alone can start a node that acts.

For one topic at a time, each branch is summed up from its leaves: how it can end while the topic is
silent, and whether the silence is to blame for that. Where in doubt, a branch may end in any way.
"""
