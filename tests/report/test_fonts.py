import matplotlib

from kmx.report import style
from kmx.report.drawing import NO_FONT, Picture, draw


def test_a_font_that_matplotlib_has_not_listed_is_found(monkeypatch):
    def paint():
        figure, [axes] = style.new_figure(height=1)
        axes.set_title("\N{SCRIPT SMALL G}")  # DejaVu Sans lacks it.
        return figure

    assert NO_FONT in draw(Picture("", paint)).caption
    listed = style.fontManager.ttflist
    new = f"{matplotlib.get_data_path()}/fonts/ttf/STIXGeneral.ttf"
    monkeypatch.setattr(style.fontManager, "ttflist", [f for f in listed if "STIX" not in f.name])
    monkeypatch.setattr(style, "findSystemFonts", lambda: [new, __file__])
    monkeypatch.setattr(style, "FONTS", ["DejaVu Sans", "STIXGeneral"])
    with matplotlib.rc_context():
        style._configure.cache_clear()
        assert draw(Picture("", paint)).caption == ""
