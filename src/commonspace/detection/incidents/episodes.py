"""Episodes and incidents.

An episode is a stretch of rows in which one track shows a fault. An incident is the group of
episodes that are put down to one fault.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from commonspace.detection.incidents.evidence import (
    ABSURD_STRENGTH,
    MACHINE,
    STRIDES_PER_WINDOW,
    Cause,
    Evidence,
)

# The nominal chance of a false incident in a normal recording as long as the training data.
CHANCE = 0.01
_LONGEST_SPIKE = 4  # rows
_SHORTEST_DRIFT = 64  # rows
_FLICKER = 16  # rows, for which the evidence may pause while a fault goes on


@dataclass
class Departures:
    """How one sensor's readings departed from their expected values during an episode."""

    largest: float = -1.0
    reading: float = math.nan  # at the largest departure
    expected: float = math.nan
    low: float = math.nan  # the range of the readings
    high: float = math.nan
    below: float = 0.0  # the largest departure downwards, and upwards
    above: float = 0.0
    # The weighted sums of the products of 1, the time and the departure with each other.
    moments: np.ndarray = field(default_factory=lambda: np.zeros((3, 3)))

    def add(
        self, times: np.ndarray, weights: np.ndarray, readings: np.ndarray, expected: np.ndarray
    ) -> None:
        """Update the statistics with more rows. `times` counts rows since the episode began."""
        departures = np.nan_to_num(readings - expected).clip(-1e100, 1e100)
        worst = np.abs(departures).argmax()
        if abs(departures[worst]) > self.largest:
            self.largest = abs(departures[worst])
            self.reading, self.expected = readings[worst], expected[worst]
        self.low = np.fmin.reduce(readings, initial=self.low)
        self.high = np.fmax.reduce(readings, initial=self.high)
        self.below, self.above = (
            max(self.below, -departures.min()),
            max(self.above, departures.max()),
        )
        terms = np.array([np.ones(len(times)), times, departures])
        self.moments += (terms * weights) @ terms.T

    @property
    def weight(self) -> float:
        return float(self.moments[0, 0])

    @property
    def root_mean_square(self) -> float:
        return math.sqrt(self.moments[2, 2] / self.weight) if self.weight else 0.0

    def is_one_sided(self) -> bool:
        """Whether the mean departure is at least half of the root mean square."""
        return bool(4 * self.moments[0, 2] ** 2 >= self.weight * self.moments[2, 2])

    def swings(self) -> bool:
        """Whether the departure went at least a third as far one way as it went the other."""
        return 0 < self.largest <= 3 * min(self.below, self.above)

    def grows_steadily(self) -> bool:
        """Whether the departure grew with time, and a straight line explains most of it."""
        means = self.moments[0] / self.weight
        covariances = self.moments / self.weight - np.outer(means, means)
        _, (_, time_variance, covariance), (_, _, departure_variance) = covariances
        is_growing = covariance * means[2] > 0
        return bool(is_growing and 2 * covariance**2 > time_variance * departure_variance)


