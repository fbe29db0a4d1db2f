import matplotlib

from kmx.report import fonts, style
from kmx.report.drawing import Picture, draw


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
    assert fonts.FAMILY in fonts.font_families()
