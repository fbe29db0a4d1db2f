"""Algorithms and metrics that users write themselves."""
