"""The model of a series. It takes its layout, scales and explanations from that of the rows."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Key
from commonspace.detection.calibration import Calibration, Rules, Terms
from commonspace.detection.model import RowModel
from commonspace.detection.sample import Sample
from commonspace.detection.series.accumulation import Accumulation
from commonspace.detection.series.evidence import Evidence
from commonspace.detection.series.forecast import Forecast, Levels
from commonspace.detection.series.history import History, stretches
from commonspace.detection.series.silence import Silence
from commonspace.detection.verdict import Verdict

KEPT_ROWS, BLOCK = 50_000, 2_000
_NEARLY_THE_MEAN = 0.1  # as the sharpness of the soft maximum
_CLEAR_CORRELATION = 4.5  # standard errors


@dataclass(frozen=True)
class Findings:
    """What the series model makes of some consecutive rows."""

    strangeness: np.ndarray  # (rows,)
    blame: np.ndarray  # (rows, columns of the table)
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

    @classmethod
    def fit(cls, rows: RowModel, sample: Sample, step: float | None) -> Self:
        ordered = sample.take(np.argsort(sample.positions))
        table = ordered.table[:, :-1]
        parts = stretches((ordered.table[:, -1] > 0) | (np.diff(ordered.positions, prepend=0) > 1))
        scaled = rows.queries(table).values
        model = Levels.fit(scaled, parts, rows.terms.gaps.columns)
        levels = np.vstack([model(scaled[part], History()) for part in parts])
        forecast, residuals = Forecast.fit(levels, parts)
        evidence, own = Evidence.fit(residuals, parts)
        terms = Terms(own, [], np.zeros(len(own)), residuals)
        calibration = Calibration.fit(terms, np.ones(own.shape[1]), Rules(_NEARLY_THE_MEAN))
        return cls(
            sample,
            step,
            _has_order(scaled),
            model,
            forecast,
            evidence,
            Silence.fit(table[:, : scaled.shape[1]], parts),
            calibration,
            Accumulation.fit(calibration.combination(terms), parts),
        )

    def examine(self, rows: RowModel, table: np.ndarray, history: History) -> Findings:
        """Judge rows that follow those in the `history`, and add them to it."""
        scaled = rows.queries(table).values
        silent = self.silence(table[:, : scaled.shape[1]], history)
        scaled[silent["frozen"] > 0] = np.nan
        residuals = self.forecast(self.levels(scaled, history), history)
        whole, deviations = self.evidence(residuals, history)
        depths, broken = rows.terms.gaps.depths(scaled), rows.broken(table)
        terms = Terms(whole, [], depths.max(axis=1), np.maximum(deviations, depths))
        strangeness = self.calibration.combination(terms) + rows.penalty * broken.any(axis=1)
        return Findings(strangeness, rows.column_blame(terms, table, broken), silent)

    def judge(self, rows: RowModel, table: np.ndarray, history: History) -> Verdict:
        """Where training showed no order, the row model judges, but for silent sensors."""
        found = self.examine(rows, table, history)
        if self.has_order:
            scores = self.calibration.tail.log_p(found.strangeness)
            by_column = rows.layout.in_columns_of_X(found.blame, rows.n_columns)
            worst = [np.fmax.reduce(found.blame[:, own], axis=1) for own in rows.layout.members]
            verdict = Verdict(scores, np.column_stack(worst) - rows.suspicious, by_column)
        else:
            verdict = rows.judge_table(table, blame=True)
        assert verdict.by_view is not None and verdict.by_column is not None
        is_silent = sum(found.silent.values(), np.array(0)) > 0
        if is_silent.any():
            cells = rows.layout.in_columns_of_X(is_silent, rows.n_columns) > 0
            views = np.column_stack([cells[:, c].any(axis=1) for c in rows.layout.views.columns])
            verdict.scores[cells.any(axis=1)] -= rows.penalty
            verdict.by_column[cells] = verdict.by_view[views] = rows.penalty
        return verdict

    def expected(self, rows: RowModel, table: np.ndarray, suspects: np.ndarray) -> np.ndarray:
        """Each sensor's value in one stretch, by the other readings less the `suspects`."""
        queries = rows.queries(table)
        scaled = np.where(suspects, np.nan, queries.values)
        origins = self.levels.origins(scaled, History())
        implied = self.forecast.relations.weigh((scaled - origins) / self.levels.deviations).implied
        return rows.scaling.inverse(origins + implied * self.levels.deviations, queries.modes)


def _has_order(scaled: np.ndarray) -> bool:
    """Whether any column's being above its median correlates with the same in the next row."""
    values = np.nan_to_num(scaled)
    signs = np.sign(values - np.median(values, axis=0))
    products = (signs[1:] - signs.mean(axis=0)) * (signs[:-1] - signs.mean(axis=0))
    errors = np.sqrt((products**2).sum(axis=0)) + 1e-9
    return bool((np.abs(products.sum(axis=0)) > _CLEAR_CORRELATION * errors).any())
