"""The model of a series. It takes its layout, scales and explanations from that of the rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from commonspace.core.rows import chunks
from commonspace.core.stored import Key
from commonspace.core.threads import one_ahead, side_by_side
from commonspace.detection.calibration import Calibration, Rules, Terms
from commonspace.detection.model import RowModel
from commonspace.detection.sample import Sample
from commonspace.detection.series.accumulation import Accumulation
from commonspace.detection.series.evidence import Evidence
from commonspace.detection.series.forecast import Forecast, Levels
from commonspace.detection.series.history import History, stretches
from commonspace.detection.series.shifts import Shifts
from commonspace.detection.series.silence import Silence
from commonspace.detection.verdict import Verdict

KEPT_ROWS, BLOCK = 50_000, 2_000
_NEARLY_THE_MEAN = 0.1  # as the sharpness of the soft maximum
_CLEAR_CORRELATION = 4.5  # standard errors
_SLOW = 0.35  # A sensor whose residuals are a smaller share of its deviation has no sure level.
_CLEAR, _ALONE = 2.0, 0.9  # a culprit's least excess of squared deviation, and share of the whole
_PAST = 0.6  # of the training rows are fitted on, to see how much stranger the rest look
_LEAST_PAST = 60  # rows
_MOST_DRIFT, _SHORT_TRAINING = 2.0, 400  # The limit falls with the root of any more rows.


@dataclass(frozen=True)
class Findings:
    """What the series model makes of some consecutive rows."""

    strangeness: np.ndarray  # (rows,)
    blame: np.ndarray  # (rows, columns of the table)
    deviations: np.ndarray  # (rows, sensors) signed, and of that row alone
    silent: dict[str, np.ndarray]  # see `Silence`


@dataclass(frozen=True)
class SeriesModel:
    sample: Annotated[Sample, Key("sample")]  # blocks of the table, with a last column for restarts
    step: Annotated[float | None, Key("step")]  # the seconds between rows, if they had times
    has_order: Annotated[bool, Key("has_order")]  # whether a row tells anything of the next
    levels: Annotated[Levels, Key("levels")]
    forecast: Annotated[Forecast, Key("forecast")]
    evidence: Annotated[Evidence, Key("evidence")]
    silence: Annotated[Silence, Key("silence")]
    calibration: Annotated[Calibration, Key("calibration")]
    accumulation: Annotated[Accumulation, Key("accumulation")]
    shifts: Annotated[Shifts, Key("shifts")]
    # How much stranger later rows look than held-out ones, on a machine that has not settled.
    drift: Annotated[float, Key("drift")] = 0.0

    @classmethod
    def fit(cls, rows: RowModel, sample: Sample, step: float | None) -> Self:
        """Folds have training rows on both sides, so drift is measured by looking ahead."""
        n_rows = len(sample.table)
        cut = int(_PAST * n_rows)
        if cut < _LEAST_PAST:
            return cls._fit(rows, sample, step)
        past = sample.take(np.argsort(sample.positions)[:cut])
        model, earlier = side_by_side(lambda own: cls._fit(rows, own, step), [sample, past])
        table, parts = _in_order(sample)
        ahead = np.concatenate(
            [
                found.strangeness
                for part in parts
                for _, found in earlier.examine(rows, table[part], History())
            ]
        )
        drift = np.median(np.nan_to_num(ahead[cut:])) - np.median(model.calibration.tail.normal)
        limit = _MOST_DRIFT * min(1, math.sqrt(_SHORT_TRAINING / n_rows))
        return replace(model, drift=float(np.clip(drift, 0, limit)))

    @classmethod
    def _fit(cls, rows: RowModel, sample: Sample, step: float | None) -> Self:
        table, parts = _in_order(sample)
        scaled = rows.queries(table).values
        model = Levels.fit(scaled, parts, rows.terms.gaps)
        levels = np.vstack([model(scaled[part], History()) for part in parts])
        forecast, residuals = Forecast.fit(levels, parts)
        evidence, own, deviations = Evidence.fit(residuals, parts)
        terms = Terms(own, [], np.zeros(len(own)), residuals)
        calibration = Calibration.fit(terms, np.ones(own.shape[1]), Rules(_NEARLY_THE_MEAN))
        slow = np.flatnonzero(forecast.scales < _SLOW)
        unsteady = np.append(model.wandering, slow)
        return cls(
            sample,
            step,
            shows_order(scaled),
            model,
            forecast,
            evidence,
            Silence.fit(table[:, : scaled.shape[1]], parts),
            calibration,
            Accumulation.fit(calibration.combination(terms), parts),
            Shifts.fit(deviations, unsteady),
        )

    def examine(
        self, rows: RowModel, table: np.ndarray, history: History
    ) -> Iterator[tuple[slice, Findings]]:
        """Go through rows that follow those in the `history`, in chunks, and add them to it."""
        parts = list(chunks(len(table), table.shape[1]))
        findings = ((part, self._examine(rows, table[part], history)) for part in parts)
        return one_ahead(findings) if len(parts) > 1 else findings

    def _examine(self, rows: RowModel, table: np.ndarray, history: History) -> Findings:
        scaled = rows.queries(table).values
        silent = self.silence(table[:, : scaled.shape[1]], history)
        scaled[silent["frozen"] > 0] = np.nan
        residuals = self.forecast(self.levels(scaled, history), history)
        whole, blame, deviations = self.evidence(residuals, history)
        depths, broken = rows.terms.gaps.depths(scaled), rows.broken(table)
        depths[:, self.levels.wandering] = 0
        terms = Terms(whole, [], depths.max(axis=1), np.maximum(blame, depths))
        strangeness = self.calibration.combination(terms) + rows.penalty * broken.any(axis=1)
        return Findings(strangeness, rows.column_blame(terms, table, broken), deviations, silent)

    def judge(self, rows: RowModel, table: np.ndarray, found: Findings, blame: bool) -> Verdict:
        """Where training showed no order, the row model judges, but for silent sensors."""
        layout = rows.layout
        if not self.has_order:
            verdict = rows.judge_table(table, blame)
        else:
            scores = self.calibration.tail.log_p(found.strangeness - self.drift)
            by_view = by_column = None
            if blame:
                worst = [np.fmax.reduce(found.blame[:, own], axis=1) for own in layout.members]
                by_view = np.column_stack(worst) - rows.suspicious
                by_column = layout.in_columns_of_X(found.blame, rows.n_columns)
            verdict = Verdict(scores, by_view, by_column)
        if any(lengths.any() for lengths in found.silent.values()):
            is_silent = np.any(list(found.silent.values()), axis=0)
            cells = layout.in_columns_of_X(is_silent, rows.n_columns) > 0
            verdict.scores[cells.any(axis=1)] -= rows.penalty
            if verdict.by_view is not None and verdict.by_column is not None:
                views = np.column_stack([cells[:, own].any(axis=1) for own in layout.views.columns])
                verdict.by_column[cells] = verdict.by_view[views] = rows.penalty
        return verdict

    def lone_culprit(self, rows: RowModel, table: np.ndarray, lead: int) -> int | None:
        """The sensor that alone breaks the relations in the rows after the `lead`, if one does.

        Its false readings spoil the forecasts of other sensors, which would get the blame.
        """
        levels = self.levels(rows.queries(table).values, History())[lead:]
        weighed, counts = self.forecast.relations.weigh(levels), np.isfinite(levels).sum(axis=1)
        by_sensor = np.nansum(weighed.deviations**2 - 1, axis=0) / len(levels)
        in_all = np.nansum((weighed.shape - 1) * counts) / len(levels)
        return int(by_sensor.argmax()) if by_sensor.max() > max(_CLEAR, _ALONE * in_all) else None

    def expected(self, rows: RowModel, table: np.ndarray, suspects: np.ndarray) -> np.ndarray:
        """Each sensor's value in one stretch, by the other readings less the `suspects`."""
        queries = rows.queries(table)
        scaled = np.where(suspects, np.nan, queries.values)
        origins = self.levels.origins(scaled, History())
        implied = self.forecast.relations.weigh((scaled - origins) / self.levels.deviations).implied
        return rows.scaling.inverse(origins + implied * self.levels.deviations, queries.modes)


def _in_order(sample: Sample) -> tuple[np.ndarray, list[slice]]:
    """The kept rows in time order, and their unbroken stretches."""
    ordered = sample.take(np.argsort(sample.positions))
    starts = (ordered.table[:, -1] > 0) | (np.diff(ordered.positions, prepend=0) > 1)
    return ordered.table[:, :-1], stretches(starts)


def shows_order(scaled: np.ndarray) -> bool:
    """Whether any column's being above its median correlates with the same in the next row."""
    values = np.nan_to_num(scaled)
    signs = np.sign(values - np.median(values, axis=0))
    products = (signs[1:] - signs.mean(axis=0)) * (signs[:-1] - signs.mean(axis=0))
    errors = np.sqrt((products**2).sum(axis=0)) + 1e-9
    return bool((np.abs(products.sum(axis=0)) > _CLEAR_CORRELATION * errors).any())
