"""What a person should know of the rows that a model has just learned from."""

import shlex
from collections.abc import Iterator

import numpy as np

from commonspace.detection.detector import Detector
from commonspace.detection.incidents.metrics import joined_runs, runs_of
from commonspace.detection.monitor import Monitor
from commonspace.detection.timing import Pace, seconds_of
from commonspace.io.tables.roles import looks_like_angle
from commonspace.io.tables.sheet import listed
from commonspace.recordings.fleet import likely_unit
from commonspace.recordings.recording import Recording
from commonspace.recordings.training import Training

_MOST_LISTED = 5
_MOSTLY_EMPTY = 0.5
_LONGEST_PAUSE, _LEAST_STRETCH = 64, 20  # rows


def findings(training: Training, detector: Detector, n_earlier: int = 0) -> Iterator[str]:
    """Sentences on the times, the sensors and the suspect rows. `n_earlier` rows came before."""
    table = training.table
    if seconds_of(table) is not None:
        yield from _times(training)
    if isinstance(detector, Monitor):
        yield from _conditions(detector)
    if not n_earlier:
        yield from _suggestions(training, detector)
    sensors = table.select_dtypes("number")
    if len(constant := sensors.columns[sensors.min() == sensors.max()]):
        yield f"Constant: {listed(list(constant))}. Any change in them is an alarm."
    shares = table.isna().mean()
    if len(shares := shares[shares.between(_MOSTLY_EMPTY, 1, "left")]):
        yield f"Mostly empty: {listed([f'{n} ({share:.0%})' for n, share in shares.items()])}."
    if detector.n_empty_cells_ and not n_earlier:
        yield f"Found {detector.n_empty_cells_:,} empty cell(s)."
    is_suspect = np.isin(np.arange(len(table)) + n_earlier, detector.faulty_rows_)
    yield from _suspects(training, detector, is_suspect)


def _conditions(monitor: Monitor) -> Iterator[str]:
    model = monitor.model_
    names = monitor.feature_names_in_[model.layout.sensors]
    if not (conditions := model.conditions):
        return
    if inputs := conditions.inputs:
        explained = listed(list(names[inputs.explained])) or "no sensor"
        yield f"Inputs: {listed(list(names[inputs.columns]))}. They explain {explained}."
    for period, course in (86_400, "day"), (7 * 86_400, "week"):
        if sensors := [one.sensor for one in conditions.profiles if one.period == period]:
            yield f"These follow the time of the {course}: {listed(list(names[sensors]))}."


def _suggestions(training: Training, detector: Detector) -> Iterator[str]:
    """Columns that the person may have to say more about."""
    if training.units is None and (column := likely_unit(training.recordings[0])):
        yield f"If {column!r} tells machines apart, fit with --unit {shlex.quote(column)}."
    sensors = training.table.select_dtypes("number")
    if isinstance(detector, Monitor):
        sensors = sensors.drop(columns=sensors.columns[detector.model_.roles.angles])
    for name, values in sensors.items():
        if looks_like_angle(str(name), values.to_numpy()):
            yield f"If {name!r} is an angle in degrees, fit with --angle {shlex.quote(name)}."


def _span(recording: Recording, first: int, last: int) -> str:
    return "{} to {}".format(*recording.as_typed.iloc[[first, last]])


def _times(training: Training) -> Iterator[str]:
    clocks = [recording.clock for recording in training.recordings if recording.clock]
    first = min(clocks, key=lambda clock: clock.instants[0])
    last = max(clocks, key=lambda clock: clock.instants[-1])
    pace, gaps = Pace.fit(seconds_of(training.table)), []
    step = f"{pace.step or 0:g}{'' if first.is_unitless else ' s'}"
    yield f"Time: {first.text.iloc[0]} to {last.text.iloc[-1]}, a row every {step}."
    for recording in training.recordings:
        is_after_gap = pace.is_gap(len(recording.table), seconds_of(recording.frame))
        gaps += [_span(recording, row - 1, row) for row in np.flatnonzero(is_after_gap).tolist()]
    yield f"{len(gaps):,} gap(s): {listed(gaps, _MOST_LISTED)}." if gaps else "No gaps."


def _suspects(training: Training, detector: Detector, is_suspect: np.ndarray) -> Iterator[str]:
    rows, stretches = [], []
    cuts = np.cumsum([len(recording.table) for recording in training.recordings])[:-1]
    for recording, marks in zip(training.recordings, np.split(is_suspect, cuts), strict=True):
        prefix = f"{recording.source} " if len(cuts) and recording.unit is None else ""
        for first, last in runs_of(marks):
            ends = sorted(set(recording.row_numbers[[first, last]].tolist()))
            rows.append(prefix + " to ".join(map(str, ends)))
        if not isinstance(detector, Monitor):
            continue
        for group in joined_runs(marks, _LONGEST_PAUSE):
            if len(group) >= _LEAST_STRETCH:
                first, last = int(group[0]), int(group[-1])
                blame = detector.explain(recording.frame.iloc[first : last + 1], by="column")
                unit = f"{recording.unit_column} {recording.unit}, " if recording.unit else ""
                stretches.append(
                    f"{prefix}{unit}{_span(recording, first, last)} ({blame.mean().idxmax()})"
                )
    if rows:
        yield f"{is_suspect.sum():,} training row(s) look faulty: {listed(rows, 10)}."
    if stretches:
        yield (
            f"{len(stretches):,} training stretch(es) look faulty: "
            f"{listed(stretches, _MOST_LISTED)}. If they are, remove them and fit again."
        )
