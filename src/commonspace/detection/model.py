"""The model of independent rows: their terms, calibrated for whichever readings a row has."""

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
from commonspace.detection.memory import Queries
from commonspace.detection.order import folds
from commonspace.detection.patterns import COMPLETE, Pattern, Patterns
from commonspace.detection.ranges import Ranges
from commonspace.detection.sample import Sample
from commonspace.detection.scaling import Scaling
from commonspace.detection.terms import RowTerms
from commonspace.detection.verdict import Verdict

MEMORY_ROWS = 12_000
_ENOUGH_STRETCHES = 50  # of a series, for each sensor, so that any one hardly counts
_FEW_ROWS = range(20, 200)


@dataclass(frozen=True)
class RowModel(HasLayout, Caching):
    layout: Annotated[Layout, Key("layout")]
    n_columns: Annotated[int, Key("n_columns")]  # of X
    sample: Annotated[Sample, Key("sample")]
    used: Annotated[Integers, Key("used")]  # the rows of the sample that are no copies
    scaling: Annotated[Scaling, Key("scaling")]
    terms: Annotated[RowTerms, Key("terms")]
    calibration: Annotated[Calibration, Key("calibration")]  # on the training rows as they are
    patterns: Annotated[Patterns, Key("patterns")]
    # How the scores of rows in real folds compare, if those were needed.
    correction: Annotated[Tail | None, Key("correction")] = None
    # None while the model is being checked on folds, and if it was saved by commonspace 0.3.
    ranges: Annotated[Ranges | None, Key("ranges")] = None
    # The strangeness that a moved constant or an unseen category adds.
    penalty: Annotated[float, Key("penalty")] = 100.0
    # From this many deviations on, a reading has no say in what the others should be.
    suspicious: Annotated[float, Key("suspicious")] = 3.0

    @classmethod
    def fit(
        cls, layout: Layout, n_columns: int, sample: Sample, originals: np.ndarray, reach: int
    ) -> tuple[Self, np.ndarray]:
        """The model, and the positions of the training rows that look faulty."""
        n_sensors, groups = len(layout.sensors), layout.sensor_groups
        has_readings = ~np.isnan(sample.table[:, :n_sensors]).all(axis=1)
        used = np.flatnonzero((originals == np.arange(len(originals))) & has_readings)
        rows = sample.take(used)
        scaling = Scaling.fit(rows.table, n_sensors, groups)
        left_out = _left_out(scaling, rows)
        scaled = scaling(rows.table[:, :n_sensors], left_out.modes)
        terms, own = RowTerms.fit(scaled, left_out, scaling.spans, groups, reach, MEMORY_ROWS)
        weights = np.ones(own.whole.shape[1] + len(own.grouped))
        if own.grouped:
            weights[-1] = terms.link_weight
        calibration, patterns = (
            Calibration.fit(own, weights, Rules()),
            Patterns.of(n_sensors, groups),
        )
        model = cls(layout, n_columns, sample, used, scaling, terms, calibration, patterns)
        faulty = used[calibration.combination(own) > calibration.tail.fence]
        return model, np.sort(sample.positions[np.isin(originals, faulty)])

    def corrected(self) -> Self:
        """This model, checked on real folds where leaving one row out is not enough.

        Among few rows, one that is left out has still helped to predict the others, unless they
        are so wide that none predicts any. In a short series, its neighbours in time have shaped
        the model for it.
        """
        rows, reach = self.sample.take(self.used), self.terms.memory.reach
        if reach and self.sample.n_seen < _ENOUGH_STRETCHES * reach * len(self.layout.sensors):
            places = rows.positions
        elif len(self.used) in _FEW_ROWS and len(self.layout.sensors) < 4 * len(self.used):
            places = np.arange(len(self.used))
        else:
            return self
        scores = []
        for train, held in folds(places, reach):
            others = rows.take(train)
            if not np.isnan(others.table).all(axis=0).any():
                model, _ = self.fit(
                    self.layout, self.n_columns, others, np.arange(train.sum()), reach
                )
                scores.append(model.judge_table(rows.table[held], blame=False).scores)
        return (
            replace(self, correction=Tail.fit(-np.concatenate(scores), Rules())) if scores else self
        )

    @property
    def least_p_value(self) -> float:
        return 1 / (len(self.used) + 1)

    @cached_property
    def _own_rows(self) -> Queries:
        return _left_out(self.scaling, self.sample.take(self.used))

    @cached_property
    def _calibrations(self) -> dict[Pattern, Calibration]:
        has_gaps = np.isnan(self.sample.table[:, : len(self.layout.sensors)]).any()
        return {} if has_gaps else {COMPLETE: self.calibration}

    def _calibration_for(self, pattern: Pattern) -> Calibration:
        if pattern not in self._calibrations:
            own, calibration = self._own_rows, self.calibration
            rows, hidden = self.patterns.imitate(pattern, np.isnan(own.values))
            if len(rows):
                values = np.where(hidden, np.nan, own.values[rows])
                queries = Queries(values, own.modes[rows], self.sample.positions[self.used[rows]])
                calibration = calibration.again(self.terms(queries, rows))
            self._calibrations[pattern] = calibration
        return self._calibrations[pattern]

    def queries(self, table: np.ndarray) -> Queries:
        modes = self.scaling.modes_of(table, self.terms.misfit)
        return Queries(self.scaling(table[:, : len(self.layout.sensors)], modes), modes)

    def broken(self, table: np.ndarray) -> np.ndarray:
        """For each cell, whether it is a constant that moved, or a category never seen."""
        values, codes = np.hsplit(table, [len(self.layout.sensors)])
        return np.hstack([self.scaling.moved(values), codes == UNSEEN])

    def judge(self, X: Any, blame: bool) -> Verdict:
        return self.judge_table(self.layout.table(X), blame)

    def judge_table(self, table: np.ndarray, blame: bool) -> Verdict:
        missing = np.isnan(table[:, : len(self.layout.sensors)])
        groups = self.patterns.group(missing)
        verdict = Verdict.blank(len(table), len(self.layout.views), self.n_columns, blame)

        def judge_rows(job: tuple[Calibration, np.ndarray]) -> None:
            calibration, rows = job
            terms, broken = self.terms(self.queries(table[rows])), self.broken(table[rows])
            # A row with nothing but its categories has no evidence against it.
            strangeness = np.nan_to_num(calibration.combination(terms))
            strangeness[missing[rows].all(axis=1)] = calibration.tail.normal[0]
            scores = calibration.tail.log_p(strangeness + self.penalty * broken.any(axis=1))
            by_view = by_column = None
            if blame:
                columns = self.column_blame(terms, table[rows], broken)
                by_view = self._view_blame(terms, calibration, columns, broken)
                by_column = self.layout.in_columns_of_X(columns, self.n_columns)
            verdict.put(rows, Verdict(scores, by_view, by_column))

        calibrations = _each(self._calibration_for, list(groups))
        jobs = [
            (calibration, rows[part])
            for calibration, rows in zip(calibrations, groups.values(), strict=True)
            for part in chunks(len(rows), max(64, table.shape[1] // 8))
        ]
        _each(judge_rows, jobs)
        if self.correction:
            verdict = replace(verdict, scores=self.correction.log_p(-verdict.scores))
        if self.ranges:
            for part in chunks(*table.shape):
                excess = self.layout.excess(table[part], self.ranges)
                verdict.of_rows(part).overrule(excess, self.layout, self.least_p_value)
        return verdict

    def column_blame(self, terms: Terms, table: np.ndarray, broken: np.ndarray) -> np.ndarray:
        """Each cell's deviations from its expected value. A known category has none."""
        codes = table[:, len(self.layout.sensors) :]
        deviations = np.hstack([terms.deviations, 0 * codes])
        largest = np.fmax.reduce(deviations, axis=1, keepdims=True)
        return np.where(broken, largest + self.penalty, deviations)

    def _view_blame(
        self, terms: Terms, calibration: Calibration, columns: np.ndarray, broken: np.ndarray
    ) -> np.ndarray:
        """The mean of each view's terms, and of the `column` term on its columns alone.

        A fault in one view raises every view's link, so a maximum would blame the wrong one.
        """
        combination, members = calibration.combination, self.layout.members
        worst = np.column_stack([np.fmax.reduce(columns[:, own], axis=1) for own in members])
        z = [(self.terms.column_term(worst) - combination.overall.mean[0])]
        z[0] = np.nan_to_num(z[0] / combination.overall.deviation[0]) + 0 * worst
        has_sensors = [own.min() < len(self.layout.sensors) for own in members]
        for standard, own, weight in zip(
            combination.by_view,
            terms.grouped,
            combination.weights[terms.whole.shape[1] :],
            strict=True,
        ):
            z.append(np.full(worst.shape, np.nan))
            z[-1][:, has_sensors] = weight * standard(own)
        counts = np.count_nonzero(~np.isnan(z), axis=0)
        blame = np.nansum(z, axis=0) / np.where(counts > 0, counts, np.nan)
        return blame + self.penalty * np.column_stack([broken[:, m].any(axis=1) for m in members])

    def expected(self, X: Any) -> np.ndarray:
        """Each sensor's value by the row's other readings, less one that is clearly at fault."""
        return self.layout.in_columns_of_X(self._expected(self.layout.table(X)), self.n_columns)

    def readings_and_expected(
        self, table: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return table[rows, : len(self.layout.sensors)], self._expected(table[rows])

    def _expected(self, table: np.ndarray) -> np.ndarray:
        n_sensors = len(self.layout.sensors)

        def expect(part: slice) -> np.ndarray:
            rows = self.queries(table[part])
            deviations = np.nan_to_num(self.terms(rows).deviations, nan=-1)
            deviations[self.scaling.moved(table[part, :n_sensors])] = np.inf
            suspects = np.arange(n_sensors) == deviations.argmax(axis=1)[:, None]
            suspects &= deviations > self.suspicious
            # A row's only reading has to find its own neighbours.
            suspects &= (np.count_nonzero(deviations >= 0, axis=1) > 1)[:, None]
            return self.scaling.inverse(self.terms.expected(rows, suspects), rows.modes)

        parts = _each(expect, list(chunks(len(table), max(64, n_sensors // 8))))
        return self.ranges.clipped(np.vstack(parts)) if self.ranges else np.vstack(parts)


def _left_out(scaling: Scaling, rows: Sample) -> Queries:
    modes = scaling.modes_of(rows.table)
    values = rows.table[:, : len(scaling.borrowed)]
    return Queries(scaling.left_out(values, modes), modes, rows.positions)


def _each(function: Any, jobs: list[Any]) -> list[Any]:
    return side_by_side(function, jobs) if len(jobs) > 1 else list(map(function, jobs))
