"""Departures that a person has called fine, so that their like raises nothing."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Integers, Key, Vector

_SLACK = 1.25  # A departure may be this many times the accepted one.


@dataclass(frozen=True)
class Accepted:
    """Intervals of a sensor's departure from what the others imply, in the sensor's own unit."""

    sensors: Annotated[Integers, Key("sensors")]  # A sensor may have several intervals.
    low: Annotated[Vector, Key("low")]
    high: Annotated[Vector, Key("high")]

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, int), np.empty(0), np.empty(0))

    def including(self, sensor: int, departures: np.ndarray, margin: float) -> Self:
        """Also accept these departures, on each side on which they clearly passed the `margin`."""
        sensors, low, high = list(self.sensors), list(self.low), list(self.high)
        for sign in -1, 1:
            sizes = sign * departures[sign * departures > margin]
            if len(sizes) and (sizes.max() > 2 * margin or 10 * len(sizes) > len(departures)):
                ends = sorted([sign * margin, sign * (_SLACK * sizes.max() + margin)])
                sensors, low, high = [*sensors, sensor], [*low, ends[0]], [*high, ends[1]]
        return type(self)(np.array(sensors, int), np.array(low, float), np.array(high, float))

    def covers(self, departures: np.ndarray) -> np.ndarray:
        """Mark the cells (sensors, rows) whose departures are accepted."""
        marks = np.zeros(departures.shape, bool)
        for sensor, low, high in zip(self.sensors, self.low, self.high, strict=True):
            marks[sensor] |= (low < departures[sensor]) & (departures[sensor] < high)
        return marks
