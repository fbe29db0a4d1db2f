"""Parquet files."""

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from kmx.data.limits import require_room
from kmx.data.source import Source
from kmx.data.spec import DataSpec
from kmx.data.table import Block, Table


def read_parquet(source: Source, spec: DataSpec) -> Table:
    file = ParquetFile(source.in_memory() if source.is_gzipped else source.path)
    schema = file.schema_arrow
    require_room(source.name, file.metadata.num_rows, len(schema))
    # pandas writes text as large_string. Only string is converted without a step for each cell.
    fields = [
        field.with_type(pa.string()) if field.type == "large_string" else field for field in schema
    ]
    batches = file.read().cast(pa.schema(fields)).to_batches()
    blocks: list[Block] = [batch.columns for batch in batches]
    # pandas stores a nameless index as a column, and a `category` as a dictionary.
    header = ["" if name.startswith("__index_level_") else name for name in schema.names]
    return Table(
        source.name,
        header,
        blocks.__iter__,
        categories={
            at: {}
            for at, kind in enumerate(schema.types)
            if pa.types.is_dictionary(kind) or not header[at]
        },
    )
