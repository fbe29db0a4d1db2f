import os
import threading

import psutil
import pytest

from kmx.report import style
from kmx.report.drawing import Picture, draw
from kmx.report.pool import DrawingPool


def line(slope, *, only_here=False, only_elsewhere=False):
    here, colors = os.getpid(), style.COLORS

    def paint():
        from kmx.report.style import new_figure

        if only_here and os.getpid() != here:
            os._exit(1)
        assert not (only_elsewhere and os.getpid() == here)
        figure, [axes] = new_figure(height=1)
        axes.plot([0, slope], color=colors[0])
        return figure

    return Picture(f"slope {slope}", paint)


def drawn(pictures, **options):
    with DrawingPool(**options) as pool:
        for picture in pictures:
            pool.add(picture)
        return list(pool.finish().values())


def test_with_one_core_all_is_drawn_here(monkeypatch):
    monkeypatch.setattr("kmx.report.pool._cores", lambda: 1)
    assert drawn([line(1)]) == [draw(line(1))]


def test_the_child_draws_the_same_bytes(monkeypatch):
    monkeypatch.setattr("kmx.report.pool._cores", lambda: 2)
    assert drawn([line(1, only_elsewhere=True)], pdf=True) == [draw(line(1), pdf=True)]


def test_shared_work_comes_back_in_order():
    pictures = [line(slope) for slope in range(7)]
    assert drawn(pictures) == list(map(draw, pictures))


def test_what_the_child_cannot_take_or_dies_on_is_drawn_here():
    lock = threading.Lock()  # It cannot be pickled.
    pictures = [Picture("", lambda: lock and line(1).paint()), line(2, only_here=True), line(3)]
    assert drawn(pictures) == list(map(draw, pictures))


def test_an_error_is_raised_here_and_leaves_no_child(capfd):
    before = psutil.Process().children()
    with pytest.raises(ZeroDivisionError):
        drawn([Picture("", lambda: 1 / 0)])
    assert set(psutil.Process().children()) <= set(before)
    assert capfd.readouterr() == ("", "")
