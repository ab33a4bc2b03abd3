"""Reading a text file, which may be compressed, and converting it to UTF-8."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow
from bs4 import UnicodeDammit

from commonspace.core.errors import InputError
from commonspace.io.tables.limits import check_size

_CHUNK_BYTES = 2**26


def _open_only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        names = [name for name in names if not name.startswith("__MACOSX/")]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files. Unpack the one to be read.")
        return archive.open(names[0])


COMPRESSIONS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pyarrow.input_stream(path, "zstd"),
    ".zip": _open_only_member,
}


def unpacked_name(path: Path) -> Path:
    """`path` without the suffix of its compression, if it has one."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


def _read_bytes(path: Path) -> bytes:
    if (opener := COMPRESSIONS.get(path.suffix.lower())) is None:
        return path.read_bytes()
    chunks = []
    with opener(path) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            chunks.append(chunk)
            check_size(path, sum(map(len, chunks)))
    return b"".join(chunks)


def read_utf8(path: Path, encoding: str | None) -> bytes:
    return as_utf8(path, _read_bytes(path), encoding)


def as_utf8(path: Path, data: bytes, encoding: str | None) -> bytes:
    """Convert a file's bytes to UTF-8.

    Without an `encoding`, a byte-order mark decides. If there is none, UTF-8 is tried first, and
    then Windows-1252.
    """
    if encoding is None:
        text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup
    else:
        try:
            text = data.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise InputError(f"{path} cannot be read as {encoding}: {error}.") from error
    if text is None or "\0" in text[:10_000]:
        raise InputError(
            f"{path} is not text. Other formats go by their extension, and UTF-16 without a "
            "byte-order mark needs its encoding named: utf-16-le."
        )
    return text.encode()
