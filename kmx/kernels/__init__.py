"""Compiled loops over arrays. Their callers validate. docs/kernels.md explains them."""
