"""A temporary file for the samples of formats that cannot be read a stretch at a time."""

import os
import tempfile
import weakref
from dataclasses import dataclass
from threading import Lock

import numpy as np

from commonspace.core.errors import InputError

_MOST_IN_MEMORY = 2**24  # bytes
_FLOAT_BYTES = 8


class Spool:
    """It is deleted when nothing refers to it any more, or when the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MOST_IN_MEMORY)  # noqa: SIM115
        self._lock = Lock()
        weakref.finalize(self, self._file.close)

    def begin(self, width: int) -> SpooledRows:
        """Start an array at the end of the file. Only the latest array can grow."""
        return SpooledRows(self, self._file.seek(0, os.SEEK_END), width)

    def write(self, rows: np.ndarray) -> None:
        with self._lock:
            self._file.seek(0, os.SEEK_END)
            try:
                self._file.write(np.ascontiguousarray(rows, float).data)
                self._file.flush()
            except OSError as error:
                raise InputError(
                    f"The samples cannot be kept in {tempfile.gettempdir()}: {error.strerror}. "
                    "Set TMPDIR to a folder with room for them."
                ) from error

    def read_into(self, rows: np.ndarray, offset: int) -> None:
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(rows.reshape(-1).data)


@dataclass
class SpooledRows:
    """One array in a spool."""

    spool: Spool
    offset: int  # in bytes
    width: int
    n_rows: int = 0

    def append(self, rows: np.ndarray) -> None:
        self.spool.write(rows)
        self.n_rows += len(rows)

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(self.n_rows)
        values = np.empty((stop - start, self.width))
        self.spool.read_into(values, self.offset + int(start) * self.width * _FLOAT_BYTES)
        return values
