"""Drawing on a second core: a child imports matplotlib and draws while the command computes.

The child is a plain subprocess with no terminal, so an interrupt prints nothing, and it ends when
its input closes. Whatever it fails to draw is drawn here, where an error has its usual message.
"""

import os
import pickle
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from subprocess import DEVNULL, PIPE, Popen
from typing import Self

import cloudpickle

from kmx.core.gc_tuning import collect_rarely
from kmx.report.drawing import Drawing, Picture, draw

WORTH_IMPORTING = 4  # Up to so many images, the child is done before matplotlib is loaded here.


class DrawingPool:
    """Enter it as early as possible, `add` each picture as it is ready, then `finish`."""

    def __init__(self, *, pdf: bool = False) -> None:
        self._pdf = pdf
        self._futures: dict[Picture, Future[Drawing]] = {}

    def __enter__(self) -> Self:
        self._feeder = ThreadPoolExecutor(1)
        self._child = _start_child() if _cores() > 1 else None
        return self

    def __exit__(self, *_: object) -> None:
        if self._child:
            # Closing its input may flush a picture that nobody reads.
            with suppress(OSError), self._child:
                self._child.kill()
                self._feeder.shutdown(cancel_futures=True)

    def add(self, picture: Picture) -> Picture:
        if self._child:
            self._futures[picture] = self._feeder.submit(_ask, self._child, picture, self._pdf)
        else:
            self._futures[picture] = Future()
        return picture

    def finish(self) -> dict[Picture, Drawing]:
        """Draw from the last picture backwards, until the child is met."""
        waiting = sum(not future.done() for future in self._futures.values())
        helps = not self._child or waiting * (2 if self._pdf else 1) > WORTH_IMPORTING
        drawings = {}
        for picture, future in reversed(self._futures.items()):
            if (helps and future.cancel()) or future.exception():
                drawings[picture] = draw(picture, pdf=self._pdf)
            else:
                drawings[picture] = future.result()
        return {picture: drawings[picture] for picture in self._futures}


def _cores() -> int:
    """Not `all_cores`, whose imports would hold back the child that is to run beside them."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _start_child() -> Popen[bytes]:
    # OpenBLAS's idle threads would spin on the command's core.
    variables = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-P", "-m", __name__]
    return Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=os.environ | variables)


def _ask(child: Popen[bytes], picture: Picture, pdf: bool) -> Drawing:
    assert child.stdin and child.stdout
    request = cloudpickle.dumps((picture, pdf))
    try:
        child.stdin.write(request)
        child.stdin.flush()
        return pickle.load(child.stdout)
    except Exception:
        child.stdout.close()  # A later answer could be taken for the wrong picture's.
        child.kill()
        raise


def _serve() -> None:
    from kmx.report import style

    collect_rarely()
    requests, answers, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    # What every picture needs is loaded while the first is being made.
    draw(Picture("", lambda: style.new_figure(height=0.5)[0]))
    import_module("kmx.report.figures")
    while True:  # Until the end of the input raises EOFError.
        picture, pdf = pickle.load(requests)
        answers.write(pickle.dumps(draw(picture, pdf=pdf)))
        answers.flush()


if __name__ == "__main__":
    _serve()
