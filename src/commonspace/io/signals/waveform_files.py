"""`read_frames`, which cuts the waveforms in files into frames."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.io.signals.columns import (
    FOLDER,
    NOTES,
    PathLike,
    as_list,
    files_among,
    spelled_as,
    times_of,
)
from commonspace.io.signals.matlab import open_matlab
from commonspace.io.signals.sound import LOSSY_SUFFIXES, SOUND_SUFFIXES, open_array, open_sound
from commonspace.io.signals.spool import Spool
from commonspace.io.tables.batches import read_batches
from commonspace.io.tables.formats import Options, files_in, naming_damage, tables_in
from commonspace.io.tables.roles import TIME
from commonspace.io.tables.selection import Selection
from commonspace.io.tables.sheet import Sheet, listed
from commonspace.signals.cutting import RECORDING, check_rate, table_of_frames
from commonspace.signals.pieces import Signal
from commonspace.signals.spectra import Spectra, check_same_rate
from commonspace.signals.transformer import fitted_step

_MOST_CHANNELS = 1000
_LONGEST_STEP = 3  # usual steps between the times. Anything longer is a gap.
_CLOCK_TOLERANCE = 0.01


def _is_sound(path: Path) -> bool:
    return path.suffix.lower() in SOUND_SUFFIXES + LOSSY_SUFFIXES


def _waveforms_in(folder: Path) -> list[Path]:
    return list(filter(_is_sound, files_in(folder))) or tables_in(folder)


def holds_sound(paths: Sequence[Path]) -> bool:
    """Whether a sound file is named, or a folder has more of them than other files."""
    for path in paths:
        files = files_in(path) if path.is_dir() else []
        if _is_sound(path) or 2 * sum(map(_is_sound, files)) > len(files):
            return True
    return False


def read_frames(
    paths: PathLike | Sequence[PathLike],
    *,
    model: Any = None,
    rate: float | None = None,
    frame: float | None = None,
    channels: Sequence[str] = (),
    ignore: Sequence[str] = (),
    time: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read waveforms as the commands do, and cut them into frames for `Spectra`.

    The samples stay in their files, or go to a temporary one, until they are transformed.

    Parameters
    ----------
    paths : path or list of paths
        WAV, FLAC or AIFF files, `.mat` or `.npy` files, tables, or folders of such files.
    model : Spectra or Pipeline, default=None
        If given, its channels and its frames' length are taken, and its rate for a file with none.
    rate : float, default=None
        The samples in a second, for files that do not say.
    frame : float, default=None
        A frame's length in seconds. None chooses it as `cut_frames` does.
    channels : list of str, default=()
        The names of those to use. By default all are.
    ignore : list of str, default=()
        Channels or columns to leave out.
    time : str, default=None
        A table's column of times, which is checked against the rate. None finds it.
    encoding : str, default=None
        As in `read_recordings`.
    sheet : str, default=None
        As in `read_recordings`.

    Returns
    -------
    pandas.DataFrame of shape (n_frames, 3)
        As from `cut_frames`, with the name of each file's `folder`, which is often its label.
        `attrs["notes"]` has what you should know of how the files were read.

    Examples
    --------
    >>> import numpy as np
    >>> import soundfile
    >>> from commonspace import read_frames
    >>> soundfile.write("fan.wav", np.zeros(8000), 8000)
    >>> read_frames("fan.wav", frame=0.1)["frame"].iloc[0]
    <800 rows of channel 1>
    """
    if rate is not None:
        check_rate(rate)
    spectra = None if model is None else fitted_step(model, Spectra)
    known = spectra.file_options_ if spectra else {}
    options = Options(encoding or known.get("encoding"), sheet, time)
    chosen = list(spectra.feature_names_in_) if spectra else as_list(channels) or None
    ignore, usual_rate = as_list(ignore), rate or (spectra.rate_ if spectra else None)
    files = files_among(paths, _waveforms_in)
    spool, notes, assumed = Spool(), [], []
    signals: list[Signal] = []
    for path in files:
        with naming_damage(path):
            signal, more = _open(path, spool, options, usual_rate, chosen, ignore)
        if signal.rate is None:
            if usual_rate is None:
                raise InputError(f"{path} does not say its sampling rate. Give it with --rate.")
            signal = replace(signal, rate=usual_rate)
            assumed += [] if rate else [str(path)]
        elif rate:
            check_same_rate(signal, rate, "--rate puts it")
        if spectra:
            check_same_rate(signal, spectra.rate_, "the training recordings were")
        elif signals and signals[0].rate:
            check_same_rate(signal, signals[0].rate, signals[0].name)
        chosen = chosen or _all_but(ignore, signal)
        names = spelled_as(chosen, signal.channels, path)
        if others := tuple(name for name in names if name not in chosen):
            more.append(f"{path}: not used: {listed(others)}.")
        remembered = {"encoding": options.encoding}
        signals.append(replace(signal, channels=names, file_options=remembered, unused=others))
        notes += more
    if assumed:
        notes.append(f"Taken to have the model's rate of {usual_rate:g} Hz: {listed(assumed, 3)}.")
    table = table_of_frames(signals, spectra.frame_ if spectra else frame)
    table[FOLDER] = table[RECORDING].map({str(path): path.absolute().parent.name for path in files})
    table.attrs[NOTES] = notes
    return table


