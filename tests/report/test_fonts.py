import matplotlib

from kmx.report import fonts, style
from kmx.report.drawing import NO_FONT, Picture, draw


def lettered():
    figure, [axes] = style.new_figure(height=1)
    axes.set(title="AVATAR, Törö, fin", xlabel="δ3 − δ1 (°), Łódź")
    return figure


def test_the_latin_part_changes_no_pixel():
    picture = Picture("", lettered)
    drawing = draw(picture)
    assert matplotlib.rcParams["font.family"][0] == fonts.LATIN_FAMILY
    with matplotlib.rc_context({"font.family": fonts.FAMILY}):
        assert draw(picture) == drawing


def test_figures_need_no_cache_folder(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("KMX_CACHE_DIR", str(tmp_path / "file"))
    fonts.use_fonts()
    assert fonts.FAMILY in matplotlib.rcParams["font.family"]


def test_a_font_that_matplotlib_has_not_listed_is_found(monkeypatch):
    def paint():
        figure, [axes] = style.new_figure(height=1)
        axes.set_title("\N{SCRIPT SMALL G}")  # DejaVu Sans lacks it.
        return figure

    assert NO_FONT in draw(Picture("", paint)).caption
    listed = fonts.fontManager.ttflist
    new = f"{matplotlib.get_data_path()}/fonts/ttf/STIXGeneral.ttf"
    monkeypatch.setattr(fonts.fontManager, "ttflist", [f for f in listed if "STIX" not in f.name])
    monkeypatch.setattr(fonts, "findSystemFonts", lambda: [new, __file__])
    monkeypatch.setattr(fonts, "CJK_FAMILIES", ["STIXGeneral"])
    with matplotlib.rc_context():
        assert draw(Picture("", paint)).caption == ""
