"""Writing a table, part by part, in the format that its name asks for. Text stays text in each."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow
import pyarrow.csv
import pyarrow.parquet

from commonspace.core.errors import InputError
from commonspace.core.rows import chunks
from commonspace.io.atomic import atomic
from commonspace.io.tables import parquet
from commonspace.io.tables.numbers import NUMBER
from commonspace.io.tables.text import unpacked_name

STANDARD = Path("-")
"""Standard input or output."""

Write = Callable[[pd.DataFrame], None]

_JSON_LINES = (".jsonl", ".ndjson")
_EXCEL_ROWS = 1_048_576
_NOT_WRITTEN = ".json .xls .xlsm .xlsb .ods .mat .npy .npz .arff .html .model .zip .xz"
_HEADER_BYTES = 2**20


def _as_text(cells: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells
    cells = cells.astype("string")
    risky = cells.str.match(r"\s*[=+\-@]|[\t\r]").fillna(False)
    if not risky.any():
        return cells
    risky &= ~cells.str.fullmatch(rf"\s*(?:{NUMBER})\s*").fillna(False)
    return cells.mask(risky, "'" + cells)


@contextmanager
def _delimited(sink: Any, separator: str = ",") -> Iterator[Write]:
    is_first = True

    def write(table: pd.DataFrame) -> None:
        nonlocal is_first
        columns = [pyarrow.array(_as_text(cells)) for _, cells in table.items()]
        header = _as_text(pd.Series(table.columns)).tolist()
        options = pyarrow.csv.WriteOptions(include_header=is_first, delimiter=separator)
        pyarrow.csv.write_csv(pyarrow.table(columns, header), sink, options)
        sink.flush()
        is_first = False

    yield write


@contextmanager
def _json_lines(sink: Any) -> Iterator[Write]:
    def write(table: pd.DataFrame) -> None:
        options = {"lines": True, "date_format": "iso", "double_precision": 15}
        for part in chunks(len(table), table.shape[1]):
            sink.write(table[part].to_json(orient="records", force_ascii=False, **options).encode())

    yield write


@contextmanager
def _parquet(path: Path) -> Iterator[Write]:
    with ExitStack() as stack:
        writer = None

        def write(table: pd.DataFrame) -> None:
            nonlocal writer
            part = pyarrow.Table.from_pandas(table, preserve_index=False)
            if writer is None:
                writer = stack.enter_context(pyarrow.parquet.ParquetWriter(path, part.schema))
            writer.write_table(part.cast(writer.schema))

        yield write


@contextmanager
def _excel(path: Path) -> Iterator[Write]:
    import xlsxwriter

    options = {"constant_memory": True, "remove_timezone": True, "nan_inf_to_errors": True}
    with xlsxwriter.Workbook(
        path, options | {"default_date_format": "yyyy-mm-dd hh:mm:ss"}
    ) as book:
        sheet, n_written = book.add_worksheet(), 0
        sheet.add_write_handler(str, type(sheet).write_string)  # Never a formula or a link.
        sheet.freeze_panes(1, 0)

        def write(table: pd.DataFrame) -> None:
            nonlocal n_written
            check_rows(path, n_written + len(table))
            if not n_written:
                sheet.set_column(0, table.shape[1] - 1, 20)
                sheet.write_row(0, 0, table.columns)
            for row in table.astype(object).where(table.notna(), None).itertuples(index=False):
                n_written += 1
                sheet.write_row(n_written, 0, row)

        yield write


def check_format(path: Path) -> None:
    """Refuse a name that promises a format which is not written."""
    inner = unpacked_name(path).suffix.lower()
    is_packed_binary = inner != path.suffix.lower() and inner in (".xlsx", *parquet.SUFFIXES)
    if {inner, path.suffix.lower()} & set(_NOT_WRITTEN.split()) or is_packed_binary:
        raise InputError(f"Cannot write a table as {path}. Use .csv, .parquet, .jsonl or .xlsx.")


def check_rows(path: Path, n_rows: int) -> None:
    if path.suffix.lower() == ".xlsx" and n_rows >= _EXCEL_ROWS:
        raise InputError(f"Excel holds {_EXCEL_ROWS - 1:,} rows. Write .csv or .parquet instead.")


@contextmanager
def table_writer(path: Path) -> Iterator[Write]:
    """A function that adds rows. A file appears only if the block succeeds."""
    suffix = unpacked_name(path).suffix.lower()
    with ExitStack() as stack:
        writer: AbstractContextManager[Write]
        if path == STANDARD:
            writer = _delimited(sys.stdout.buffer)
        elif suffix == ".xlsx" or suffix in parquet.SUFFIXES:
            writer = (_excel if suffix == ".xlsx" else _parquet)(stack.enter_context(atomic(path)))
        else:
            sink = stack.enter_context(pyarrow.output_stream(stack.enter_context(atomic(path))))
            text = partial(_delimited, separator="\t" if suffix == ".tsv" else ",")
            writer = _json_lines(sink) if suffix in _JSON_LINES else text(sink)
        yield stack.enter_context(writer)


def header_of(path: Path) -> str:
    """Text that holds the names of a table's columns, if `table_writer` could have written it."""
    try:
        if path.suffix.lower() in parquet.SUFFIXES:
            return " ".join(pyarrow.parquet.read_schema(path).names)
        if path.suffix.lower() == ".xlsx":
            return " ".join(map(str, pd.read_excel(path, engine="calamine", nrows=0).columns))
        with pyarrow.input_stream(path) as stream:
            return str(stream.read(_HEADER_BYTES).partition(b"\n")[0].decode(errors="replace"))
    except Exception:  # Each library has errors of its own for a file of another kind.
        return ""
