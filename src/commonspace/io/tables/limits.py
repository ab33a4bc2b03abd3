"""Limits on the size of an input, so that a huge file gives an error before memory runs out."""

from pathlib import Path

from commonspace.core.errors import InputError

MOST_BYTES = 4 * 2**30
MOST_COLUMNS = 100_000
MOST_CELLS = 500_000_000


def check_size(path: Path, size: int) -> None:
    """Refuse a file whose unpacked `size`, in bytes, is over the limit."""
    if size > MOST_BYTES:
        raise InputError(f"{path} is too large: the limit is {MOST_BYTES >> 30} GB, unpacked.")


def check_shape(path: Path, rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise InputError(
            f"{path} is too large: the limits are {MOST_COLUMNS:,} columns and {MOST_CELLS:,} "
            f"cells, and it has {columns:,} columns in {rows:,} or more rows."
        )
