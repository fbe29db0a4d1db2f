import signal
import subprocess
import sys
import threading
import time

import pytest

from kmx.kernels.threads import LONG_WORK, in_parallel, interruptible


def test_a_long_call_gives_its_result_or_its_error():
    assert interruptible(divmod, LONG_WORK)(7, 2) == (3, 1)
    with pytest.raises(ZeroDivisionError):
        interruptible(divmod, LONG_WORK)(7, 0)


def test_ctrl_c_does_not_wait_for_a_long_call():
    released, ended = threading.Event(), threading.Event()

    def long_call():
        time.sleep(0.05)
        signal.raise_signal(signal.SIGINT)  # As on Windows, it does not wake the main thread.
        released.wait(5)
        ended.set()

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            interruptible(long_call, LONG_WORK)()
        assert not ended.is_set()
    finally:
        released.set()
        signal.signal(signal.SIGINT, before)


def test_calls_run_at_the_same_time_and_keep_their_order():
    meeting = threading.Barrier(3, timeout=20)
    calls = [lambda number=number: (meeting.wait(), number)[1] for number in range(3)]
    assert in_parallel(calls) == in_parallel(calls, LONG_WORK) == [0, 1, 2]


def test_an_abandoned_call_does_not_keep_the_process_alive():
    program = "import time, kmx.kernels.threads as t; t.pool().submit(time.sleep, 600)"
    assert subprocess.run([sys.executable, "-c", program], timeout=60).returncode == 0
