"""Induction motors, the 9-bus network and its transient simulation."""
