"""Python's cycle collector, tuned for processes that are ours alone."""

import atexit
import gc


def collect_rarely() -> None:
    """Walking numba's objects again and again, on import and at exit, takes a third of a second."""
    gc.set_threshold(100_000, 50, 100)
    atexit.register(gc.freeze)
