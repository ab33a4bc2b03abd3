"""The model behind `Detector`, which judges each row without regard to the rows before it.

A row is scaled, its anomaly terms are computed (see `terms`), and these are combined into a
conformal p-value (see `calibration`). A row with empty cells is compared with training rows from
which similar cells were removed (see `patterns`).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np

from commonspace.core.caching import Caching
from commonspace.core.rows import chunks
from commonspace.core.stored import Integers, Key
from commonspace.core.threads import side_by_side
from commonspace.detection.calibration import Calibration, Rules, Tail, Terms
from commonspace.detection.layout import UNSEEN, HasLayout, Layout
from commonspace.detection.normal import Normal
from commonspace.detection.order import autocorrelation_time, folds
from commonspace.detection.ranges import Ranges
from commonspace.detection.rows.kinds import Kinds
from commonspace.detection.rows.memory import Queries
from commonspace.detection.rows.patterns import COMPLETE, Pattern, Patterns
from commonspace.detection.rows.terms import RowTerms
from commonspace.detection.sample import Sample
from commonspace.detection.scaling import Scaling
from commonspace.detection.silence import longest_allowed
from commonspace.detection.verdict import Verdict

MEMORY_ROWS = 12_000
# A time series needs this many independent stretches for each sensor before leave-one-out scores
# can be trusted. A stretch is as long as the exclusion radius.
_MIN_STRETCHES = 50
_FEW_ROWS = range(20, 200)  # the numbers of independent rows that are recalibrated on folds
_LEAST_FOLDED = 6  # rows of counts
_MOST_GROUPS, _LEAST_ERRORS = 8, 1000  # of sensors that are held out together; for each sensor


@dataclass(frozen=True)
class RowModel(HasLayout, Caching):
    """Everything that a fitted `Detector` needs to score rows and to explain its scores."""

    layout: Annotated[Layout, Key("layout")]
    n_columns: Annotated[int, Key("n_columns")]  # of X
    sample: Annotated[Sample, Key("sample")]
    # The sample's rows that have readings and are not duplicates.
    used: Annotated[Integers, Key("used")]
    kinds: Annotated[Kinds, Key("kinds")]
    scaling: Annotated[Scaling, Key("scaling")]  # of the table that `kinds` has prepared
    terms: Annotated[RowTerms, Key("terms")]
    # The calibration on the training rows as they are, with no cells removed.
    calibration: Annotated[Calibration, Key("calibration")]
    patterns: Annotated[Patterns, Key("patterns")]
    # The distribution of cross-validated scores, if `recalibrated_on_folds` needed one.
    correction: Annotated[Tail | None, Key("correction")] = None
    # None in the temporary models of cross-validation, and in models saved by commonspace 0.3.
    ranges: Annotated[Ranges | None, Key("ranges")] = None
    # About how many neighbouring rows have such similar scores that they count as one.
    burst: Annotated[float, Key("burst")] = 1.0
    # This is added to the strangeness of a row in which a constant changed or a category is new.
    penalty: Annotated[float, Key("penalty")] = 100.0
    # A row's worst reading is not used to predict the others if its z-score exceeds this.
    suspect_threshold: Annotated[float, Key("suspicious")] = 3.0

    @classmethod
    def fit(
        cls,
        layout: Layout,
        n_columns: int,
        sample: Sample,
        originals: np.ndarray,
        exclusion_radius: int,
        view_kinds: list[str],
    ) -> tuple[Self, np.ndarray]:
        """Return the model, and the positions of the training rows that look faulty.

        `originals` comes from `Sample.originals`, and `exclusion_radius` from `decorrelation_lag`.
        """
        n_sensors, groups = len(layout.sensors), layout.sensor_groups
        has_readings = ~np.isnan(sample.table[:, :n_sensors]).all(axis=1)
        used = np.flatnonzero((originals == np.arange(len(originals))) & has_readings)
        rows = sample.take(used)
        kinds = Kinds.fit(view_kinds, layout, rows.table)
        rows = replace(rows, table=kinds.prepared(rows.table))
        scaling = Scaling.fit(rows.table, n_sensors, groups, kinds.sharing_a_scale(layout))
        leave_one_out = _leave_one_out_queries(scaling, rows)
        scaled = scaling(rows.table[:, :n_sensors], leave_one_out.modes)
        is_count = kinds.is_count(n_sensors)
        terms, training_terms = RowTerms.fit(
            scaled, leave_one_out, scaling.spans, groups, exclusion_radius, MEMORY_ROWS, is_count
        )
        weights = np.ones(training_terms.whole.shape[1] + len(training_terms.per_view))
        if training_terms.per_view:
            weights[-1] = terms.link_weight
        calibration = Calibration.fit(training_terms, weights, Rules())
        patterns = Patterns.of(n_sensors, groups)
        strangeness = calibration.combination(training_terms)
        burst = autocorrelation_time(strangeness, rows.positions, exclusion_radius)
        parts = layout, n_columns, sample, used, kinds, scaling, terms, calibration, patterns
        model, faulty = (
            cls(*parts, burst=burst),
            used[strangeness > calibration.tail.outlier_threshold],
        )
        return model, np.sort(sample.positions[np.isin(originals, faulty)])

    def recalibrated_on_folds(self) -> Self:
        """Return this model, recalibrated by cross-validation if leave-one-out is optimistic.

        That happens in three cases. With few rows, a row that is left out has still served as a
        neighbour of the others, and so has influenced their residuals. This does not matter if
        there are far more sensors than rows, because then no row predicts another. In a short time
        series, the rows just before and after a left-out row resemble it, and are in the fit. And a
        row of counts has influenced the weights of its rare words, unless rows far outnumber words.
        """
        rows, exclusion_radius = self.sample.take(self.used), self.terms.memory.exclusion_radius
        n_rows, n_sensors = len(self.used), len(self.layout.sensors)
        has_few_rows = n_rows in _FEW_ROWS and n_sensors < 4 * n_rows
        has_rare_words = _LEAST_FOLDED <= n_rows < 4 * self.kinds.is_count(n_sensors).sum()
        if exclusion_radius and self.sample.n_seen < _MIN_STRETCHES * exclusion_radius * n_sensors:
            positions = rows.positions
        elif has_few_rows or has_rare_words:
            positions = np.arange(len(self.used))
        else:
            return self
        scores = []
        for train, held_out in folds(positions, exclusion_radius):
            others = rows.take(train)
            if not np.isnan(others.table).all(axis=0).any():
                options = np.arange(train.sum()), exclusion_radius, self.kinds.by_view
                model, _ = self.fit(self.layout, self.n_columns, others, *options)
                scores.append(model.judge_table(rows.table[held_out], blame=False).scores)
        return (
            replace(self, correction=Tail.fit(-np.concatenate(scores), Rules())) if scores else self
        )

    @property
    def least_p_value(self) -> float:
        return 1 / (len(self.used) + 1)

    @cached_property
    def _training_rows(self) -> Queries:
        rows = self.sample.take(self.used)
        prepared = replace(rows, table=self.kinds.prepared(rows.table))
        return _leave_one_out_queries(self.scaling, prepared)

    @cached_property
    def _calibrations(self) -> dict[Pattern, Calibration]:
        has_gaps = np.isnan(self.sample.table[:, : len(self.layout.sensors)]).any()
        return {} if has_gaps else {COMPLETE: self.calibration}

    def _calibration_for(self, pattern: Pattern) -> Calibration:
        """Return the calibration for rows with this pattern of empty cells, fitting it once."""
        if pattern not in self._calibrations:
            training_rows, calibration = self._training_rows, self.calibration
            rows, hidden = self.patterns.mask_like(pattern, np.isnan(training_rows.values))
            if len(rows):
                values = np.where(hidden, np.nan, training_rows.values[rows])
                queries = Queries(
                    values, training_rows.modes[rows], self.sample.positions[self.used[rows]]
                )
                calibration = calibration.refit(self.terms(queries, rows))
            self._calibrations[pattern] = calibration
        return self._calibrations[pattern]

    def queries(self, table: np.ndarray) -> Queries:
        """Assign each row to an operating mode, and scale its readings within that mode."""
        table = self.kinds.prepared(table)
        modes = self.scaling.modes_of(table, self.terms.deviance)
        return Queries(self.scaling(table[:, : len(self.layout.sensors)], modes), modes)

    def violations(self, table: np.ndarray) -> np.ndarray:
        """Mark each cell in which a constant sensor changed, or which holds an unseen category."""
        values, codes = np.hsplit(table, [len(self.layout.sensors)])
        return np.hstack([self.scaling.moved(values), codes == UNSEEN])

    def judge(self, X: Any, blame: bool) -> Verdict:
        return self.judge_table(self.layout.table(X), blame)

    def judge_table(
        self, table: np.ndarray, blame: bool, expected: np.ndarray | None = None
    ) -> Verdict:
        """Score the rows of a `Layout.table`. With `blame`, also score each view and column.

        If an array is given for the sensors' `expected` values, it is filled in.
        """
        readings = table[:, : len(self.layout.sensors)]
        missing = np.isnan(readings)
        groups = self.patterns.group(missing)
        verdict = Verdict.blank(len(table), len(self.layout.views), self.n_columns, blame)

        def judge_rows(job: tuple[Calibration, np.ndarray]) -> None:
            calibration, rows = job
            queries = self.queries(table[rows])
            terms, violations = self.terms(queries), self.violations(table[rows])
            if expected is not None:
                expected[rows] = self._expected(readings[rows], queries, terms)
            # A row that has categories but no readings gets the lowest strangeness seen in
            # training, because no term can be computed for it.
            strangeness = np.nan_to_num(calibration.combination(terms))
            strangeness[missing[rows].all(axis=1)] = calibration.tail.normal[0]
            scores = calibration.tail.log_p(strangeness + self.penalty * violations.any(axis=1))
            by_view = by_column = None
            if blame:
                columns = self.column_blame(terms, table[rows], violations)
                by_view = self._view_blame(terms, calibration, columns, violations)
                by_column = self.layout.in_columns_of_X(columns, self.n_columns)
            verdict.put(rows, Verdict(scores, by_view, by_column))

        calibrations = side_by_side(self._calibration_for, list(groups))
        jobs = [
            (calibration, rows[part])
            for calibration, rows in zip(calibrations, groups.values(), strict=True)
            for part in _chunks(len(rows), table.shape[1])
        ]
        side_by_side(judge_rows, jobs)
        if self.correction:
            verdict = replace(verdict, scores=self.correction.log_p(-verdict.scores))
        if self.ranges:
            for part in chunks(*table.shape):
                excess = self.layout.excess(table[part], self.ranges)
                verdict.of_rows(part).overrule(excess, self.layout, self.least_p_value)
        return verdict

    def column_blame(self, terms: Terms, table: np.ndarray, violations: np.ndarray) -> np.ndarray:
        """Return each cell's distance from its expected value, in standard deviations.

        A known category gets 0. A violation gets the row's largest distance plus the penalty, so
        that it always ranks first.
        """
        codes = table[:, len(self.layout.sensors) :]
        deviations = np.hstack([terms.deviations, 0 * codes])
        largest = np.fmax.reduce(deviations, axis=1, keepdims=True)
        return np.where(violations, largest + self.penalty, deviations)

    def _view_blame(
        self, terms: Terms, calibration: Calibration, columns: np.ndarray, violations: np.ndarray
    ) -> np.ndarray:
        """Return each view's blame: the mean of its standardised terms.

        These are its `view` and `link` terms, and the `column` term on its columns alone. A fault
        in one view raises the link term of every view, so a maximum could blame the wrong one.
        """
        combination, members = calibration.combination, self.layout.members
        worst = np.column_stack([np.fmax.reduce(columns[:, view], axis=1) for view in members])
        z = [(self.terms.column_term(worst) - combination.overall.mean[0])]
        z[0] = np.nan_to_num(z[0] / combination.overall.deviation[0]) + 0 * worst
        has_sensors = [view.min() < len(self.layout.sensors) for view in members]
        for standardise, view_terms, weight in zip(
            combination.by_view,
            terms.per_view,
            combination.weights[terms.whole.shape[1] :],
            strict=True,
        ):
            z.append(np.full(worst.shape, np.nan))
            z[-1][:, has_sensors] = weight * standardise(view_terms)
        counts = np.count_nonzero(~np.isnan(z), axis=0)
        blame = np.nansum(z, axis=0) / np.where(counts > 0, counts, np.nan)
        return blame + self.penalty * np.column_stack(
            [violations[:, m].any(axis=1) for m in members]
        )

    def expected(self, X: Any) -> np.ndarray:
        """Predict each sensor from the row's other readings, ignoring those that are faulty."""
        table = self.layout.table(X)
        expected = np.empty((len(table), len(self.layout.sensors)))
        self.judge_table(table, blame=False, expected=expected)
        return self.layout.in_columns_of_X(expected, self.n_columns)

    def _expected(self, readings: np.ndarray, queries: Queries, terms: Terms) -> np.ndarray:
        """The suspects are the readings that are gross, and the row's worst if it is far off."""
        deviations = np.nan_to_num(terms.deviations, nan=-1)
        deviations[self.scaling.moved(readings)] = np.inf
        is_worst = np.arange(readings.shape[1]) == deviations.argmax(axis=1)[:, None]
        suspects = is_worst & (deviations > self.suspect_threshold)
        if self.ranges:
            suspects |= self.ranges.excess(readings) > 1
        return self._ignoring(suspects, readings, queries, terms.predicted)

    def _ignoring(
        self, suspects: np.ndarray, readings: np.ndarray, queries: Queries, predicted: np.ndarray
    ) -> np.ndarray:
        # The search for neighbours needs a value. A row that has none left keeps all its readings.
        suspects = suspects & (~np.isnan(queries.values) & ~suspects).any(axis=1, keepdims=True)
        scaled = self.terms.expected(queries, predicted, suspects)
        values = self.scaling.inverse(scaled, queries.modes)
        self.kinds.restore(values, readings)
        return self.ranges.clipped(values) if self.ranges else values

    @cached_property
    def normal(self) -> Normal:
        """From training readings that are predicted as suspects are, by their rows' other readings.

        The sensors take turns in groups. One that is alone in its row is predicted by its mean.
        """
        n_sensors, training = len(self.layout.sensors), self._training_rows
        readings, positions = (
            self.sample.table[self.used, :n_sensors],
            self.sample.positions[self.used],
        )
        ranges = self.ranges or Ranges.fit(readings, self.layout.sensor_groups)
        n_groups = min(n_sensors, _MOST_GROUPS)
        n_each = min(len(readings), max(_LEAST_ERRORS, len(readings) // n_groups))
        errors = np.empty((n_each, n_sensors))

        def hold_out(group: int) -> None:
            rows = (group * n_each + np.arange(n_each)) % len(readings)
            queries = Queries(training.values[rows], training.modes[rows], positions[rows])
            is_held_out = np.arange(n_sensors) % n_groups == group
            suspects = np.tile(is_held_out, (n_each, 1))
            expected = self._ignoring(suspects, readings[rows], queries, np.zeros(suspects.shape))
            differences = ranges.without_fill_values(readings[rows]) - expected
            errors[:, is_held_out] = differences[:, is_held_out]

        side_by_side(hold_out, range(n_groups))
        return Normal.of(errors, ranges)

    @cached_property
    def most_empty(self) -> np.ndarray:
        """For how many rows each sensor may give no reading before it counts as dead."""
        order = np.argsort(self.sample.positions)
        positions = np.r_[-1, self.sample.positions[order], self.sample.n_seen]
        longest = np.zeros(len(self.layout.sensors), int)
        for sensor in range(len(longest)):
            read = np.flatnonzero(np.r_[True, ~np.isnan(self.sample.table[order, sensor]), True])
            # The sample may skip rows, so only a stretch with an empty cell in it is a silence.
            longest[sensor] = np.max(
                np.diff(positions[read]) - 1, where=np.diff(read) > 1, initial=0
            )
        return longest_allowed(longest)


def _chunks(n_rows: int, n_columns: int) -> Iterator[slice]:
    return chunks(n_rows, max(64, n_columns // 8))


def _leave_one_out_queries(scaling: Scaling, rows: Sample) -> Queries:
    """Return the training rows as queries, each scaled by the spread of the other rows."""
    modes = scaling.modes_of(rows.table)
    values = rows.table[:, : len(scaling.fallback_deviations)]
    return Queries(scaling.leave_one_out(values, modes), modes, rows.positions)
