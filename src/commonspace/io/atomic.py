"""Writing files so that a failure leaves the old one, or none.

Each writer fills a scratch file of its own beside the output, and holds a lock on it meanwhile.
The system releases that lock even if the writer is killed, so the next writer to the folder can
tell an abandoned scratch file from one in use, and delete it.
"""

import os
import re
import stat
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

if sys.platform != "win32":
    import fcntl

_SCRATCH_PREFIX = ".commonspace-partial-"
_SCRATCH_NAME = re.compile(re.escape(_SCRATCH_PREFIX) + r"[0-9a-f]{32}(\.[^.]*)?")
_SECONDS_UNTIL_ABANDONED = 24 * 3600  # Age decides only where there are no locks.


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the suffix of `path`, which it replaces if the block succeeds.

    The scratch file exists already, and is empty. A file that is replaced keeps its permissions.
    """
    output = Path(path)
    target = output.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {output}: its folder does not exist.")
    _delete_abandoned(target.parent)
    scratch = target.with_name(f"{_SCRATCH_PREFIX}{uuid.uuid4().hex}{output.suffix}")
    # What replaces a private file must not be readable while it is written, either.
    mode = 0o600 if target.exists() else 0o666
    with _errors_naming(output, scratch), _reserved(scratch, mode):
        yield scratch
        with scratch.open("rb+") as written:
            _copy_permissions(target, scratch)
            os.fsync(written.fileno())
        scratch.replace(target)


def write_csv(frame: Any, path: Path) -> None:
    """Write a table of results, with the same bytes on every system."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic(path) as scratch:
        frame.to_csv(scratch, index=False, float_format="%.6g", lineterminator="\n")


@contextmanager
def _reserved(scratch: Path, mode: int) -> Iterator[None]:
    """Create `scratch`, keep it locked during the block, and delete it if it is still there."""
    descriptor = _create_locked(scratch, mode)
    try:
        yield
    finally:
        if descriptor is not None:
            os.close(descriptor)
        scratch.unlink(missing_ok=True)


def _create_locked(scratch: Path, mode: int) -> int | None:
    """Create `scratch`, and return the descriptor that holds its lock, if there is one."""
    while True:
        descriptor = os.open(scratch, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode)
        if sys.platform == "win32":  # Windows cannot rename a file that is open.
            os.close(descriptor)
            return None
        with suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        if scratch.exists():
            return descriptor
        # Another writer took it for abandoned in the moment before it was locked.
        os.close(descriptor)


def _delete_abandoned(folder: Path) -> None:
    """Delete the scratch files of killed writers. Failing to do so must not stop a write."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if _SCRATCH_NAME.fullmatch(entry.name) and entry.is_file(follow_symlinks=False):
                with suppress(OSError):
                    _delete_unless_in_use(Path(entry.path))


def _delete_unless_in_use(scratch: Path) -> None:
    if sys.platform != "win32":
        with scratch.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return
            except OSError:
                pass  # This file system has no locks.
            else:
                scratch.unlink()
                return
    if time.time() - scratch.stat().st_mtime > _SECONDS_UNTIL_ABANDONED:
        scratch.unlink()


def _copy_permissions(target: Path, scratch: Path) -> None:
    """Give `scratch` the mode of `target` and, as far as we may, its group and owner."""
    try:
        status = target.stat()
    except FileNotFoundError:
        return
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(scratch, -1, status.st_gid)
            os.chown(scratch, status.st_uid, -1)
    with suppress(PermissionError):  # File systems without modes, such as FAT, refuse this.
        scratch.chmod(stat.S_IMODE(status.st_mode))


@contextmanager
def _errors_naming(output: Path, scratch: Path) -> Iterator[None]:
    """Report a failure to write `scratch` as one to write `output`, the name that people know."""
    try:
        yield
    except OSError as error:
        # A full disk is reported with an error number, but no file name.
        nameless = error.errno is not None and error.filename is None
        if not nameless and scratch.name not in str(error):
            raise
        if error.errno is None:
            raise OSError(str(error).replace(str(scratch), str(output))) from None
        raise OSError(error.errno, os.strerror(error.errno), str(output)) from None
