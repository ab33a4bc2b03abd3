"""Reading a text file, which may be compressed, and converting it to UTF-8."""

import bz2
import codecs
import gzip
import lzma
import zipfile
from collections.abc import Callable
from compression import zstd
from pathlib import Path
from typing import Any

from commonspace.core.errors import InputError
from commonspace.io.tables.limits import check_size

_CHUNK_BYTES = 2**26

# With this handler, the UTF-8 decoder reads any byte that is not UTF-8 as Windows-1252.
_OR_WINDOWS = "commonspace.windows-1252"
codecs.register_error(
    _OR_WINDOWS,
    lambda error: (error.object[error.start : error.end].decode("cp1252"), error.end),  # type: ignore[union-attr]
)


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
    ".zst": zstd.open,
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
    """Convert a file's bytes to UTF-8. By default they are UTF-8, Windows-1252 or marked UTF-16."""
    if encoding is None and data.isascii() and b"\0" not in data[:10_000]:
        return data  # Decoding would hold two more copies of a large file.
    is_marked = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    default = "utf-16" if is_marked else "utf-8"
    try:
        text = data.decode(encoding or default, "strict" if encoding else _OR_WINDOWS)
    except (LookupError, UnicodeError) as error:
        tried = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise InputError(
            f"{path} cannot be read as {tried}: {error}. Name its encoding with --encoding, such "
            "as cp850 or cp1251."
        ) from error
    if "\0" in text[:10_000]:
        raise InputError(
            f"{path} is not text. Other formats go by their extension, and UTF-16 without a "
            "byte-order mark needs --encoding utf-16-le."
        )
    return text.removeprefix("\ufeff").encode()
