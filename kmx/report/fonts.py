"""The fonts of the figures."""

from contextlib import suppress

import matplotlib
from matplotlib.font_manager import findSystemFonts, fontManager

# DejaVu Sans, which comes with matplotlib, has no Chinese, Japanese or Korean characters.
FAMILIES = (
    "DejaVu Sans", "Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic",
    "PingFang SC", "Hiragino Sans GB", "Arial Unicode MS", "WenQuanYi Zen Hei",
)  # fmt: skip


def use_fonts() -> None:
    """matplotlib searches them in this order for a character."""
    installed = set(fontManager.get_font_names())
    matplotlib.rcParams["font.family"] = [family for family in FAMILIES if family in installed]


def use_new_fonts() -> bool:
    """matplotlib lists the system's fonts only once. Whether one of ours has come since."""
    for path in set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError):  # As matplotlib does with files it cannot read.
            fontManager.addfont(path)
    before = matplotlib.rcParams["font.family"]
    use_fonts()
    return before != matplotlib.rcParams["font.family"]
