"""Knows which tables are built from which. `edges.py` stores what sources say, and `graph.py` walks it."""