@dataclass(eq=False)
class Episode:
    """A stretch in which one track shows a fault. Rows count from the first that the finder saw."""

    track: int
    start: int  # the estimated first row of the fault
    began: int  # the row whose evidence began the episode, which may be later
    cause: Cause
    is_gross: bool = False
    is_absurd: bool = False  # It has a reading so far out that it is likely a fill value.
    is_weak_alert: bool = False  # It raised an incident, and has stayed near the threshold.
    is_repeat: bool = False  # It was added to an earlier incident, and raised no alert.
    last_leap: int = -1  # the last row with evidence of `Level.LEAP`
    last_faulty: int = -1  # the last row that the evidence shows to be faulty
    last_off: int = -1  # the last row with evidence, which long windows give for a while longer
    current_until: int = -1  # Up to this row, the fault counts as still going on.
    peak: float = 0.0  # of the strength
    departures: dict[int, Departures] = field(default_factory=dict)  # by column

    @property
    def end(self) -> int:
        return max(self.began, self.last_faulty)

    @property
    def is_silent(self) -> bool:
        return self.cause in (Cause.FROZEN, Cause.DEAD)

    def prolong(self, row: int, faulty_row: int, length: int) -> None:
        """Extend the episode with the evidence at `row`, from a window of `length` rows.

        `faulty_row` is the last row that this evidence shows to be faulty.
        """
        self.last_off = row
        if faulty_row >= self.last_faulty:
            self.last_faulty = faulty_row
            grace_rows = max(length // STRIDES_PER_WINDOW, _FLICKER)
            self.current_until = row if length == 1 else row + grace_rows

    def describe(self, evidence: Evidence, rows: np.ndarray, offset: int) -> None:
        """Update the peak and the departures from `rows` of a chunk that starts at row `offset`."""
        self.peak = max(self.peak, float(evidence.strengths[self.track, rows].max()))
        if self.track == MACHINE:
            # Skip fill values. They raise a separate incident, and would distort this one.
            is_absurd = evidence.strengths[evidence.suspects[rows], rows] >= ABSURD_STRENGTH
            is_absurd &= evidence.causes[evidence.suspects[rows], rows] == Cause.GROSS
            rows = rows[~is_absurd | (rows + offset == self.began)]
        weights = evidence.weights[self.track, rows].astype(float)
        readings, expected = evidence.readings[rows], evidence.expected[rows]
        columns = (
            evidence.suspects[rows] if self.track == MACHINE else np.full(len(rows), self.track)
        )
        for column in np.unique(columns).tolist():
            at = columns == column
            values = np.full((2, at.sum()), np.nan)  # A category has no numbers.
            if column < readings.shape[1]:
                values = np.array([readings[at, column], expected[at, column]])
            departures = self.departures.setdefault(column, Departures())
            departures.add(rows[at] + offset - self.began, weights[at], *values)


@dataclass(frozen=True)
class Description:
    """A snapshot of an incident. Columns are those of the model's table, and rows are positions."""

    start: int
    end: int
    raised: int
    p_value: float
    severity: float
    column: int
    # The further columns that raised an alert, with their root mean square departures. Those that
    # are surely faulty have infinity.
    others: dict[int, float]
    reading: float
    expected: float
    low: float
    high: float
    kind: str
    episodes: int
    ongoing: bool
    founder: int  # the track that raised it. With `raised`, this tells it from every other.


@dataclass(eq=False)
class Incident:
    """The episodes that are put down to one fault. Its alert came at the row `raised`."""

    raised: int
    last_joined: int  # the last row at which a further track joined
    episodes: list[Episode]

    @property
    def start(self) -> int:
        return min(episode.start for episode in self.episodes)

    def _columns(self) -> list[int]:
        """Return the columns in order of blame: gross or silent ones first, and then by weight.

        The machine's track is used only if no sensor has an episode. It then names one column.
        """
        episodes = [episode for episode in self.episodes if episode.track != MACHINE]
        weights: dict[int, float] = {}
        for episode in episodes or self.episodes:
            for column, departures in episode.departures.items():
                weights[column] = weights.get(column, 0) + departures.weight
        sure = {episode.track for episode in episodes if episode.is_gross or episode.is_silent}
        columns = sorted(weights, key=lambda column: (column not in sure, -weights[column]))
        return columns if episodes else columns[:1]

    def _departure(self, column: int) -> float:
        """Return the column's largest root mean square departure, or infinity if surely faulty."""
        episodes = [episode for episode in self.episodes if episode.track == column]
        if any(episode.is_gross or episode.cause >= Cause.STAY for episode in episodes):
            return math.inf
        return max(episode.departures[column].root_mean_square for episode in episodes)

    def _kind(
        self, episode: Episode, departures: Departures, silences: Mapping[Cause, np.ndarray]
    ) -> str:
        """Classify the fault as outage, frozen, dead, spike, pattern, drift or deviation."""
        n_rows = episode.end - episode.start + 1
        if episode.is_silent:
            silent = {other.track for other in self.episodes if other.cause == episode.cause}
            # An outage silences at least two sensors, and as many as could be found silent in this
            # time. A sensor that is often still for this long is not expected among them.
            is_outage = len(silent) >= max(2, np.sum(silences[episode.cause] + 1 < n_rows))
            return "outage" if is_outage else episode.cause.name.lower()
        if n_rows <= _LONGEST_SPIKE and episode.start == episode.began and departures.largest:
            return "spike"
        # The rows around a gross reading scatter to both sides of their expected values. So a gross
        # episode is a pattern only if it also swings far in both directions.
        if not departures.is_one_sided() and (not episode.is_gross or departures.swings()):
            return "pattern"
        if n_rows >= _SHORTEST_DRIFT and departures.grows_steadily():
            return "drift"
        return "deviation"

    def description(self, last_row: int, silences: Mapping[Cause, np.ndarray]) -> Description:
        """Describe the incident as of `last_row`. `silences` is as in `Finder`."""
        column, *others = self._columns()
        leading = [episode for episode in self.episodes if episode.track == column]
        leading = leading or [episode for episode in self.episodes if episode.track == MACHINE]
        worst = max(
            (episode for episode in leading if column in episode.departures),
            key=lambda episode: episode.departures[column].largest,
        )
        departures = worst.departures[column]
        peak = max(episode.peak for episode in leading)
        is_certain = any(episode.is_gross or episode.is_silent for episode in leading)
        is_ongoing = any(episode.current_until >= last_row for episode in leading)
        # Other tracks may lag by a few rows, so they prolong the incident only if they end well
        # after the leading track.
        end = max(episode.end for episode in leading)
        end = max([end, *(other.end for other in self.episodes if other.end > end + _FLICKER)])
        return Description(
            start=min(episode.start for episode in leading),
            end=last_row if is_ongoing else end,
            raised=self.raised,
            p_value=0.0 if is_certain else CHANCE ** max(peak, 1),
            severity=math.log10(max(peak, 1) * sum(e.end - e.start + 1 for e in leading)),
            column=column,
            others={other: self._departure(other) for other in others},
            reading=departures.reading,
            expected=departures.expected,
            low=departures.low,
            high=departures.high,
            kind=self._kind(worst, departures, silences),
            episodes=max(Counter(episode.track for episode in self.episodes).values()),
            ongoing=is_ongoing,
            founder=self.episodes[0].track,
        )
