"""A model of a run (world.py), and the random calls that are made on it (actions.py)."""
