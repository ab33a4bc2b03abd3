"""Cutting tables and arrays that are in memory into cycles and frames."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from commonspace.core.errors import InputError
from commonspace.core.tables import as_table, listing
from commonspace.signals.pieces import CYCLE, FRAME, Piece, Signal, as_objects, channel_names

RECORDING = "recording"
LEAST_FRAME, MOST_FRAME = 64, 2**20  # samples

# A `Monitor` needs a few hundred rows to learn from, and a few dozen of each recording to judge.
_FRAMES_IN_ALL, _FRAMES_OF_A_RECORDING = 400, 32
_LONGEST_SECONDS, _SHORT_FRAME = 0.5, 256


def signal_of(values: Any, time: Hashable | None = None, **about: Any) -> Signal:
    """One run or waveform, from an array or a table. `time` is a column, or else the index is."""
    if np.ndim(values) == 1:
        values = values.to_frame() if isinstance(values, pd.Series) else np.reshape(values, (-1, 1))
    table = as_table(values)
    if not isinstance(table, pd.DataFrame):
        return Signal(table, channel_names(table.shape[1]), **about)
    if time is not None:
        table = table.set_index(time)
    elif table.index.dtype.kind not in "fmM":
        return Signal(table.to_numpy(float), tuple(map(str, table.columns)), **about)
    rows = np.column_stack([table.to_numpy(float), as_numbers(table.index)])
    return Signal(rows, tuple(map(str, table.columns)), time=time_name(table.index), **about)


def as_numbers(times: pd.Index | pd.Series) -> np.ndarray:
    """Numbers stay as they are. Dates and durations become seconds."""
    if times.dtype.kind not in "mM":
        return np.asarray(times, float)
    index = pd.Index(times)
    return np.where(index.isna(), np.nan, index.as_unit("us").asi8 / 1e6)


def time_name(times: pd.Index | pd.Series) -> str:
    return "seconds" if times.dtype.kind in "mM" else str(times.name or "time")


def cut_cycles(
    table: pd.DataFrame,
    cycle: Hashable,
    *,
    time: Hashable | None = None,
    channels: Sequence[Hashable] | None = None,
) -> pd.DataFrame:
    """Cut a table that holds many runs into one row for each run, which `Cycles` takes.

    Parameters
    ----------
    table : DataFrame of shape (n_rows, n_columns)
        A pandas or polars frame with a row for each moment of each run.
    cycle : str
        The column that tells the runs apart. A run's rows need not follow each other.
    time : str, default=None
        The column of times. Without one, the rows are taken as evenly spaced.
    channels : list of str, default=None
        The columns that hold curves. None takes all the other columns of numbers, except those
        that have one whole number throughout each run, such as a label or a serial number.

    Returns
    -------
    pandas.DataFrame of shape (n_runs, 1 + n_other_columns)
        Indexed by the runs' names. The column `cycle` holds each run, whose `to_frame()` gives its
        rows. The columns that are no channels follow, with their values in the run's first row.

    Examples
    --------
    >>> import pandas as pd
    >>> from commonspace import cut_cycles
    >>> table = pd.DataFrame({"run": [7, 7, 7, 8, 8], "force": [0, 2, 1, 0, 3], "line": [*"aaabb"]})
    >>> cut_cycles(table, "run")  # doctest: +NORMALIZE_WHITESPACE
                     cycle line
    run
    7    <3 rows of force>    a
    8    <2 rows of force>    b
    """
    table = as_table(table)
    if not isinstance(table, pd.DataFrame):
        raise ValueError("cut_cycles needs a DataFrame. Cycles itself takes a list of arrays.")
    times = [] if time is None else [time]
    if missing := [name for name in (cycle, *times, *(channels or ())) if name not in table]:
        raise ValueError(f"There is no column {missing[0]!r} among {listing(list(table))}.")
    codes, names = pd.factorize(table[cycle])
    if not len(codes) or codes.min() < 0:
        where = f"Row {table.index[codes.argmin()]}" if len(codes) else "The table"
        raise ValueError(f"{where} names no run in the column {cycle!r}.")
    if (codes[1:] < codes[:-1]).any():
        table = table.iloc[np.argsort(codes, kind="stable")]
    edges = np.r_[0, np.bincount(codes).cumsum()]
    others = table.drop(columns=[cycle, *times])
    if channels is None:
        numbers = others.select_dtypes("number")
        channels = [name for name, cells in numbers.items() if not describes_runs(cells, edges)]
    if not channels:
        raise ValueError(f"No column of numbers changes within a run: {listing(list(others))}.")
    signal = signal_of(table[[*channels, *times]].reset_index(drop=True), time)
    pieces = [
        Piece(signal, *ends) for ends in zip(edges.tolist(), edges[1:].tolist(), strict=False)
    ]
    about = others.drop(columns=channels).iloc[edges[:-1]]
    return table_of_cycles(pieces, about.set_axis(pd.Index(names, name=cycle)))


def describes_runs(values: ArrayLike, edges: np.ndarray) -> bool:
    """Whether a column names or labels the runs that start at `edges`, and so is no curve.

    It then has one whole number throughout each run. A column of zeros may be a sensor that is off.
    """
    low, high = (end.reduceat(np.asarray(values, float), edges[:-1]) for end in (np.fmin, np.fmax))
    return bool(not (high > low).any() and not (high % 1 > 0).any() and (np.abs(high) > 0).any())


def table_of_cycles(pieces: Sequence[Piece], about: pd.DataFrame) -> pd.DataFrame:
    table = about.rename(columns={CYCLE: f"{CYCLE}_input"})
    table.insert(0, CYCLE, as_objects(pieces))
    return table


def cut_frames(waveforms: Any, rate: float, *, frame: float | None = None) -> pd.DataFrame:
    """Cut waveforms into frames that overlap by half, which `Spectra` takes.

    Parameters
    ----------
    waveforms : array-like of shape (n_samples,) or (n_samples, n_channels), or a dict of such
        One recording, or several by their names. A DataFrame's columns name the channels.
    rate : float
        The samples in a second.
    frame : float, default=None
        A frame's length in seconds. None takes the longest, of up to half a second, that gives 400
        frames. For new recordings, pass the `frame_` of the fitted `Spectra`.

    Returns
    -------
    pandas.DataFrame of shape (n_frames, 2)
        The column `frame` holds each frame, and `recording` names where it comes from. The index
        has the time of the frame's middle in its recording.

    Examples
    --------
    >>> import numpy as np
    >>> from commonspace import cut_frames
    >>> frames = cut_frames({"a": np.zeros(1000), "b": np.zeros(500)}, rate=1000, frame=0.2)
    >>> frames["recording"].value_counts().to_dict()
    {'a': 9, 'b': 4}
    """
    check_rate(rate)
    named = waveforms if isinstance(waveforms, dict) else {"": waveforms}
    signals = [signal_of(values, name=str(name), rate=rate) for name, values in named.items()]
    return table_of_frames(signals, frame)


def check_rate(rate: float) -> None:
    if not 0 < rate < math.inf:
        raise InputError(f"The rate must be a positive number of samples a second; got {rate!r}.")


def _usual_length(lengths: Sequence[int], rate: float) -> int:
    """A power of two. Frames overlap by half, so each covers twice its share of the samples."""
    longest = min(
        2 * sum(lengths) / _FRAMES_IN_ALL,
        2 * np.median(lengths) / _FRAMES_OF_A_RECORDING,
        max(_LONGEST_SECONDS * rate, _SHORT_FRAME),
        MOST_FRAME,
    )
    return int(2 ** int(math.log2(max(longest, LEAST_FRAME))))


def table_of_frames(signals: Sequence[Signal], frame: float | None) -> pd.DataFrame:
    """The frames of waveforms that share one rate."""
    if not signals:
        raise InputError("No recording is given.")
    rate = signals[0].rate
    assert rate
    lengths = [len(signal.samples) for signal in signals]
    if frame is not None and not LEAST_FRAME - 0.5 < frame * rate < MOST_FRAME + 0.5:
        raise InputError(
            f"A frame must have {LEAST_FRAME} to {MOST_FRAME:,} samples. At {rate:g} Hz that is "
            f"{LEAST_FRAME / rate:.3g} to {MOST_FRAME / rate:.3g} s; got {frame:g}."
        )
    length = _usual_length(lengths, rate) if frame is None else round(frame * rate)
    pieces = []
    for signal, n_rows in zip(signals, lengths, strict=True):
        if n_rows < length:
            raise InputError(
                f"{signal.name or 'The waveform'} has {n_rows:,} sample(s), but one frame takes "
                f"{length:,} ({length / rate:.3g} s)."
            )
        starts = range(0, n_rows - length + 1, length // 2)
        pieces += [Piece(signal, start, start + length) for start in starts]
    middles = np.array([piece.start + length / 2 for piece in pieces]) / rate
    index = pd.TimedeltaIndex((1e6 * middles).round().astype("timedelta64[us]"), name="time")
    names = [piece.signal.name for piece in pieces]
    return pd.DataFrame({FRAME: as_objects(pieces), RECORDING: names}, index)