def _all_but(ignore: Sequence[str], signal: Signal) -> list[str]:
    """A table's columns are left out as it is read, and other files' channels here."""
    if len(signal.channels) > _MOST_CHANNELS:
        raise InputError(
            f"{signal.name} has {len(signal.channels):,} channels; the limit is {_MOST_CHANNELS:,}."
        )
    if not (channels := [name for name in signal.channels if name not in ignore]):
        raise InputError(f"{signal.name} has no channel left to use.")
    return channels


def _open(
    path: Path,
    spool: Spool,
    options: Options,
    rate: float | None,
    channels: list[str] | None,
    ignore: Sequence[str],
) -> tuple[Signal, list[str]]:
    suffix = path.suffix.lower()
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty.")
    if suffix in LOSSY_SUFFIXES:
        raise InputError(
            f"{path} is compressed in a way that alters its spectrum. Use WAV or FLAC."
        )
    if suffix in SOUND_SUFFIXES:
        signal, notes = open_sound(path)
    elif suffix == ".mat":
        signal, notes = open_matlab(path, spool)
    elif suffix == ".npy":
        signal, notes = open_array(path), []
    else:
        return _of_table(path, spool, options, rate, channels, ignore)
    if channels is None and (unknown := [name for name in ignore if name not in signal.channels]):
        raise InputError(
            f"{path} has no channel {unknown[0]!r}. It has: {listed(signal.channels)}."
        )
    return signal, notes


def _of_table(
    path: Path,
    spool: Spool,
    options: Options,
    rate: float | None,
    channels: list[str] | None,
    ignore: Sequence[str],
) -> tuple[Signal, list[str]]:
    samples, notes, time = None, [], options.time
    for sheet in read_batches(path, options):
        if samples is None:
            selection = Selection.from_sheet(sheet, {}, ignore, options)
            reasons = selection.reasons()
            if channels is None:
                for name in ignore:
                    sheet.position(name)  # It raises the error that lists the columns.
                channels = [name for names in selection.columns.values() for name in names]
                notes = [f"{path}: not used ({why}): {listed(n)}." for why, n in reasons.items()]
            spelled_as(channels, sheet.names, path)
            if not time and TIME in reasons and selection.clock:
                time = ",".join(selection.clock.columns)
            samples, notes = spool.begin(len(channels)), [*sheet.notes, *notes]
        assert channels
        rows = np.column_stack([sheet.values(name) for name in channels])
        if np.isnan(rows).any():
            row, column = np.argwhere(np.isnan(rows))[0]
            raise InputError(f"{sheet.where(channels[column], row)} is empty, in a waveform.")
        if time and rate:
            _check_times(sheet, time, options, rate)
        samples.append(rows)
    assert samples is not None and channels
    return Signal(samples, tuple(channels), str(path)), notes


def _check_times(sheet: Sheet, column: str, options: Options, rate: float) -> None:
    """The times may be rounded, and plain numbers may count thousandths or millionths."""
    times, unit = times_of(sheet, column, options)
    steps = np.diff(times)
    if not (steps > 0).any() and not (steps < 0).any():
        return
    tick = np.median(np.abs(steps[np.abs(steps) > 0]))
    if (is_leap := (steps < 0) | (steps > _LONGEST_STEP * tick)).any():
        raise InputError(
            f"{sheet.where(column, int(is_leap.argmax()) + 1)}: the time leaps or goes back. A "
            "waveform's rows must be evenly spaced, oldest first, with a file for each recording."
        )
    span, seconds = np.nansum(steps), len(steps) / rate
    units = [1] if unit == "seconds" and not sheet.has(unit) else [1, 1e3, 1e6, 1e9]
    if all(abs(span - seconds * n) > _CLOCK_TOLERANCE * span + tick for n in units):
        raise InputError(
            f"{sheet.path}: the times in {column!r} advance by {span / len(steps):.4g} a row, "
            f"which does not fit a rate of {rate:g} Hz."
        )
