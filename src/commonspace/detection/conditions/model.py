"""All that explains the readings. A monitor judges what is left of them."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Integers, Key
from commonspace.detection.conditions.angles import Angles
from commonspace.detection.conditions.calendar import Profile, fit_profiles
from commonspace.detection.conditions.context import Context
from commonspace.detection.conditions.inputs import Inputs
from commonspace.detection.conditions.offsets import Offsets
from commonspace.detection.history import History
from commonspace.detection.ranges import Ranges


@dataclass(frozen=True)
class Roles:
    """What the person has said of the sensors and the rows."""

    inputs: Annotated[Integers, Key("inputs")]  # positions among the sensors
    angles: Annotated[Integers, Key("angles")]
    units: Annotated[list[str], Key("units")]  # the names of the units of training

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, int), np.empty(0, int), [])


@dataclass(frozen=True)
class Adjusted:
    """Some rows' readings, in two parts. Arrays have the shape (sensors, rows)."""

    values: np.ndarray  # what is left to judge: 0 for an input, and NaN where that is unknown
    explained: np.ndarray  # what was taken away
    excess: np.ndarray  # `Ranges.excess` of the readings themselves
    is_unfamiliar: np.ndarray  # where an input lies outside its training range


@dataclass(frozen=True)
class Conditions:
    ranges: Annotated[Ranges, Key("ranges")]  # of the readings themselves
    angles: Annotated[Angles, Key("angles")]
    inputs: Annotated[Inputs | None, Key("inputs")]
    profiles: Annotated[list[Profile], Key("profiles")]
    offsets: Annotated[Offsets | None, Key("offsets")]
    # Under unfamiliar conditions, a reading is gross only if it is this many widths outside.
    leniency: Annotated[float, Key("leniency")] = 10.0

    @classmethod
    def fit(
        cls, values: np.ndarray, ranges: Ranges, context: Context, roles: Roles, step: float | None
    ) -> tuple[Self | None, np.ndarray]:
        """Return None if nothing explains the values, and also what is left of them.

        That rest is found on held-out rows, so that it is as large as it will be on new ones.
        """
        angles = Angles.fit(np.setdiff1d(roles.angles, roles.inputs), values)
        rest, inputs, offsets = angles(values, context.elapsed, History()).copy(), None, None
        if len(roles.inputs):
            is_angle = np.isin(roles.inputs, roles.angles)
            inputs, predicted = Inputs.fit(roles.inputs, is_angle, rest, context.elapsed)
            is_trusted = inputs(rest, context.elapsed, History())[1]
            rest[inputs.explained] -= np.where(is_trusted, predicted, np.nan)
            rest[roles.inputs] = 0
        profiles, rest = fit_profiles(rest, context.local_seconds, step)
        if len(roles.units) > 1:
            offsets, learned = Offsets.fit(rest, context.units, len(roles.units))
            rest -= learned
        if not (len(roles.angles) or inputs or profiles or offsets):
            return None, values
        low, high = ranges.low.copy(), ranges.high.copy()
        low[roles.angles], high[roles.angles] = np.fmin(low, 0)[roles.angles], 360
        return cls(replace(ranges, low=low, high=high), angles, inputs, profiles, offsets), rest

    def with_offsets(self, rest: np.ndarray, context: Context) -> np.ndarray:
        """Put the training units' offsets back, as gross faults go by the whole fleet's range."""
        return rest + self.offsets.known[:, context.units.astype(int)] if self.offsets else rest

    def __call__(self, values: np.ndarray, context: Context, history: History) -> Adjusted:
        excess, is_unfamiliar = self.ranges.excess(values.T).T, np.zeros(values.shape, bool)
        rest = self.angles(values, context.elapsed, history).copy()
        explained = np.nan_to_num(values - rest)
        if inputs := self.inputs:
            predicted, is_trusted, unfamiliar = inputs(rest, context.elapsed, history)
            rest[inputs.explained] -= np.where(is_trusted, predicted, np.nan)
            explained[inputs.explained] += predicted
            is_unfamiliar[inputs.columns] = unfamiliar
            since = history.run_lengths("since unfamiliar", ~unfamiliar.any(axis=0)[None])
            has_been = history.running_sum("unfamiliar", unfamiliar.any(axis=0)[None]) > 0
            excess[inputs.explained] /= np.where(
                has_been & (since <= inputs.settling[:, None]), self.leniency, 1
            )
            explained[inputs.columns] = values[inputs.columns]
            rest[inputs.columns] = excess[inputs.columns] = 0
        for profile in self.profiles:
            usual = profile(context.local_seconds)
            rest[profile.sensor] -= usual
            explained[profile.sensor] += usual
        if self.offsets:
            # A gross reading must not become part of a new unit's offset.
            offsets = self.offsets(np.where(excess > 1, np.nan, rest), context.units[0], history)
            rest -= offsets
            explained += offsets
        return Adjusted(rest, explained, excess, is_unfamiliar)
