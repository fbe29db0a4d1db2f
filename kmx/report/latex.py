"""Tables as booktabs LaTeX, cut to fit the page of a plain article."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kmx.analysis.table import BEST, CLOSE, UNTESTED, Table
from kmx.report.layout import fitting_groups, numeric_columns, shown

PAGE_DIGITS = 74  # Bold ones, in the small type of a table.
NARROW = set(" .,()[]")
PAGE_LINES = 44
LONGEST_NAME = 22
WAITING_FLOATS = 12  # LaTeX holds only so many before they must be put on pages.

_MARKED = {BEST: r"\textbf{%s}", CLOSE: r"\textit{%s}", UNTESTED: "%s?", "": "%s"}
_STACKED = r"\begin{tabular}[t]{@{}r@{}}%s\end{tabular}"
_WRAPPED = r"\parbox[t]{101pt}{\ragged%s %s\strut}"  # As wide as LONGEST_NAME digits.
_FLOAT = r"""\begin{table}[htbp]
  \centering\footnotesize\setlength{\tabcolsep}{4pt}
  \caption{%s}\smallskip
  \begin{tabular}{%s}
    \toprule
%s
    \midrule
%s
    \bottomrule
  \end{tabular}
\end{table}
"""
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
    caption = " ".join([f"{table.title}.", *table.legend()])
    for group in fitting_groups(widths, table.keys, PAGE_DIGITS):
        aligned = "".join("r" if numeric[j] else "l" for j in group)
        for page in fitting_groups(heights, 1, PAGE_LINES):
            marked = (
                [_MARKED[table.mark(i - 1, j)] % cells[i][j].latex for j in group] for i in page
            )
            header, *rows = (rf"    {' & '.join(row)} \\" for row in marked)
            yield _FLOAT % (_text(caption), aligned, header, "\n".join(rows))
            caption = f"{table.title} (continued)."


def _cell(text: str, is_numeric: bool, is_heading: bool, may_stack: bool) -> _Cell:
    """Stacked, a spread goes under its figure, and "(p=2)" under its name. Long names wrap."""
    lines = re.split(r" (?=[(\[])", text, maxsplit=1) if may_stack and is_numeric else [text]
    width = max(map(_width, lines))
    if width > LONGEST_NAME and (is_heading or not is_numeric):
        breakable = _text(text).replace(r"\_", r"\_\allowbreak{}")
        wrapped = _WRAPPED % ("left" if is_numeric else "right", breakable)
        return _Cell(wrapped, LONGEST_NAME, math.ceil(1.3 * _width(text) / LONGEST_NAME))
    joined = r"\\".join(map(_text, lines))
    return _Cell(_STACKED % joined if len(lines) > 1 else joined, width, len(lines))


def _width(text: str) -> int:
    """In digits, as pdfLaTeX sets it."""
    codes = _text(text).count(r"\kmxchar")
    return len(text) + 9 * codes - sum(sign in NARROW for sign in text) // 3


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
