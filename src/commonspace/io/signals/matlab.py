"""Waveforms in MATLAB files."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from commonspace.core.errors import InputError
from commonspace.core.extras import require
from commonspace.io.signals.spool import Spool
from commonspace.io.tables.names import words
from commonspace.io.tables.sheet import listed
from commonspace.signals.pieces import Signal

_RATE_NAMES = {"fs", "sr", "rate", "samplerate", "samplingrate", "samplingfrequency"}
_TIME_NAMES = {"t", "time", "times", "timestamp", "seconds"}
_BATCH_ROWS = 2**20
_HDF5_VERSION = 2


def open_matlab(path: Path, spool: Spool) -> tuple[Signal, list[str]]:
    """The file's longest vectors and matrices are the channels. A scalar `fs` gives the rate."""
    if scipy.io.matlab.matfile_version(path)[0] != _HDF5_VERSION:
        return _signal(path, scipy.io.loadmat(path), spool)
    require("matlab", f"Reading {path}")
    import h5py

    with h5py.File(path) as file:
        return _signal(path, file, spool)


def _without_file_number(names: list[str]) -> list[str]:
    """Drop a start that all names share and that ends in a number, as `X097_` in `X097_DE_time`."""
    shared = re.match(r".*\d_", os.path.commonprefix(names))  # noqa: RUF071 (They are no paths.)
    return [name.removeprefix(shared[0]) or name for name in names] if shared else names


def _signal(path: Path, file: Mapping[str, Any], spool: Spool) -> tuple[Signal, list[str]]:
    variables = {name: file[name] for name in sorted(file) if not name.startswith(("__", "#"))}
    numeric = {
        name: value
        for name, value in variables.items()
        if getattr(value, "ndim", 0) == 2 and value.dtype.kind in "iuf" and value.size
    }
    rates = {
        name: float(value[0, 0])
        for name, value in numeric.items()
        if value.size == 1 and "".join(words(name)) in _RATE_NAMES
    }
    numeric = {name: value for name, value in numeric.items() if name.lower() not in _TIME_NAMES}
    n_rows = max((max(value.shape) for value in numeric.values()), default=0)
    if n_rows < 2:
        raise InputError(f"{path} has no vector of numbers. It has: {listed(list(variables))}.")
    longest = {name: value for name, value in numeric.items() if max(value.shape) == n_rows}
    channels = []
    for name, value in zip(_without_file_number(list(longest)), longest.values(), strict=True):
        width = min(value.shape)
        channels += [name] if width == 1 else [f"{name} {j}" for j in range(1, width + 1)]
    samples = spool.begin(len(channels))
    for start in range(0, n_rows, _BATCH_ROWS):
        rows = slice(start, start + _BATCH_ROWS)
        parts = [v[rows] if v.shape[0] == n_rows else v[:, rows].T for v in longest.values()]
        samples.append(np.hstack(parts))
    scalars = {name for name, value in numeric.items() if value.size == 1}
    unused = [name for name in variables if name not in {*longest, *scalars}]
    notes = [f"{path}: left out {listed(unused)}, as no waveform of {n_rows:,} samples."]
    rate = next(iter(rates.values()), None)
    return Signal(samples, tuple(channels), str(path), rate=rate), notes if unused else []
