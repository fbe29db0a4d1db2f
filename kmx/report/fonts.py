"""The fonts of the figures."""

from contextlib import suppress
from pathlib import Path

import matplotlib
from matplotlib.font_manager import FontEntry, findSystemFonts, fontManager

from kmx.core.cache import cache_folder
from kmx.core.errors import InputError
from kmx.core.files import replacing

FAMILY = "DejaVu Sans"
LATIN_FAMILY = "DejaVu Sans, Latin part"
LATIN_CHARACTERS = [*range(32, 256), *map(ord, "−…⁻⁰⁴⁵⁶⁷⁸⁹")]
# DejaVu Sans, which comes with matplotlib, has no Chinese, Japanese or Korean characters.
CJK_FAMILIES = (
    "Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "PingFang SC",
    "Hiragino Sans GB", "Arial Unicode MS", "WenQuanYi Zen Hei",
)  # fmt: skip


def use_fonts() -> None:
    with suppress(InputError):  # Without a cache folder, PDF files merely take longer.
        fontManager.ttflist.append(
            FontEntry(str(_latin_part()), name=LATIN_FAMILY, size="scalable")
        )
    matplotlib.rcParams["font.family"] = _families()


def use_new_fonts() -> bool:
    """matplotlib lists the system's fonts only once. Whether one of ours has come since."""
    for path in set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError):  # As matplotlib does with files it cannot read.
            fontManager.addfont(path)
    before, matplotlib.rcParams["font.family"] = matplotlib.rcParams["font.family"], _families()
    return before != matplotlib.rcParams["font.family"]


def _families() -> list[str]:
    """In the order in which matplotlib should search them for a character."""
    installed = set(fontManager.get_font_names())
    return [family for family in (LATIN_FAMILY, FAMILY, *CJK_FAMILIES) if family in installed]


def _latin_part() -> Path:
    """matplotlib parses a whole font for each PDF, which takes longer than drawing the figure."""
    path = cache_folder() / "fonts" / f"latin-{matplotlib.__version__}.ttf"
    if not path.exists():
        from fontTools import subset

        options = subset.Options(layout_features=["kern", "liga"], notdef_outline=True)
        options.drop_tables += ["FFTM", "MATH"]
        subsetter = subset.Subsetter(options)
        subsetter.populate(unicodes=LATIN_CHARACTERS)
        whole = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
        with subset.load_font(whole, options) as font, replacing(path) as draft:
            subsetter.subset(font)
            font.save(draft)
    return path
