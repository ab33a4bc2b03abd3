"""From the distances of all channels to one strength of evidence for each sensor and row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from commonspace.detection.history import History
from commonspace.detection.incidents.evidence import (
    FADING,
    MACHINE,
    Cause,
    Evidence,
    Level,
)
from commonspace.detection.series.channels import Channel, stride_of
from commonspace.solvers.series.filters import add_excess

SHORT = 16
"""Windows up to this length say whether a row is faulty now. Longer ones linger after a fault."""

# These are strengths, in which 1 is the threshold for an alert.
_OFF = 0.5
_STRONG = 1.4  # Evidence that is not new must be stronger, to begin an episode.
_LONGER = 4  # times the length that places a fault, up to which windows add their evidence

_READINGS = 4.0  # how much more the readings count than the rest, in naming a sensor

# For so many rows a distance is not yet remembered, so that a fault does not excuse itself.
_LEAST_DELAY = 64

_COINCIDING = {("summary", SHORT), ("shape", SHORT), ("residual", 4)}
_MANY = 5  # sensors
_RARE = 0.65  # the mean logarithm of those distances over their 99% quantiles, so about twice


@dataclass(frozen=True)
class Distances:
    """One channel's distances in a chunk of rows."""

    channel: Channel
    ends: np.ndarray  # (windows,) positions in the chunk
    values: np.ndarray  # (sensors, 1 + windows), starting with the last of the chunk before
    latest: np.ndarray  # (rows,) each row's place in `values`, or -1 if history has restarted since

    @classmethod
    def of(
        cls,
        channel: Channel,
        ends: np.ndarray,
        distances: np.ndarray,
        ages: np.ndarray,
        history: History,
    ) -> "Distances":
        values = history.with_earlier(("latest", channel.kind, channel.length), distances, 1)
        stride = stride_of(channel.length)
        latest = (np.arange(1, len(ages) + 1) + history.n_rows % stride) // stride
        return cls(channel, ends, values, np.where(ages >= channel.least_age, latest, -1))

    def recent(self, history: History) -> np.ndarray:
        """For each window, the greatest distance of those well before it, faded by their age."""
        name, stride = (self.channel.kind, self.channel.length), stride_of(self.channel.length)
        delay = max(2 * self.channel.length, _LEAST_DELAY) // stride
        recent = history.faded_maximum(name, self.values[:, 1:], delay, (1 - FADING) ** stride)
        return history.with_earlier(("recent", name), recent, 1)


def _since_jump(single: Distances, n_tracks: int, history: History) -> np.ndarray:
    """(tracks, rows): how long ago the residual first jumped, within the last four rows.

    A jump passes the bar, and is at least half as large as any in those rows.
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
    """Add the windows' evidence. Returns the sensors' strengths by the short windows alone."""
    # One row's residual is too unsure for an alert, above all where the row has no past.
    [single] = [one for one in distances if one.channel.length == 1]
    distances = [one for one in distances if one is not single]
    since_jump = _since_jump(single, len(evidence.levels), history)
    lengths = np.unique([one.channel.length for one in distances])
    of_readings, of_residuals, fresh = np.zeros(
        (3, len(lengths), *evidence.levels.shape), np.float32
    )
    for one in distances:
        channel, n_sensors = one.channel, len(one.values)
        tracks = slice(MACHINE, None) if channel.kind == "machine" else slice(n_sensors)
        at = lengths.searchsorted(channel.length), tracks
        spreads, recent = channel.spreads * threshold, one.recent(history)
        plain = of_residuals if channel.kind == "residual" else of_readings
        add_excess(one.values, channel.bars, recent, spreads, one.latest, plain[at], fresh[at])
    plain = np.add(of_residuals, of_readings, out=of_residuals)

    cells = tracks_off, rows = np.nonzero(plain.sum(axis=0) >= _OFF**2)
    if len(rows):
        squares = plain[:, tracks_off, rows]
        # The shortest window with half of the best evidence places the fault most closely.
        length = lengths[np.argmax(4 * squares >= squares.max(axis=0), axis=0)]
        # Far longer windows may still hold an earlier fault, and must not make a blip look new.
        counts = lengths[:, None] <= _LONGER * np.maximum(length, SHORT)
        strength = np.sqrt(squares.sum(axis=0, where=counts))
        novelty = np.sqrt(fresh[:, tracks_off, rows].sum(axis=0, where=counts))
        is_sudden = fresh[:, tracks_off, rows][lengths <= SHORT].sum(axis=0) >= 1
        # Weak evidence from a long window cannot be placed, and would only drag an incident out.
        is_placed = length <= _LONGER * SHORT
        evidence.levels[cells] = np.select(
            [is_sudden, novelty >= 1, strength >= _STRONG, is_placed],
            [Level.SUDDEN, Level.NEW, Level.STRONG, Level.OFF],
            Level.CALM,
        )
        evidence.strengths[cells], evidence.lengths[cells] = strength, length
        # A broken relation raises the residuals of both sensors, but only one's readings change.
        # Long windows linger after a fault, so the rows that only they point to count for little.
        direct = np.sqrt(of_readings[:, tracks_off, rows].sum(axis=0, where=counts))
        evidence.weights[cells] = (strength + _READINGS * direct) / np.maximum(length, SHORT)
        evidence.causes[cells] = np.where(direct < _OFF, Cause.RESIDUAL, Cause.MODEL)
        since_window = (history.n_rows + rows + 1) % np.maximum(length // 8, 1)
        # If the shortest window is off at all, the fault has only just begun.
        evidence.since_start[cells] = np.where(squares[0] > 0, since_jump[cells], length // 2)
        evidence.since_end[cells] = since_window + length - 1
    return np.asarray(np.sqrt(plain[lengths <= SHORT, :MACHINE].sum(axis=0)))


def add_coincidences(evidence: Evidence, distances: Sequence[Distances]) -> None:
    """Add the moments at which many sensors at once do what each of them rarely does.

    A sensor's bar is raised by the spikes in its training, so this is how such a moment shows.
    """
    short = [one for one in distances if (one.channel.kind, one.channel.length) in _COINCIDING]
    if not short or len(short[0].values) < _MANY:
        return
    rarity = np.zeros((len(short[0].values), len(short[0].latest)), np.float32)
    for one in short:
        logs = np.log(np.fmax(one.values / one.channel.highs[:, None].astype(np.float32), 1))
        logs[np.isinf(one.channel.bars)] = 0
        rarity += logs[:, one.latest] * (one.latest >= 0)
    rows = np.flatnonzero(np.count_nonzero(rarity > _RARE * len(short), axis=0) >= _MANY)
    evidence.levels[MACHINE, rows], evidence.lengths[MACHINE, rows] = Level.LEAP, SHORT
    evidence.strengths[MACHINE, rows] = np.maximum(evidence.strengths[MACHINE, rows], 1)
    evidence.weights[MACHINE, rows] = 1
    evidence.since_start[MACHINE, rows], evidence.since_end[MACHINE, rows] = 0, SHORT - 1
