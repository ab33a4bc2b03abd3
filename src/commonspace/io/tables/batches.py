"""Reading a long table as several sheets, so that its text is never in memory all at once."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet

from commonspace.core.errors import InputError
from commonspace.io.tables import parquet
from commonspace.io.tables.delimited import parse_delimited
from commonspace.io.tables.formats import Options, naming_damage, read_sheet
from commonspace.io.tables.piped import renumbered
from commonspace.io.tables.sheet import Sheet
from commonspace.io.tables.text import as_utf8

_BATCH_BYTES, _BATCH_CELLS = 2**23, 2**21
_LONGEST_QUOTED_CELL = 10_000  # lines


def read_batches(path: Path, options: Options) -> Iterator[Sheet]:
    """Parquet and plain delimited text come in batches, and any other table as one sheet."""
    suffix = path.suffix.lower()
    is_long = path.is_file() and path.stat().st_size > _BATCH_BYTES
    if is_long and suffix in parquet.SUFFIXES:
        batches = _of_parquet(path)
    elif is_long and suffix in (".csv", ".tsv", ".txt", ".dat") and _has_one_byte_line_ends(path):
        batches = _of_text(path, options.encoding)
    else:
        yield read_sheet(path, options)
        return
    with naming_damage(path):
        yield from batches
    pyarrow.default_memory_pool().release_unused()


def _has_one_byte_line_ends(path: Path) -> bool:
    with path.open("rb") as file:
        opening = file.read(2**20)
    return b"\n" in opening and b"\0" not in opening


def _of_parquet(path: Path) -> Iterator[Sheet]:
    with pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
        n_before = 0
        for batch in file.iter_batches(max(1, _BATCH_CELLS // file.metadata.num_columns)):
            sheet = parquet.sheet_of(path, pyarrow.Table.from_batches([batch]))
            yield replace(sheet, cells=sheet.cells.set_axis(sheet.cells.index + n_before))
            n_before += len(batch)


def _of_text(path: Path, encoding: str | None) -> Iterator[Sheet]:
    """Each batch is parsed below the lines that stand above the file's first row."""
    size = path.stat().st_size
    # The batches have equal sizes, since a few last rows might not show the format of numbers.
    batch_bytes = size // (1 + size // _BATCH_BYTES) + 1
    head, n_dropped = None, 0
    with path.open("rb") as file:
        while data := file.read(batch_bytes):
            data += file.readline()
            for _ in range(_LONGEST_QUOTED_CELL):
                if b'"' not in data or data.count(b'"') % 2 == 0:
                    break
                data += file.readline()
            text = (head or b"") + as_utf8(path, data, encoding)
            try:
                sheet = parse_delimited(path, text)
            except InputError as error:
                raise InputError(renumbered(str(error), n_dropped)) from error
            if sheet.cells.empty:
                continue
            is_first = head is None
            if head is None:
                head = text.removesuffix(text.split(b"\n", sheet.cells.index[0] - 1)[-1])
            cells = sheet.cells.set_axis(sheet.cells.index + n_dropped)
            yield replace(sheet, cells=cells, notes=sheet.notes if is_first else ())
            n_lines = np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n"))
            n_dropped += int(n_lines) - head.count(b"\n")
    if head is None:
        raise InputError(f"{path} has no rows of data.")
