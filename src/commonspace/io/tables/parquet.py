"""Reading a Parquet file, or a folder whose Parquet files are the parts of one table."""

import re
from pathlib import Path

import pandas as pd
import pyarrow
import pyarrow.dataset
import pyarrow.parquet

from commonspace.core.errors import InputError
from commonspace.io.tables.limits import check_shape, check_size
from commonspace.io.tables.sheet import TEXT, Sheet

SUFFIXES = (".parquet", ".pq", ".parq")


def in_counting_order(path: Path) -> list[str | int]:
    """A sort key that compares digits as numbers, so that `part.2` comes before `part.10`."""
    return [int(s) if s.isdecimal() else s for s in re.split(r"(\d+)", path.as_posix())]


def _parts(folder: Path) -> list[Path]:
    """The folder's files in order, except hidden ones and markers such as `_SUCCESS`."""
    parts = [
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(s.startswith((".", "_")) for s in path.relative_to(folder).parts)
    ]
    others = sorted(path.name for path in parts if path.suffix.lower() not in (*SUFFIXES, ""))
    if others or not parts:
        holds = others[0] if others else "no file"
        raise InputError(f"{folder} is not a folder of Parquet parts: it holds {holds}.")
    return sorted(parts, key=in_counting_order)


def _read_folder(folder: Path, parts: list[Path]) -> pyarrow.Table:
    """Join the parts into one table. A subfolder such as `site=north` gives a column `site`."""
    schemas = [pyarrow.parquet.read_schema(part) for part in parts]
    for part, schema in zip(parts, schemas, strict=True):
        if odd := sorted(set(schema.names) ^ set(schemas[0].names)):
            raise InputError(f"Only one of {parts[0]} and {part} has the column {odd[0]!r}.")
    files = list(map(str, parts))
    options = {"format": "parquet", "partitioning": "hive", "partition_base_dir": str(folder)}
    first = pyarrow.dataset.dataset(files, **options).schema
    schema = pyarrow.unify_schemas([first, *schemas], promote_options="permissive")
    return pyarrow.dataset.dataset(files, schema, **options).to_table()


def read_parquet(path: Path) -> Sheet:
    parts = _parts(path) if path.is_dir() else [path]
    check_size(path, sum(part.stat().st_size for part in parts))
    sizes = [pyarrow.parquet.read_metadata(part) for part in parts]
    check_shape(path, sum(size.num_rows for size in sizes), sizes[0].num_columns)
    table = _read_folder(path, parts) if path.is_dir() else pyarrow.parquet.ParquetFile(path).read()
    return sheet_of(path, table)


def sheet_of(path: Path, table: pyarrow.Table) -> Sheet:
    decimals = {field.name for field in table.schema if pyarrow.types.is_decimal(field.type)}
    cells = table.to_pandas()
    keep_index = any(cells.index.names) or isinstance(cells.index, pd.DatetimeIndex)
    cells = cells.reset_index(drop=not keep_index, allow_duplicates=True).rename(columns=str)
    other = cells.select_dtypes(["object", "category"], exclude="string").columns
    return Sheet(
        path,
        cells.astype(dict.fromkeys(other, TEXT)).set_axis(cells.index + 1),
        point_columns=frozenset(j for j, name in enumerate(cells) if name in decimals),
    )
