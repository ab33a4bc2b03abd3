"""Letting processes that read, change and rewrite one file take turns.

The lock is on a second file beside it, because an atomic write replaces the file itself. The
system releases the lock of a process that is killed, and the next one removes the lock file.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

_PREFIX = ".commonspace-lock-"
_NAME_CHARACTERS = 50  # This keeps the lock's name legal. Files that share a lock merely wait.


def taking_turns(path: Path) -> AbstractContextManager[object]:
    """Run the block once no other is running for `path`, even under the name of a symlink to it."""
    target = path.resolve()
    return _locked(target.with_name(_PREFIX + target.name[:_NAME_CHARACTERS]))


if sys.platform == "win32":
    from filelock import FileLock

    def _locked(lock: Path) -> AbstractContextManager[object]:
        return FileLock(lock)

else:
    import fcntl

    # Whether `filelock` removes its file here depends on its version, and removing the file is
    # only safe if every process that waited for it checks afterwards that it is still there.
    @contextmanager
    def _locked(lock: Path) -> Iterator[None]:
        while True:
            descriptor = _open(lock)
            try:
                with suppress(OSError):  # Some network file systems have no locks.
                    fcntl.flock(descriptor, fcntl.LOCK_EX)
                if not _is_still_at(lock, descriptor):
                    continue
                try:
                    yield
                finally:
                    with suppress(OSError):
                        lock.unlink()
                return
            finally:
                os.close(descriptor)

    def _open(lock: Path) -> int:
        flags = os.O_CREAT | os.O_NOFOLLOW
        try:
            return os.open(lock, flags | os.O_RDWR, 0o666)  # NFS locks only files open for writing.
        except PermissionError:  # The file may belong to another user.
            return os.open(lock, flags | os.O_RDONLY, 0o666)

    def _is_still_at(lock: Path, descriptor: int) -> bool:
        try:
            return os.path.samestat(os.fstat(descriptor), lock.stat())
        except FileNotFoundError:
            return False
