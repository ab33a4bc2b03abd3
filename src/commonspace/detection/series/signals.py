"""From a table's readings to the signals whose windows are compared with training."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Integers, Key
from commonspace.detection.history import History
from commonspace.detection.layout import Layout
from commonspace.detection.scaling import Scaling

_OFTEN_EMPTY = 0.1  # of the rows
_MANY_SENSORS = 10
_FURTHEST = 1e9  # deviations, whose squares still fit in single precision


@dataclass(frozen=True)
class Signals:
    """Arrays have the shape (sensors, rows)."""

    # A sensor that is logged less often than others keeps its last value in between.
    held: Annotated[Integers, Key("held")]
    scaling: Annotated[Scaling, Key("scaling")]
    varying: Annotated[Integers, Key("varying")]  # the sensors that make up the machine's signal
    usual_distance: Annotated[float, Key("usual_distance")] = 0.0
    # The share of the sensors that may stay where they are while the machine as a whole moves.
    calmest: Annotated[float, Key("calmest")] = 0.3
    knee: Annotated[float, Key("knee")] = 8.0  # deviations, from which on values are compressed

    @classmethod
    def fit(cls, values: np.ndarray, codes: np.ndarray, layout: Layout) -> Self:
        """`codes` are the categorical columns of the table."""
        held = np.flatnonzero(np.isnan(values).mean(axis=1) > _OFTEN_EMPTY)
        scaling = Scaling.fit(np.hstack([values.T, codes]), len(values), layout.sensor_groups)
        varying = np.flatnonzero(scaling.variances.any(axis=0))
        signals = cls(held, scaling, varying if len(varying) >= _MANY_SENSORS else varying[:0])
        if not len(signals.varying):
            return signals
        distances = signals.machine(signals.scaled(values, codes, History())[0])
        return cls(held, scaling, varying, float(np.nanmean(distances)))

    def scaled(
        self, values: np.ndarray, codes: np.ndarray, history: History
    ) -> tuple[np.ndarray, np.ndarray]:
        """The values in their standard deviations from their centres, and each row's mode."""
        if len(self.held):
            values = values.copy()
            values[self.held] = history.held("slow sensors", values[self.held])[:, 1:]
        modes = np.zeros(len(codes), int)
        if codes.shape[1]:
            modes = self.scaling.modes_of(np.hstack([values.T, codes]))
        scaled = np.ascontiguousarray(self.scaling(values.T, modes).T)
        return scaled.clip(-_FURTHEST, _FURTHEST, out=scaled), modes

    def by_kind(self, scaled: np.ndarray, residuals: np.ndarray) -> dict[str, np.ndarray]:
        """The signal that each kind of channel describes, in training and afterwards alike."""
        readings = self.compressed(scaled)
        signals = {"residual": self.compressed(residuals), "summary": readings, "shape": readings}
        if len(self.varying):
            signals["machine"] = self.machine(scaled)
        return signals

    def compressed(self, signal: np.ndarray) -> np.ndarray:
        """With far values on a log scale, so that two spikes of a heavy-tailed sensor are alike."""
        knee = np.float32(self.knee)
        return np.asarray(knee * np.arcsinh(signal.astype(np.float32) / knee))

    def machine(self, scaled: np.ndarray) -> np.ndarray:
        """(1, rows): how much further than usual most sensors lie from their centres.

        It rises when many sensors each move a little, and not when a few move far.
        """
        ordered = np.sort(np.abs(scaled[self.varying].T, order="C"), axis=1)
        counts = np.count_nonzero(~np.isnan(ordered), axis=1)
        nearest = np.take_along_axis(
            ordered, ((counts[:, None] - [1, 0]) * self.calmest).astype(int), axis=1
        )
        distances = np.where(counts >= _MANY_SENSORS, nearest.mean(axis=1), np.nan)
        return np.asarray(distances[None] - self.usual_distance, np.float32)
