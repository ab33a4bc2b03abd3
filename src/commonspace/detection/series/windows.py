"""Combine the distances of all channels into one strength of evidence for each sensor and row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from commonspace.detection.history import History
from commonspace.detection.incidents.evidence import (
    FADING,
    MACHINE,
    STRIDES_PER_WINDOW,
    Cause,
    Evidence,
    Level,
)
from commonspace.detection.series.channels import Channel, stride_of
from commonspace.solvers.series.filters import add_excess

SHORT = 16
"""Windows up to this length say whether a row is faulty now. Longer ones linger after a fault."""

# The next two are strengths of evidence, on a scale where 1 is the alert threshold.
_OFF = 0.5  # Weaker evidence is ignored.
_STRONG = 1.4  # Evidence that is not new must be stronger, to begin an episode.
# Windows add their evidence if they are at most this many times as long as the one that locates the
# fault.
_LONGER = 4

# In choosing the sensor to blame, evidence from its readings gets this extra weight.
_READINGS = 4.0

# A distance counts as recent only after at least this many rows. Otherwise the start of a fault
# would raise the bar for the rest of it, and the fault would never count as new.
_LEAST_DELAY = 64

# A coincidence is a row in which at least _MANY sensors have rare distances in these channels.
_COINCIDING = {("summary", SHORT), ("shape", SHORT), ("residual", 4)}
_MANY = 5  # sensors
# Distances are rare if the mean of log(distance / 99% quantile) exceeds this: a ratio of about 2.
_RARE = 0.65


@dataclass(frozen=True)
class Distances:
    """One channel's distances in a chunk of rows."""

    channel: Channel
    ends: np.ndarray  # (windows,) positions in the chunk
    values: np.ndarray  # (sensors, 1 + windows), starting with the last of the chunk before
    latest: np.ndarray  # (rows,) each row's latest window in `values`, or -1 soon after a restart

    @classmethod
    def of(
        cls,
        channel: Channel,
        ends: np.ndarray,
        distances: np.ndarray,
        ages: np.ndarray,
        history: History,
    ) -> Distances:
        """Prepend the previous chunk's last distance, and find each row's latest window."""
        values = history.with_earlier(("latest", channel.kind, channel.length), distances, 1)
        stride = stride_of(channel.length)
        latest = (np.arange(1, len(ages) + 1) + history.n_rows % stride) // stride
        return cls(channel, ends, values, np.where(ages >= channel.least_age, latest, -1))

    def recent(self, history: History) -> np.ndarray:
        """Return, for each window, the largest distance well before it, discounted by its age."""
        name, stride = (self.channel.kind, self.channel.length), stride_of(self.channel.length)
        delay = max(2 * self.channel.length, _LEAST_DELAY) // stride
        recent = history.faded_maximum(name, self.values[:, 1:], delay, (1 - FADING) ** stride)
        return history.with_earlier(("recent", name), recent, 1)


def _since_jump(single: Distances, n_tracks: int, history: History) -> np.ndarray:
    """Return how many rows ago the residual first jumped, looking at the last four rows.

    A jump is a one-row distance that passes the bar, and is at least half of the largest in those
    rows. The result has the shape (tracks, rows), and is 0 where there is no jump.
    """
    joined, n_rows = history.with_earlier("sizes", single.values[:, 1:], 3), len(single.latest)
    by_lag = [joined[:, 3 - lag :][:, :n_rows] for lag in range(4)]
    least = np.fmax(np.fmax.reduce(by_lag) / 2, single.channel.bars[:, None])
    since = np.zeros((n_tracks, n_rows), np.int8)
    for lag, sizes in enumerate(by_lag):
        since[: len(sizes)][sizes > least] = lag
    return since


