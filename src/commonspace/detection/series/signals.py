"""Turn a table's readings into the signals whose windows are compared with training."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Integers, Key
from commonspace.detection.history import History
from commonspace.detection.layout import Layout
from commonspace.detection.scaling import Scaling

_OFTEN_EMPTY = 0.1  # A sensor that is empty in a larger share of the rows is forward-filled.
_MANY_SENSORS = 10  # The machine's signal needs at least this many sensors.
_FURTHEST = 1e9  # standard deviations. Values are clipped here, so their squares fit in float32.


@dataclass(frozen=True)
class Signals:
    """Scales the readings, and derives each channel's input. Arrays are (sensors, rows)."""

    # The sensors that are logged less often than the others. They keep their last value in between.
    held: Annotated[Integers, Key("held")]
    scaling: Annotated[Scaling, Key("scaling")]
    varying: Annotated[Integers, Key("varying")]  # the sensors that make up the machine's signal
    usual_distance: Annotated[float, Key("usual_distance")] = 0.0  # the mean in training
    # The machine's signal is this quantile of the sensors' distances from their centres. So this
    # share of the sensors may stay still while the machine as a whole moves.
    calmest: Annotated[float, Key("calmest")] = 0.3
    knee: Annotated[float, Key("knee")] = 8.0  # Compression starts at about this many deviations.

    @classmethod
    def fit(cls, values: np.ndarray, codes: np.ndarray, layout: Layout) -> Self:
        """Fit on `values` (sensors, rows) and `codes`, the table's categorical columns."""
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
        """Return the standardised values, and each row's operating mode."""
        if len(self.held):
            values = values.copy()
            values[self.held] = history.held("slow sensors", values[self.held])[:, 1:]
        modes = np.zeros(len(codes), int)
        if codes.shape[1]:
            modes = self.scaling.modes_of(np.hstack([values.T, codes]))
        scaled = np.ascontiguousarray(self.scaling(values.T, modes).T)
        return scaled.clip(-_FURTHEST, _FURTHEST, out=scaled), modes

    def by_kind(self, scaled: np.ndarray, residuals: np.ndarray) -> dict[str, np.ndarray]:
        """Return the input signal for each kind of channel, both in fitting and in scoring."""
        readings = self.compressed(scaled)
        signals = {"residual": self.compressed(residuals), "summary": readings, "shape": readings}
        if len(self.varying):
            signals["machine"] = self.machine(scaled)
        return signals

    def compressed(self, signal: np.ndarray) -> np.ndarray:
        """Put extreme values on a log scale, so that a heavy-tailed sensor's spikes look alike."""
        knee = np.float32(self.knee)
        return np.asarray(knee * np.arcsinh(signal.astype(np.float32) / knee))

    def machine(self, scaled: np.ndarray) -> np.ndarray:
        """Return how much further than usual most sensors lie from their centres, as (1, rows).

        It is a low quantile over the sensors. So it rises when many sensors each move a little, and
        not when a few move far.
        """
        ordered = np.sort(np.abs(scaled[self.varying].T, order="C"), axis=1)
        counts = np.count_nonzero(~np.isnan(ordered), axis=1)
        around_quantile = np.take_along_axis(
            ordered, ((counts[:, None] - [1, 0]) * self.calmest).astype(int), axis=1
        )
        distances = np.where(counts >= _MANY_SENSORS, around_quantile.mean(axis=1), np.nan)
        return np.asarray(distances[None] - self.usual_distance, np.float32)
