"""Tables as booktabs LaTeX, for a page of one column or two."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeGuard

from kmx.analysis.table import (
    BEST,
    CLOSE,
    UNTESTED,
    Estimate,
    Numeral,
    Table,
    Value,
    fitting_groups,
    told_apart,
)

# Widths in bold digits, in the small type of a table.
COLUMN_DIGITS = 48  # One of two columns.
PAGE_DIGITS = 74  # A plain article.
SPREAD_DIGITS = 100  # Both columns.
LEAST_SCALE = 0.65  # A paper's table shrinks this far before it is cut.
NARROW = set(" .,()[]")
PAGE_LINES = 44
LONGEST_NAME = 22
STACKED_HEADING = 10
WAITING_FLOATS = 12  # LaTeX holds only so many before they must be put on pages.

_MARKED = {BEST: r"\textbf{%s}", CLOSE: r"\textit{%s}", UNTESTED: "%s?", "": "%s"}
_STACKED = r"\begin{tabular}[t]{@{}r@{}}%s\end{tabular}"
_WRAPPED = r"\parbox[t]{101pt}{\ragged%s %s\strut}"  # As wide as LONGEST_NAME digits.
_SIGNED = r"\rlap{$^{%s}$}"  # In the gap between columns, so that digits stay aligned.
_FLOAT = r"""\begin{%(float)s}[htbp]
  \centering\footnotesize\setlength{\tabcolsep}{%(gap)dpt}
  \caption{%(caption)s}%(label)s\smallskip
  %(tabular)s
  \par\smallskip\parbox{\linewidth}{%(notes)s}
\end{%(float)s}
"""
_TABULAR = r"""\begin{tabular}{%s}
    \toprule
%s
    \bottomrule
  \end{tabular}"""
_FITTED = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%s}"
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
    packages = "booktabs" + ",graphicx" * any(table.is_main for table in tables)
    return "\n".join([rf"% Needs \usepackage{{{packages}}}.", *macros, *floats])


class _Typeset(NamedTuple):
    latex: str
    width: int
    lines: int


def _floats(table: Table) -> Iterator[str]:
    """The table in as many pieces as it takes to fit the page's width and height."""
    paper = table.is_main
    table, room = (_with_powers(table), SPREAD_DIGITS) if paper else (table, PAGE_DIGITS)
    numeric = table.numeric_columns()
    for may_stack in (False, True):  # Two lines for each row read better than a table cut in two.
        cells = [
            [
                _cell(text, numeric[j], i < 0, may_stack, "" if i < 0 else table.mark(i, j))
                for j, text in enumerate(row)
            ]
            for i, row in enumerate([table.columns, *table.shown()], start=-1)
        ]
        widths = [max(cell.width for cell in column) + 2 for column in zip(*cells, strict=True)]
        if sum(widths) <= room:
            break
    heights = [max(cell.lines for cell in row) for row in cells]
    ruled = (1, len(cells) - table.totals)
    label = re.sub(r"[^\w-]+", "-", table.label, flags=re.ASCII)
    parts = {
        "caption": _text(f"{table.title}. {table.caption}"),
        "label": label and rf"\label{{tab:{label}}}",
        "notes": _text(" ".join(table.legend())),
        "gap": 5 if paper else 4,
    }
    for group in fitting_groups(widths, table.keys, int(room / LEAST_SCALE) if paper else room):
        aligned = "".join("r" if numeric[j] else "l" for j in group)
        is_wide = sum(widths[j] for j in group) > COLUMN_DIGITS
        parts |= {"float": "table" + "*" * is_wide}
        for page in fitting_groups(heights, 1, PAGE_LINES):
            rows = "\n".join(
                "    \\midrule\n" * (i in ruled or i in page[1:2])
                + rf"    {' & '.join(cells[i][j].latex for j in group)} \\"
                for i in page
            )
            tabular = _TABULAR % (aligned, rows)
            yield _FLOAT % (parts | {"tabular": _FITTED % tabular if paper else tabular})
            parts |= {"caption": _text(f"{table.title} (continued)."), "label": "", "notes": ""}


def _with_powers(table: Table) -> Table:
    """With a column for each row's power of ten, if any row's figures are far from 1."""

    def is_scaled(cell: Value) -> TypeGuard[Estimate]:
        return isinstance(cell, Estimate) and cell.value is not None and cell.decimals is None

    sizes = [[abs(c.value) for c in row if is_scaled(c) and c.value] for row in table.rows]
    if all(0.01 <= max(own) < 1000 for own in sizes if own):
        return table
    rows = []
    for (name, *cells), own in zip(table.rows, sizes, strict=True):
        power = math.floor(math.log10(max(min(own), max(own) / 100))) if own else 0
        for j, cell in enumerate(cells):
            if is_scaled(cell):
                spread = {part: size / 10.0**power for part, size in cell.spread.items()}
                value = (cell.value or 0) / 10.0**power
                cells[j] = replace(cell, value=value, spread=spread, decimals=cell.digits - 1)
        rows.append([name, Numeral(f"e{power}" if own else ""), *told_apart(cells)])
    columns = [table.columns[0], "Unit", *table.columns[1:]]
    return replace(table, columns=columns, rows=rows, keys=2)


def _cell(text: str, is_numeric: bool, is_heading: bool, may_stack: bool, mark: str) -> _Typeset:
    """Stacked, a spread goes under its figure, and "(p=2)" under its name. Long names wrap."""
    is_figure, sign = is_numeric and not is_heading, ""
    if is_figure and (signed := re.fullmatch(r"(.*?) ?([+=−?])", text)):
        text, sign = signed[1], _SIGNED % signed[2].replace("−", "-")
    lines = re.split(r" (?=[(\[])", text, maxsplit=1) if may_stack and is_numeric else [text]
    if may_stack and is_numeric and is_heading:
        wrap = textwrap.TextWrapper(STACKED_HEADING, break_long_words=False, break_on_hyphens=False)
        lines = [part for line in lines for part in wrap.wrap(line)] or [""]
    width = max(map(_width, lines))
    if width > LONGEST_NAME and not is_figure:
        breakable = _text(text).replace(r"\_", r"\_\allowbreak{}")
        wrapped = _WRAPPED % ("left" if is_numeric else "right", breakable)
        return _Typeset(wrapped, LONGEST_NAME, math.ceil(1.3 * _width(text) / LONGEST_NAME))
    first, *rest = map(_figure if is_figure else _text, lines)
    small = r"\scriptsize{}" * is_figure
    joined = r"\\".join([_MARKED[mark] % first + sign, *(small + line for line in rest)])
    powers = max(len(re.findall(r"\de-?\d", line)) for line in lines) if is_figure else 0
    return _Typeset(_STACKED % joined if rest else joined, width + 3 * powers, len(lines))


def _figure(text: str) -> str:
    """With powers of ten in place of exponents."""

    def power(found: re.Match[str]) -> str:
        return found[1] + "$" + r"{\times}" * bool(found[1]) + f"10^{{{found[2]}}}$"

    return re.sub(r"(\d|^)e(-?\d+)", power, _text(text))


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