def add_windows(
    evidence: Evidence, distances: Sequence[Distances], threshold: float, history: History
) -> np.ndarray:
    """Add the windows' evidence to `evidence`, in place.

    A track's strength is the root sum of squares of its channels' evidence, over `threshold`. Its
    novelty is the same with each bar raised to the channel's recent distances, which tells a new
    fault from a repeat. Returns the strengths (columns, rows) from the short windows alone.
    """
    # A single row's residual is too noisy for an alert, especially just after a restart. Here it
    # only dates the start of a fault.
    [single] = [measured for measured in distances if measured.channel.length == 1]
    distances = [measured for measured in distances if measured is not single]
    since_jump = _since_jump(single, len(evidence.levels), history)
    lengths = np.unique([measured.channel.length for measured in distances])
    of_readings, of_residuals, new_squares = np.zeros(
        (3, len(lengths), *evidence.levels.shape), np.float32
    )
    for measured in distances:
        channel, n_sensors = measured.channel, len(measured.values)
        tracks = slice(MACHINE, None) if channel.kind == "machine" else slice(n_sensors)
        at = lengths.searchsorted(channel.length), tracks
        spreads, recent = channel.spreads * threshold, measured.recent(history)
        target = of_residuals if channel.kind == "residual" else of_readings
        add_excess(
            measured.values,
            channel.bars,
            recent,
            spreads,
            measured.latest,
            target[at],
            new_squares[at],
        )
    all_squares = np.add(of_residuals, of_readings, out=of_residuals)

    cells = tracks_off, rows = np.nonzero(all_squares.sum(axis=0) >= _OFF**2)
    if len(rows):
        squares = all_squares[:, tracks_off, rows]
        # The shortest window with at least half of the best evidence locates the fault best.
        length = lengths[np.argmax(4 * squares >= squares.max(axis=0), axis=0)]
        # Much longer windows are left out. They may still cover an earlier fault, which would make
        # a brief disturbance look new.
        is_counted = lengths[:, None] <= _LONGER * np.maximum(length, SHORT)
        strength = np.sqrt(squares.sum(axis=0, where=is_counted))
        novelty = np.sqrt(new_squares[:, tracks_off, rows].sum(axis=0, where=is_counted))
        is_sudden = new_squares[:, tracks_off, rows][lengths <= SHORT].sum(axis=0) >= 1
        # Weak evidence from a long window is ignored. It does not show where the fault is, and
        # would only prolong an incident.
        is_located = length <= _LONGER * SHORT
        evidence.levels[cells] = np.select(
            [is_sudden, novelty >= 1, strength >= _STRONG, is_located],
            [Level.SUDDEN, Level.NEW, Level.STRONG, Level.OFF],
            Level.CALM,
        )
        evidence.strengths[cells], evidence.lengths[cells] = strength, length
        # When the relation between two sensors breaks, both residuals rise, but only the faulty
        # sensor's readings change. So the readings weigh more in the blame. Long windows weigh
        # less, because they still give evidence after a fault has ended.
        reading_strength = np.sqrt(of_readings[:, tracks_off, rows].sum(axis=0, where=is_counted))
        evidence.weights[cells] = (strength + _READINGS * reading_strength) / np.maximum(
            length, SHORT
        )
        evidence.causes[cells] = np.where(reading_strength < _OFF, Cause.RESIDUAL, Cause.MODEL)
        since_window = (history.n_rows + rows + 1) % np.maximum(length // STRIDES_PER_WINDOW, 1)
        # If the shortest window gives any evidence, the fault began within the last few rows.
        # Otherwise its start is put at the middle of the window that locates it.
        evidence.since_start[cells] = np.where(squares[0] > 0, since_jump[cells], length // 2)
        evidence.since_end[cells] = since_window + length - 1
    return np.asarray(np.sqrt(all_squares[lengths <= SHORT, :MACHINE].sum(axis=0)))


def add_coincidences(evidence: Evidence, distances: Sequence[Distances]) -> None:
    """Add evidence to the machine's track where many sensors have rare distances at once.

    Spikes in the training raise a sensor's bar, so such a row may pass no single sensor's bar.
    """
    short = [
        measured
        for measured in distances
        if (measured.channel.kind, measured.channel.length) in _COINCIDING
    ]
    if not short or len(short[0].values) < _MANY:
        return
    rarity = np.zeros((len(short[0].values), len(short[0].latest)), np.float32)
    for measured in short:
        logs = np.log(
            np.fmax(measured.values / measured.channel.highs[:, None].astype(np.float32), 1)
        )
        logs[np.isinf(measured.channel.bars)] = 0
        rarity += logs[:, measured.latest] * (measured.latest >= 0)
    rows = np.flatnonzero(np.count_nonzero(rarity > _RARE * len(short), axis=0) >= _MANY)
    evidence.levels[MACHINE, rows], evidence.lengths[MACHINE, rows] = Level.LEAP, SHORT
    evidence.strengths[MACHINE, rows] = np.maximum(evidence.strengths[MACHINE, rows], 1)
    evidence.weights[MACHINE, rows] = 1
    evidence.since_start[MACHINE, rows], evidence.since_end[MACHINE, rows] = 0, SHORT - 1
