"""Tables as booktabs LaTeX, cut to fit the page of a plain article."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kmx.analysis.table import BEST, CLOSE, Table
from kmx.report.layout import fitting_groups, numeric_columns, shown

PAGE_DIGITS = 74  # Bold ones, in the small type of a table.
NARROW = set(" .,()[]")
PAGE_LINES = 44
LONGEST_NAME = 22
DIGIT_POINTS = 4.6
WAITING_FLOATS = 12  # LaTeX holds only so many before they must be put on pages.

_MARKED = {BEST: r"\textbf{{{}}}", CLOSE: r"\textit{{{}}}"}
_ESCAPES = {
    **{sign: rf"\{sign}" for sign in "&%$#_{}"},
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "\\": r"\textbackslash{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "−": "$-$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
}
_KNOWN = set("§°±²³µ·×÷–—‘’“”…ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿ")
_KNOWN |= set("ĂăĆćČčĎďĚěĞğİıŁłŃńŇňŐőŒœŘřŚśŞşŠšŤťŮůŰűŹźŻżŽž")
_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Pi Sigma Phi Psi Omega"
)
_GREEK = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΠΣΦΨΩ", _GREEK_NAMES.split(), strict=True))
_OTHER_SIGNS = (
    "% pdfLaTeX shows a character that it may lack by its code; XeLaTeX and LuaLaTeX keep it.\n"
    r"\providecommand{\kmxchar}[2]{\ifdefined\Umathcode#1\else{[U+#2]\allowbreak}\fi}"
)


def latex(tables: Sequence[Table]) -> str:
    floats = [piece for table in tables if table.columns for piece in _floats(table)]
    for full in range(WAITING_FLOATS - 1, len(floats), WAITING_FLOATS):
        floats[full] += "\\clearpage\n"
    macros = [_OTHER_SIGNS] if any(r"\kmxchar" in piece for piece in floats) else []
    return "\n".join([r"% Needs \usepackage{booktabs}.", *macros, *floats])


class _Cell(NamedTuple):
    latex: str
    width: int
    lines: int


def _floats(table: Table) -> Iterator[str]:
    """The table in as many pieces as it takes to fit the page's width and height."""
    numeric = numeric_columns(table)
    for may_stack in (False, True):  # Two lines for each row read better than a table cut in two.
        cells = [
            [_cell(text, numeric[j], i == 0, may_stack) for j, text in enumerate(row)]
            for i, row in enumerate([table.columns, *shown(table)])
        ]
        widths = [max(cell.width for cell in column) + 2 for column in zip(*cells, strict=True)]
        if sum(widths) <= PAGE_DIGITS:
            break
    heights = [max(cell.lines for cell in row) for row in cells]
    texts = [
        [_MARKED.get(table.mark(i, j), "{}").format(cell.latex) for j, cell in enumerate(row)]
        for i, row in enumerate(cells, start=-1)
    ]
    aligned = ["r" if is_numeric else "l" for is_numeric in numeric]
    caption = " ".join([f"{table.title}.", *table.legend()])
    for group in fitting_groups(widths, table.keys, PAGE_DIGITS):
        for page in fitting_groups(heights, 1, PAGE_LINES):
            header, *rows = ("    " + " & ".join(texts[i][j] for j in group) + r" \\" for i in page)
            lines = [
                r"\begin{table}[htbp]",
                r"  \centering\footnotesize\setlength{\tabcolsep}{4pt}",
                rf"  \caption{{{_text(caption)}}}\smallskip",
                rf"  \begin{{tabular}}{{{''.join(aligned[j] for j in group)}}}",
                r"    \toprule",
                header,
                r"    \midrule",
                *rows,
                r"    \bottomrule",
                r"  \end{tabular}",
                r"\end{table}",
            ]
            yield "\n".join(lines) + "\n"
            caption = f"{table.title} (continued)."


def _cell(text: str, is_numeric: bool, is_heading: bool, may_stack: bool) -> _Cell:
    """Stacked, a spread goes under its figure, and "(p=2)" under its name. Long names wrap."""
    lines = re.split(r" (?=[(\[])", text, maxsplit=1) if may_stack and is_numeric else [text]
    width = max(map(_width, lines))
    if width > LONGEST_NAME and (is_heading or not is_numeric):
        height = math.ceil(1.3 * _width(text) / LONGEST_NAME)
        return _Cell(_wrapped(_text(text), is_numeric), LONGEST_NAME, height)
    if len(lines) == 1:
        return _Cell(_text(text), width, 1)
    upper, lower = map(_text, lines)
    return _Cell(rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{upper}\\{lower}\end{{tabular}}", width, 2)


def _width(text: str) -> int:
    """In digits, as pdfLaTeX sets it."""
    codes = _text(text).count(r"\kmxchar")
    return len(text) + 9 * codes - sum(sign in NARROW for sign in text) // 3


def _wrapped(text: str, is_numeric: bool) -> str:
    ragged = r"\raggedleft" if is_numeric else r"\raggedright"
    breakable = text.replace(r"\_", r"\_\allowbreak{}")
    return rf"\parbox[t]{{{LONGEST_NAME * DIGIT_POINTS:.0f}pt}}{{{ragged} {breakable}\strut}}"


def _text(text: str) -> str:
    signs = unicodedata.normalize("NFC", " ".join(text.split()))
    escaped = re.sub(r"(?<![\w-])-(?=\d)", "$-$", "".join(map(_sign, signs)))
    escaped = re.sub("-(?=-)", "-{}", escaped)
    # After a rule or a row's end, these would be read as part of the command.
    return "{}" + escaped if escaped.startswith(("[", "*")) else escaped


def _sign(sign: str) -> str:
    if sign in _ESCAPES:
        return _ESCAPES[sign]
    if sign.isprintable() and (sign.isascii() or sign in _KNOWN):
        return sign
    if greek := _GREEK.get(sign):
        return f"$\\{greek}$"
    return rf"\kmxchar{{{sign if sign.isprintable() else ''}}}{{{ord(sign):04X}}}"
