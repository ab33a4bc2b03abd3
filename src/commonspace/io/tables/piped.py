"""Reading delimited text from a pipe, either all at once or as the rows arrive."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from io import BufferedIOBase
from pathlib import Path
from queue import Queue
from threading import Thread

from commonspace.core.errors import InputError
from commonspace.io.tables.delimited import parse_delimited
from commonspace.io.tables.limits import MOST_BYTES, check_size
from commonspace.io.tables.names import key
from commonspace.io.tables.sheet import Sheet
from commonspace.io.tables.text import as_utf8

NAME = Path("standard input")
_READ_BYTES, _READS_AHEAD = 2**16, 128
_LONGEST_ROW = 2**24  # bytes
_LINES_WITHOUT_HEADER = 10  # `tail -f` starts with this many lines, and omits the header.
_OVERLAP_ROWS = 50  # This many earlier rows are parsed again with each batch.


def read_whole(stream: BufferedIOBase, encoding: str | None) -> Sheet:
    data = stream.read(MOST_BYTES + 1)
    check_size(NAME, len(data))
    return parse_delimited(NAME, as_utf8(NAME, data, encoding))


def _arrivals(stream: BufferedIOBase) -> Iterator[bytes]:
    """Yield, each time, all the bytes that have arrived since the last time.

    One read from a pipe gives at most 64 kB, and scoring such small batches is slow. So a thread
    keeps reading while the caller works on the previous batch.
    """
    waiting: Queue[bytes | OSError] = Queue(_READS_AHEAD)

    def receive() -> None:
        # Read the raw stream. A buffered read holds a lock that Python needs in order to exit.
        source = getattr(stream, "raw", stream)
        try:
            while data := source.read(_READ_BYTES):
                waiting.put(data)
            waiting.put(b"")
        except OSError as error:
            waiting.put(error)

    Thread(target=receive, daemon=True).start()
    while True:
        parts = []
        for _ in range(max(1, waiting.qsize())):
            if isinstance(part := waiting.get(), OSError):
                raise part
            parts.append(part)
        yield b"".join(parts)
        if not parts[-1]:
            return


def _whole_lines(stream: BufferedIOBase, encoding: str | None) -> Iterator[list[bytes]]:
    """Yield batches of complete lines in UTF-8. An unfinished row waits for the next batch."""
    rest = b""
    for data in _arrivals(stream):
        rest += data
        if b"\0" in rest[:100]:
            raise InputError(f"{NAME} is binary or UTF-16. Give the file's name instead.")
        end = rest.rfind(b"\n") + 1
        if end and rest.count(b'"', 0, end) % 2 == 0:  # Otherwise a quoted cell is still open.
            yield as_utf8(NAME, rest[:end], encoding).splitlines(keepends=True)
            rest = rest[end:]
        elif len(rest) > _LONGEST_ROW:
            raise InputError(f"{NAME} has a row that does not end. Is a quote left open?")
    if rest.strip():
        yield as_utf8(NAME, rest + b"\n", encoding).splitlines(keepends=True)


def _header_end(lines: list[bytes], columns: Sequence[str]) -> int | None:
    """The index of the first line of data, or None if that line has not arrived yet.

    It is the first line with a digit below the header. The header is the first line that contains
    one of the names in `columns`.
    """
    for number, line in enumerate(lines):
        if any(key(column) in key(line.decode()) for column in columns):
            rows = (i for i in range(number + 1, len(lines)) if re.search(rb"\d", lines[i]))
            return next(rows, None)
    if len(lines) >= _LINES_WITHOUT_HEADER and all(re.search(rb"\d", line) for line in lines[-8:]):
        raise InputError(
            f"{NAME} has no header that names the column {columns[0]!r}. To follow a file from its "
            "header on, use: tail -n +1 -f FILE"
        )
    return None


def sheets_of(
    stream: BufferedIOBase, encoding: str | None, columns: Sequence[str]
) -> Iterator[tuple[Sheet, int]]:
    """Yield a sheet whenever rows arrive, with the number of its first rows that are not new.

    Each sheet repeats the last rows of the one before, so that the format of numbers and times is
    not judged from a single row. The header is the line that names one of the `columns`. Row
    numbers count from the start of the whole input.
    """
    head: list[bytes] = []
    body: list[bytes] = []
    n_dropped, last_row = 0, 0
    for lines in _whole_lines(stream, encoding):
        body += lines
        if not head:
            # A column named by a number means that the model's training file had no header.
            if (end := 0 if columns[0].isdigit() else _header_end(body, columns)) is None:
                continue
            head, body = [b"", *body[:end]], body[end:]
        try:
            sheet = parse_delimited(NAME, b"".join(head + body))
        except InputError as error:
            raise InputError(renumbered(str(error), n_dropped)) from error
        cells = sheet.cells.set_axis(sheet.cells.index + n_dropped)
        if len(cells) and cells.index[-1] > last_row:
            yield replace(sheet, cells=cells), int((cells.index <= last_row).sum())
            last_row = cells.index[-1]
            # Keep the last rows for the next batch. Cut at the start of a row, because a quoted
            # cell may span several lines.
            surplus = sheet.cells.index[-_OVERLAP_ROWS:][0] - len(head)
            body, n_dropped = body[surplus:], n_dropped + surplus
    if not last_row:
        raise InputError(f"{NAME} has no rows of data below a header that names {columns[0]!r}.")


def renumbered(message: str, offset: int) -> str:
    """Add `offset` to the row number in an error message, to count the lines already dropped."""
    return re.sub(r"(row|line) (\d+)", lambda m: f"{m[1]} {int(m[2]) + offset}", message, count=1)
