"""The time-series model: fit its parts on normal rows, and apply them to new rows."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from commonspace.core.caching import Caching
from commonspace.core.stored import Key
from commonspace.core.threads import one_ahead, side_by_side
from commonspace.detection.calibration import Rules, Tail
from commonspace.detection.conditions.context import Context
from commonspace.detection.conditions.model import Adjusted, Conditions, Roles
from commonspace.detection.history import History
from commonspace.detection.incidents.evidence import Cause, Evidence, Level
from commonspace.detection.layout import HasLayout, Layout
from commonspace.detection.normal import COVERAGE, Normal
from commonspace.detection.ranges import Ranges
from commonspace.detection.sample import Sample
from commonspace.detection.series.accepted import Accepted
from commonspace.detection.series.channels import KINDS, Channel, heavy_tails, window_ends
from commonspace.detection.series.expectation import Expectation
from commonspace.detection.series.regression import Regression
from commonspace.detection.series.row_scores import (
    anomaly_scores,
    held_out_sizes,
    looks_faulty,
    residual_sizes,
)
from commonspace.detection.series.signals import Signals
from commonspace.detection.series.stays import Stays
from commonspace.detection.series.totals import Totals
from commonspace.detection.series.windows import Distances, add_coincidences, add_windows
from commonspace.detection.silence import Silence
from commonspace.detection.timing import Pace
from commonspace.detection.verdict import Verdict

_THRESHOLD = 2.15  # the alert threshold for one sensor and 2,000 training rows
_CHUNK_CELLS, _LEAST_CHUNK_ROWS = 160_000, 1024
# A view's blame is positive once a residual of one of its sensors is this many times its usual
# size.
_SUSPICIOUS = 3.0


@dataclass(frozen=True)
class Findings:
    """The model's results for one chunk of consecutive rows."""

    verdict: Verdict
    evidence: Evidence  # Its expected values are NaN unless they were asked for.
    distances: list[Distances]
    certain: np.ndarray  # (columns, rows) above 1 for the cells that are gross or silent, else 0
    is_unfamiliar: np.ndarray  # (sensors, rows) where an input lies outside its training range


def in_order(sample: Sample) -> tuple[np.ndarray, Context]:
    """Return the sample's rows in time order, and their context.

    The elapsed time is 0 where the row before was not kept, so the history restarts there.
    """
    ordered = sample.take(np.argsort(sample.positions))
    follows = np.diff(ordered.positions, prepend=-2) == 1
    context = Context.of_columns(ordered.table)
    return ordered.table[:, : -Context.WIDTH], replace(context, elapsed=context.elapsed * follows)


def _ages(elapsed: np.ndarray, history: History) -> np.ndarray:
    """Return the number of rows between each row and the last restart of the history."""
    return history.run_lengths("ages", elapsed[None] > 0)[0]


