"""Writing files so that a failure leaves the old one, or none."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block succeeds."""
    path = Path(path).resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: its folder does not exist.")
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_csv(frame: Any, path: Path) -> None:
    """Write a table of results, with the same bytes on every system."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic(path) as scratch:
        frame.to_csv(scratch, index=False, float_format="%.6g", lineterminator="\n")
