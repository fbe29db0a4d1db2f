"""Text files. ARFF and graphs are recognised here, once the bytes are decoded."""

import re
from dataclasses import replace

from kmx.core.errors import InputError
from kmx.core.files import spreadsheet_encoding
from kmx.core.text import decode
from kmx.data.dataset import Dataset
from kmx.data.readers.delimited import read_delimited
from kmx.data.readers.graph import is_gml, read_graph
from kmx.data.readers.records import TextFile
from kmx.data.source import Source
from kmx.data.spec import DataSpec
from kmx.data.table import Table

GRAPH_SUFFIXES = (".gml", ".edges", ".edgelist")
_MARKUP = re.compile(r'(?i)\s*(<(!doctype|html|table|\?xml)|\{\s*"|\[\s*[\[{]|\{\\rtf)')
_ARFF_RELATION = re.compile(r"(?im)^[ \t]*@relation\s")


def read_text(source: Source, spec: DataSpec) -> Table | Dataset:
    text, encoding = decode(source.content(), source.name, spec.encoding)
    start = text[: 2**16].replace("\r", "\n")
    if "\0" in start:
        raise InputError(
            f"{source.name} holds NUL characters, so it is not text in {encoding}. Name its "
            "encoding with `encoding`, or save the table again as CSV or xlsx."
        )
    if _MARKUP.match(start):
        raise InputError(
            f"{source.name} is a web page, XML, JSON or rich text, which kmx cannot read. Save the "
            "table as CSV or xlsx."
        )
    is_named_graph = source.name.lower().removesuffix(".gz").endswith(GRAPH_SUFFIXES)
    if "@" in start and _ARFF_RELATION.search(start):
        from kmx.data.readers.arff import read_arff

        table = read_arff(text, source.name)
    elif spec.graph or is_named_graph or is_gml(start):
        return read_graph(text, source.name, spec)
    else:
        table = read_delimited(TextFile(source.name, source.open, encoding, len(text)), spec)
    return replace(table, csv_encoding=spreadsheet_encoding(text))
