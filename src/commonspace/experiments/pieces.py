"""Finished pieces of a search, kept on disk so that a killed run can resume."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import commonspace
from commonspace.io.atomic import atomic

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba")
# These folders change no score. The data that they read have a checksum of their own.
_IRRELEVANT = ("cli", "datasets", "io", "pipeline", "reporting", "runs", "tracking")


def fingerprint(*parts: Any) -> str:
    """A digest of values whose `repr` shows all of them."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@cache
def code_fingerprint() -> str:
    """A digest of the code that results depend on: ours, and the libraries' versions."""
    root = Path(commonspace.__file__).parent
    paths = [p for p in root.rglob("*.py") if p.relative_to(root).parts[0] not in _IRRELEVANT]
    return fingerprint([p.read_bytes() for p in sorted(paths)], list(map(version, _LIBRARIES)))


class Pieces:
    """Arrays by key. A key covers all that its array depends on, so none is ever stale."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._used: set[Path] = set()
        self.resumed = 0

    def _path(self, key: str) -> Path:
        self._used.add(path := self._folder / f"{key}.npy")
        return path

    def get(self, key: str) -> np.ndarray | None:
        try:
            values = np.load(self._path(key))
        except FileNotFoundError, ValueError, EOFError:
            return None
        self.resumed += 1
        return values

    def put(self, key: str, values: np.ndarray) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with atomic(self._path(key)) as scratch:
            np.save(scratch, values)

    def discard(self) -> None:
        """Delete the pieces that this run used, once its results are safely written."""
        for path in self._used:
            path.unlink(missing_ok=True)
