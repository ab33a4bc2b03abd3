"""Writing a table, part by part, in the format that the file's extension names.

No format turns text into a formula, and a table that a format cannot hold is an error.
"""

import csv
import io
import json
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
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
"""The name that stands for standard input or standard output."""

Write = Callable[[pd.DataFrame], None]
"""A function that adds rows to a table. Every call must give the same columns."""

_JSON_LINES = (".jsonl", ".ndjson")
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
_EXCEL_DIGITS = 15
_EXCEL_FIRST_DAY = pd.Timestamp("1900-03-01")  # Excel wrongly takes 1900 for a leap year.
_NOT_WRITTEN = ".json .xls .xlsm .xlsb .ods .mat .npy .npz .arff .html .model .zip .xz"
_LONGEST_HEADER = 2**25  # characters


def _escape_formulas(cells: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells
    cells = cells.astype("string")
    risky = cells.str.match(r"\s*[=+\-@]|[\t\r]").fillna(False)
    if not risky.any():
        return cells
    risky &= ~cells.str.fullmatch(rf"\s*(?:{NUMBER})\s*").fillna(False)
    return cells.mask(risky, "'" + cells)


def _escaped_names(names: Sequence[str]) -> list[str]:
    return list(_escape_formulas(pd.Series(names)))


def _separator(path: Path) -> str:
    return "\t" if _format_of(path) == ".tsv" else ","


def _format_of(path: Path) -> str:
    """The extension that names the format, such as `.csv` for `scores.CSV.gz`."""
    return unpacked_name(path).suffix.lower()


@contextmanager
def _delimited(sink: Any, separator: str = ",") -> Iterator[Write]:
    is_first = True

    def write(table: pd.DataFrame) -> None:
        nonlocal is_first
        columns = [pyarrow.array(_escape_formulas(cells)) for _, cells in table.items()]
        header = _escaped_names(table.columns)
        options = pyarrow.csv.WriteOptions(include_header=is_first, delimiter=separator)
        pyarrow.csv.write_csv(pyarrow.table(columns, header), sink, options)
        sink.flush()
        is_first = False

    yield write


def _numpy_times(times: pd.Series) -> pd.Series:
    """The times or durations in pandas' usual types. A Parquet file may give Arrow's instead."""
    if not isinstance(times.dtype, pd.ArrowDtype):
        return times
    return pyarrow.array(times).to_pandas(date_as_object=False).set_axis(times.index)


def _time_precision(times: pd.Series) -> str:
    """The coarsest unit, from milliseconds down, that holds all the times or durations exactly."""
    if times.dt.unit == "ns" and (_ticks(times) % 1000).any():
        return "nanoseconds"
    per_millisecond = {"us": 10**3, "ns": 10**6}.get(times.dt.unit, 1)
    return "microseconds" if (_ticks(times) % per_millisecond).any() else "milliseconds"


def _ticks(times: pd.Series) -> np.ndarray:
    return np.asarray(times.dropna().astype("int64"))


def _iso_8601(times: pd.Series) -> pd.Series:
    """Times or durations as text, with every digit and with any offset from UTC."""
    options = {"timespec": _time_precision(times)} if times.dtype.kind == "M" else {}
    return times.map(lambda time: time.isoformat(**options), na_action="ignore")


def _python_rows(table: pd.DataFrame) -> Iterator[list[Any]]:
    """Each row as a list of Python objects, with None for a missing value."""
    for part in chunks(len(table), table.shape[1]):
        yield from table.iloc[part].astype(object).to_numpy(na_value=None).tolist()


def _spell_infinities(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind == "f" and cells.isin([np.inf, -np.inf]).any():
        return cells.astype(object).replace({np.inf: "Infinity", -np.inf: "-Infinity"})
    return cells


def _for_json(cells: pd.Series) -> pd.Series:
    """The column with text in place of times and infinities, for which JSON has no type."""
    if cells.dtype.kind in "mM":
        return _iso_8601(_numpy_times(cells))
    return _spell_infinities(cells)


@contextmanager
def _json_lines(sink: Any) -> Iterator[Write]:
    # pandas' `to_json` keeps at most 15 decimal places, which is too few for a small p-value.
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode

    def write(table: pd.DataFrame) -> None:
        table = pd.DataFrame({name: _for_json(cells) for name, cells in table.items()})
        names = list(table.columns)
        for part in chunks(len(table), len(names)):
            rows = (dict(zip(names, row, strict=True)) for row in _python_rows(table.iloc[part]))
            sink.write("".join(f"{encode(row)}\n" for row in rows).encode())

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


def _for_excel(cells: pd.Series) -> pd.Series:
    """The column as it is if Excel has a type that holds its values, and otherwise as text."""
    if cells.dtype.kind in "iu":
        is_long = cells.astype(float).abs() >= 10**_EXCEL_DIGITS
        return cells.astype("string") if is_long.any() else cells
    if cells.dtype.kind in "fb":
        return _spell_infinities(cells)
    if cells.dtype.kind not in "mM":
        return cells.astype("string")
    cells = _numpy_times(cells)
    earliest = _EXCEL_FIRST_DAY if cells.dtype.kind == "M" else pd.Timedelta(0)
    has_offset = isinstance(cells.dtype, pd.DatetimeTZDtype)
    if has_offset or _time_precision(cells) != "milliseconds" or (cells < earliest).any():
        return _iso_8601(cells)
    return cells


def _write_excel_row(sheet: Any, position: int, row: Sequence[Any], names: Sequence[str]) -> None:
    # At text that is too long, XlsxWriter drops the rest of the row and only returns a code.
    if sheet.write_row(position, 0, row):
        lengths = [len(str(cell).encode("utf-16")) for cell in row]  # Excel counts in UTF-16.
        longest = names[lengths.index(max(lengths))]
        raise InputError(
            f"Excel holds {_EXCEL_CHARACTERS:,} characters in a cell, and row {position + 1}, "
            f"column {longest[:40]!r} has more. Write .csv or .parquet instead."
        )


@contextmanager
def _temporary_file_errors(output: Path) -> Iterator[None]:
    """Report XlsxWriter's failure to write its temporary files as an `OSError` about `output`."""
    from xlsxwriter.exceptions import FileCreateError

    try:
        yield
    except (OSError, FileCreateError) as error:
        cause = error if isinstance(error, OSError) else error.args[0]
        # The traceback holds an open archive. If that were released only at exit, after its
        # buffer, Python would print a second error.
        traceback.clear_frames(cause.__traceback__)
        reason = f"{cause.strerror} in the temporary folder {tempfile.gettempdir()}, while writing"
        raise OSError(f"{reason} {output}.") from None


def _close_temporary_files(sheet: Any) -> None:
    """Close what XlsxWriter leaves open after an error, so that its folder can be removed."""
    for file in sheet.fh, sheet.row_data_fh:
        with suppress(OSError):
            file.close()


@contextmanager
def _excel(path: Path, output: Path) -> Iterator[Write]:
    """Write a workbook to `path`. Errors call it `output`."""
    import xlsxwriter

    # XlsxWriter keeps the rows in temporary files, and compresses them when the book is closed.
    # It does not clean up after an error, so it gets a folder that is removed in any case.
    archive, n_written = io.BytesIO(), 0
    options = {
        "constant_memory": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
        "use_zip64": True,
    }
    with ExitStack() as stack:
        with _temporary_file_errors(output):
            folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            book = xlsxwriter.Workbook(archive, options | {"tmpdir": folder})
            sheet = book.add_worksheet()
        stack.callback(_close_temporary_files, sheet)
        # By default, text that looks like a formula or a link would become one.
        sheet.add_write_handler(str, type(sheet).write_string)
        sheet.freeze_panes(1, 0)

        def write(table: pd.DataFrame) -> None:
            nonlocal n_written
            check_rows(output, n_written + len(table))
            if len(names := list(table.columns)) > _EXCEL_COLUMNS:
                raise InputError(
                    f"Excel holds {_EXCEL_COLUMNS:,} columns, and {output} needs {len(names):,}. "
                    "Write .csv or .parquet instead."
                )
            table = pd.DataFrame({name: _for_excel(cells) for name, cells in table.items()})
            with _temporary_file_errors(output):
                if not n_written:
                    sheet.set_column(0, len(names) - 1, 20)
                    _write_excel_row(sheet, 0, names, names)
                for row in _python_rows(table):
                    n_written += 1
                    _write_excel_row(sheet, n_written, row, names)

        yield write
        with _temporary_file_errors(output):
            book.close()
    path.write_bytes(archive.getbuffer())


def check_format(path: Path) -> None:
    """Refuse the extension of a format that cannot be written, rather than write CSV under it."""
    inner = _format_of(path)
    is_packed_binary = inner != path.suffix.lower() and inner in (".xlsx", *parquet.SUFFIXES)
    if {inner, path.suffix.lower()} & set(_NOT_WRITTEN.split()) or is_packed_binary:
        raise InputError(f"Cannot write a table as {path}. Use .csv, .parquet, .jsonl or .xlsx.")


def check_rows(path: Path, n_rows: int) -> None:
    """Refuse more rows than the format of `path` can hold below its header."""
    if path.suffix.lower() == ".xlsx" and n_rows >= _EXCEL_ROWS:
        raise InputError(f"Excel holds {_EXCEL_ROWS - 1:,} rows. Write .csv or .parquet instead.")


@contextmanager
def table_writer(path: Path) -> Iterator[Write]:
    """Yield a function that adds rows to `path`. The file appears only if the block succeeds.

    An existing file that looks like predictions is replaced only by a table with the same columns.
    `io.overwriting` gives the reason, and checks all other files before the work starts.
    """
    existing = header_of(path) if path != STANDARD and path.is_file() else None
    required = _escaped_names(existing) if existing and ends_with_predictions(existing) else None
    with ExitStack() as stack:
        writer: AbstractContextManager[Write]
        if path == STANDARD:
            writer = _delimited(sys.stdout.buffer)
        elif _format_of(path) == ".xlsx":
            writer = _excel(stack.enter_context(atomic(path)), path)
        elif _format_of(path) in parquet.SUFFIXES:
            writer = _parquet(stack.enter_context(atomic(path)))
        else:
            sink = stack.enter_context(pyarrow.output_stream(stack.enter_context(atomic(path))))
            is_json = _format_of(path) in _JSON_LINES
            writer = _json_lines(sink) if is_json else _delimited(sink, _separator(path))
        write = stack.enter_context(writer)

        def write_if_columns_match(table: pd.DataFrame) -> None:
            if _escaped_names(table.columns) != required:
                raise InputError(
                    f"{path} exists and has other columns than this command writes, so it is not "
                    "replaced. Choose another name, or delete it."
                )
            write(table)

        yield write_if_columns_match if required else write


def ends_with_predictions(names: list[str]) -> bool:
    """Whether the last columns are those that `score` writes for a model that is no `Detector`."""
    if "component_1" in names:
        last = names[names.index("component_1") :]
        if last == [f"component_{j + 1}" for j in range(len(last))]:
            return True
    if "predicted" not in names:
        return False
    after = names[names.index("predicted") + 1 :]
    return after == ["score"] or all(name.startswith("probability_") for name in after)


def header_of(path: Path) -> list[str] | None:
    """The names of a table's columns, or None if `table_writer` cannot have written the file.

    Text with no lines, such as JSON Lines without rows, gives an empty list.
    """
    try:
        if _format_of(path) in parquet.SUFFIXES:
            return list(pyarrow.parquet.read_schema(path).names)
        if _format_of(path) == ".xlsx":
            return _excel_header(path)
        with _open_text(path) as text:
            lines = iter(partial(text.readline, _LONGEST_HEADER), "")
            if _format_of(path) in _JSON_LINES:
                return list(json.loads(next(lines, "{}")).keys()) or _no_header(text)
            return next(csv.reader(lines, delimiter=_separator(path)), []) or _no_header(text)
    except Exception:  # Each library raises different errors for a file of another kind.
        return None


def has_unquoted_header(path: Path) -> bool:
    """Whether the file is CSV or TSV that starts without a quote. We quote every column's name."""
    if _format_of(path) in (".xlsx", *parquet.SUFFIXES, *_JSON_LINES):
        return False
    with _open_text(path) as text:
        return text.read(1) != '"'


def _open_text(path: Path) -> io.TextIOWrapper:
    return io.TextIOWrapper(pyarrow.input_stream(path), "utf-8", newline="")


def _no_header(rest: io.TextIOWrapper) -> list[str] | None:
    """After an empty first line, further text shows that someone else wrote the file."""
    return None if rest.read(1) else []


def _excel_header(path: Path) -> list[str] | None:
    with pd.ExcelFile(path, engine="calamine") as book:
        if len(book.sheet_names) > 1:  # Someone has added a sheet.
            return None
        first_row = pd.read_excel(book, header=None, nrows=1, dtype=object, na_filter=False)
    return list(map(str, first_row.iloc[0]))