@dataclass(frozen=True)
class SeriesModel(HasLayout, Caching):
    """Everything that `Monitor` learns from its training rows."""

    layout: Annotated[Layout, Key("layout")]
    n_columns: Annotated[int, Key("n_columns")]  # of X
    # Blocks of the training table, with their `Context` as the last columns.
    sample: Annotated[Sample, Key("sample")]
    pace: Annotated[Pace, Key("pace")]
    totals: Annotated[Totals, Key("totals")]
    roles: Annotated[Roles, Key("roles")]
    conditions: Annotated[Conditions | None, Key("conditions")]
    accepted: Annotated[Accepted, Key("accepted")]
    # The ranges of the readings, or of the totals' increments, less what the conditions explain.
    ranges: Annotated[Ranges, Key("ranges")]
    silence: Annotated[Silence, Key("silence")]
    stays: Annotated[Stays, Key("stays")]
    signals: Annotated[Signals, Key("signals")]
    regression: Annotated[Regression, Key("regression")]
    channels: Annotated[list[Channel], Key("channels")]
    threshold: Annotated[float, Key("threshold")]  # of the windows' evidence, for an alert
    tail: Annotated[Tail, Key("tail")]  # of the training rows' anomaly scores
    expectation: Annotated[Expectation, Key("expectation")]
    # A row alarms at any alarm rate if its short windows exceed this multiple of the threshold.
    clearly: Annotated[float, Key("clearly")] = 2.0

    @classmethod
    def fit(
        cls,
        layout: Layout,
        n_columns: int,
        sample: Sample,
        pace: Pace,
        roles: Roles,
        added: tuple[np.ndarray, Context],
        earlier: SeriesModel | None,
    ) -> tuple[Self, np.ndarray]:
        """Return the model, and the positions of the training rows that look faulty.

        Most parts are fitted on the `sample` alone. The ranges also cover `added`, which is the
        latest table with its context, and the ranges of the `earlier` model.
        """
        n_sensors, groups = len(layout.sensors), layout.sensor_groups
        table, context = in_order(sample)
        elapsed = context.elapsed
        raw, codes = np.hsplit(table, [n_sensors])
        readings = np.ascontiguousarray(Ranges.fit(raw, groups).without_fill_values(raw).T)
        totals = Totals.fit(readings, elapsed)
        values = totals(readings, elapsed, History())
        range_values = values
        if sample.n_seen > len(table):
            range_values = np.hstack(
                [values, totals(added[0][:, :n_sensors].T, added[1].elapsed, History())]
            )
        ranges = Ranges.fit(range_values.T, groups)
        if earlier and np.array_equal(earlier.totals.sensors, totals.sensors):
            ranges = ranges.including((earlier.conditions or earlier).ranges)
        values = ranges.without_fill_values(values.T).T
        conditions, values = Conditions.fit(values, ranges, context, roles, pace.step)
        if conditions:
            ranges = Ranges.fit(conditions.with_offsets(values, context).T, groups)

        signals, ages = Signals.fit(values, codes, layout), _ages(elapsed, History())
        scaled = signals.scaled(values, codes, History())[0]
        regression, residuals = Regression.fit(scaled, ages)
        inputs, tails = signals.by_kind(scaled, residuals), heavy_tails(scaled)

        def fit_channel(job: tuple[str, int]) -> Distances:
            kind, length = job
            channel, distances = Channel.fit(kind, length, inputs[kind], ages, tails, sample.seed)
            return Distances.of(
                channel, window_ends(length, 0, len(ages)), distances, ages, History()
            )

        # A length is used only if four such windows fit side by side into the training, and if at
        # least a quarter of the rows end a window that crosses no restart.
        jobs = [
            (kind, length)
            for kind in inputs
            for length in KINDS[kind].lengths
            if length == 1 or (4 * length <= len(ages) <= 4 * np.sum(ages >= length - 1))
        ]
        held_out = side_by_side(fit_channel, jobs)
        scores = anomaly_scores(held_out_sizes(held_out, residuals, ages))
        tail = Tail.fit(scores, Rules())
        is_filled = (np.isnan(readings.T) > np.isnan(raw)).any(axis=1)
        model = cls(
            layout,
            n_columns,
            sample,
            pace,
            totals,
            roles,
            conditions,
            earlier.accepted if earlier else Accepted.none(),
            ranges,
            Silence.fit(np.ascontiguousarray(raw.T)),
            Stays.fit(values, ranges),
            signals,
            regression,
            [distances.channel.without_alerts(ranges.is_exempt) for distances in held_out],
            # The threshold rises with the number of sensors, as each may give a false alert. It
            # also rises for a short training, which shows less of what is normal.
            _THRESHOLD * (n_sensors * 2000 / len(table)) ** 0.1,
            tail,
            Expectation.fit(scaled),
        )
        return model, np.sort(sample.positions)[is_filled | looks_faulty(scores, tail)]

    @property
    def least_p_value(self) -> float:
        """The smallest empirical p-value that the normal training rows allow."""
        return 1 / (len(self.tail.normal) + 1)

    @property
    def longest(self) -> int:
        """The length of the longest window, in rows."""
        return max(channel.length for channel in self.channels)

    def examine(
        self, table: np.ndarray, context: Context, history: History, expect: bool
    ) -> Iterator[Findings]:
        """Yield the findings, chunk by chunk, for rows that follow those in the `history`.

        The `history` is updated in place. Expected values are computed only if `expect` is true.
        """
        size = max(_CHUNK_CELLS // table.shape[1], _LEAST_CHUNK_ROWS)
        parts = [slice(start, start + size) for start in range(0, len(table), size)]
        findings = (self._examine(table[part], context[part], history, expect) for part in parts)
        return one_ahead(findings) if len(parts) > 1 else findings

    def _examine(
        self, table: np.ndarray, context: Context, history: History, expect: bool
    ) -> Findings:
        elapsed = context.elapsed
        n_sensors, ages = len(self.layout.sensors), _ages(elapsed, history)
        readings, codes = np.ascontiguousarray(table[:, :n_sensors].T), table[:, n_sensors:]
        frozen, dead = self.silence(readings, history)
        frozen[self.roles.inputs] = dead[self.roles.inputs] = 0
        # A running total catches up after a silence, so its next increment is unknown too.
        was_silent = history.with_earlier("silent", (frozen + dead).astype(float), 1)[:, :-1] > 0
        values = self.totals(readings, elapsed, history, is_unknown=was_silent)
        adjusted = self._adjusted(values, context, history)
        values, is_accepted = adjusted.values, np.zeros(readings.shape, bool)
        if len(self.accepted.sensors):
            is_accepted = self.accepted.covers(self._departures(values, codes))
            values = np.where(is_accepted, np.nan, values)
        excess = self.layout.excess(np.hstack([values.T, codes]), self.ranges).T.copy()
        if self.conditions:
            is_far = (adjusted.excess > np.maximum(excess[:n_sensors], 1)) & ~is_accepted
            excess[:n_sensors][is_far] = adjusted.excess[is_far]
        is_silent, is_gross = (frozen > 0) | (dead > 0), excess[:n_sensors] > 1
        scaled, modes = self.signals.scaled(values, codes, history)
        scaled[is_silent] = np.nan
        # A gross reading would spoil the residuals of all the other sensors.
        residuals = self.regression(np.where(is_gross, np.nan, scaled), ages, history)
        distances = self._distances(scaled, residuals, ages, history)

        suspects = np.fmax(np.abs(scaled), 0).argmax(axis=0)
        expected = np.full(readings.T.shape, np.nan)
        evidence = Evidence.blank(table.shape[1], suspects, readings.T, expected)
        strengths = add_windows(evidence, distances, self.threshold, history)
        add_coincidences(evidence, distances)
        is_above = values > self.ranges.high[:, None]
        evidence.add_lasting(Cause.STAY, self.stays(excess[:n_sensors], is_above, history))
        evidence.add_excess(excess, history)
        evidence.add_lasting(Cause.FROZEN, frozen)
        evidence.add_lasting(Cause.DEAD, dead)

        certain = np.where(excess > 1, excess, 0)
        certain[:n_sensors][is_silent & ~is_gross] = 2
        is_blameless = np.isnan(table)
        is_blameless[:, self.roles.inputs] = True
        verdict = self._verdict(residual_sizes(distances), is_blameless)
        strengths /= self.clearly
        # Gross and silent cells are surely faulty, so they take more blame than any cell that only
        # has evidence from its windows.
        strengths = np.where(certain > 0, certain + strengths.max(axis=0), strengths)
        verdict.overrule(strengths.T, self.layout, self.least_p_value)
        if expect:
            is_off = evidence.levels[:n_sensors] > Level.CALM
            strongest = evidence.strengths[:n_sensors].max(axis=0).clip(1)
            is_suspect = is_gross | (evidence.strengths[:n_sensors] >= strongest)
            usual = self._expected(scaled, modes, is_suspect, is_off, history)
            usual += adjusted.explained.T
            expected[:] = self.totals.restored(usual.T, readings, elapsed, is_off, history).T
            # Where a reading cannot be judged, or is accepted, nothing else is expected of it.
            if self.conditions or len(self.accepted.sensors):
                is_unjudged = np.isnan(values) & ~np.isnan(readings) & ~is_gross & ~is_silent
                expected[is_unjudged.T] = readings.T[is_unjudged.T]
        history.n_rows += len(table)
        return Findings(verdict, evidence, distances, certain, adjusted.is_unfamiliar)

    def _adjusted(self, values: np.ndarray, context: Context, history: History) -> Adjusted:
        if self.conditions:
            return self.conditions(values, context, history)
        nothing = np.broadcast_to(0.0, values.shape)
        return Adjusted(values, nothing, nothing, np.broadcast_to(False, values.shape))

    def _departures(self, values: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Return how far each adjusted value lies from what the row's other values imply."""
        scaled, modes = self.signals.scaled(values, codes, History())
        implied = self.expectation.relations.score(scaled.T).conditional_means
        return values - self.ranges.clipped(self.signals.scaling.inverse(implied, modes)).T

    def _values_of(self, table: np.ndarray, context: Context) -> tuple[np.ndarray, np.ndarray]:
        """Return the adjusted values of whole recordings, and their categories' codes."""
        readings, codes = np.hsplit(table, [len(self.layout.sensors)])
        values = self.totals(readings.T, context.elapsed, History())
        if self.conditions:
            cuts = np.flatnonzero(np.diff(np.nan_to_num(context.units), prepend=-2, append=-2))
            parts = [slice(start, stop) for start, stop in itertools.pairwise(cuts)]
            values = np.hstack(
                [
                    self.conditions(values[:, part], context[part], History()).values
                    for part in parts
                ]
            )
        return values, codes

    def accepting(
        self, table: np.ndarray, context: Context, sensors: list[int]
    ) -> tuple[Self, np.ndarray]:
        """Return a model that accepts these sensors' departures, and the rest of the table.

        That rest is what to learn. It lacks the departures, so that they widen no range.
        """
        training = self._departures(*self._values_of(*in_order(self.sample)))
        departures, accepted = self._departures(*self._values_of(table, context)), self.accepted
        for sensor in sensors:
            margin = float(np.nanquantile(np.abs(training[sensor]), COVERAGE))
            accepted = accepted.including(sensor, departures[sensor], margin)
        rest, is_accepted = table.copy(), accepted.covers(departures)
        is_accepted[self.totals.sensors] = False  # The departure of a total is that of its steps.
        rest[:, : len(departures)] -= np.where(is_accepted, departures, 0).T
        return replace(self, accepted=accepted), rest

    def _expected(
        self,
        scaled: np.ndarray,
        modes: np.ndarray,
        is_suspect: np.ndarray,
        is_off: np.ndarray,
        history: History,
    ) -> np.ndarray:
        """Return the expected values (rows, sensors), with increments for running totals."""
        implied = self.expectation(scaled, is_suspect, is_off, history)
        return self.ranges.clipped(self.signals.scaling.inverse(implied.T, modes))

    @cached_property
    def normal(self) -> Normal:
        """The sensors' normal ranges, and the errors of their expected values in training."""
        values, codes = self._values_of(*in_order(self.sample))
        values = self.ranges.without_fill_values(values.T)
        scaled, modes = self.signals.scaled(values.T, codes, History())
        no_cell = np.zeros(scaled.shape, bool)
        errors = values - self._expected(scaled, modes, no_cell, no_cell, History())
        normal = Normal.of(errors, (self.conditions or self).ranges, self.sample)
        # Running totals get no range or limit. Their fitted range is that of the increments, and
        # their error grows with the time that has passed.
        totals = self.totals.sensors
        normal.low[totals], normal.high[totals], normal.limits[totals] = np.nan, np.nan, np.inf
        return normal

    def _distances(
        self, scaled: np.ndarray, residuals: np.ndarray, ages: np.ndarray, history: History
    ) -> list[Distances]:
        """Return each channel's distances for the windows that end in this chunk."""
        lead = self.longest - 1
        inputs = {
            kind: history.with_earlier(("signal", kind), signal, lead)
            for kind, signal in self.signals.by_kind(scaled, residuals).items()
        }
        found = []
        for channel in self.channels:
            ends = window_ends(channel.length, history.n_rows, len(ages))
            values = channel.distances(inputs[channel.kind], ends + lead, ages[ends])
            found.append(Distances.of(channel, ends, values, ages, history))
        return found

    def _verdict(self, sizes: np.ndarray, is_empty: np.ndarray) -> Verdict:
        """Turn the residual sizes into each row's log p-value, and its blame by view and column."""
        blame = np.zeros(is_empty.shape)
        blame[:, : len(sizes)] = np.expm1(sizes.T)
        blame[is_empty] = np.nan
        worst = [np.fmax.reduce(blame[:, columns], axis=1) for columns in self.layout.members]
        return Verdict(
            self.tail.log_p(anomaly_scores(sizes)),
            np.column_stack(worst) - _SUSPICIOUS,
            self.layout.in_columns_of_X(blame, self.n_columns),
        )
