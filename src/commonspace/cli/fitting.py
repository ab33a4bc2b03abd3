"""`commonspace fit` and `commonspace update`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from commonspace.cli.arguments import is_piped, parse_view_options
from commonspace.cli.choosing import choose
from commonspace.cli.inputs import Reader
from commonspace.cli.overwriting import check_outputs
from commonspace.cli.steps import showing_steps
from commonspace.cli.training import Training
from commonspace.core.errors import InputError
from commonspace.detection.detector import Detector
from commonspace.detection.layout import HasLayout
from commonspace.detection.monitor import KEPT_ROWS, MOST_SENSORS, Monitor
from commonspace.detection.order import shows_order
from commonspace.io.models.archive import save
from commonspace.io.tables.formats import Options
from commonspace.io.tables.sheet import listed


@dataclass(frozen=True)
class Sources:
    """The normal rows, as the command line gives them."""

    files: Sequence[Path]
    views: Sequence[str]  # the `--view` options
    reading: Options
    labels: str | None
    keep_faults: bool

    def paths(self) -> list[Path]:
        paths = list(self.files or map(Path, parse_view_options(self.views).values()))
        is_piped(paths)
        return paths


def _kind_for(training: Training) -> tuple[type[Detector], str]:
    """The kind of model that suits the rows, and why."""
    sensors = training.table.select_dtypes("number")
    if not isinstance(sensors.index, pd.DatetimeIndex):
        return Detector, "the rows have no times"
    if sensors.shape[1] > MOST_SENSORS:
        return Detector, f"there are over {MOST_SENSORS:,} sensors"
    opening = sensors[:KEPT_ROWS]
    if len(opening) < 2 or not shows_order(np.asarray(opening - opening.median())):
        return Detector, "the rows have times, but do not resemble those before them"
    return Monitor, "the rows have times, and resemble those before them"


def fit(
    sources: Sources,
    ignore: Sequence[str],
    as_recordings: bool,
    method: str,
    rate: float,
    output: Path,
) -> None:
    check_outputs({"model": output}, sources.paths())
    if sources.labels:
        ignore = [*ignore, sources.labels.rpartition("=")[0] or sources.labels]
    with showing_steps() as step:
        step("Reading")
        views = parse_view_options(sources.views)
        choice = choose(sources.files, views, ignore, sources.reading, as_recordings)
        training = Training.of(choice.recordings, sources.labels, sources.keep_faults)
        kind, why = _kind_for(training)
        if method != "auto":
            kind, why = Monitor if method == "monitor" else Detector, f"of --method {method}"
        step(f"Fitting on {len(training.table):,} rows")
        training.teach(detector := kind(choice.titles, rate))
        step("Checking the training rows")
        findings = list(training.findings(detector))
        save(detector, output)

    for note in training.notes:
        print(note)
    print(
        f"Fitted on {len(training.table):,} rows of {training.source}, for a false-alarm rate of "
        f"{rate:g}.\nThe model is a {kind.__name__}, because {why}."
    )
    for view, taken in choice.columns.items():
        print(f"View {view}: {listed(taken)}")
    if unused := list(choice.recordings[0].carried):
        print(f"Not used: {listed(unused)}")
    for reason, columns in choice.reasons.items():
        print(f"  {reason}: {listed(columns)}")
    print(*findings, f"Wrote {output}", sep="\n")


def update(model: Path, sources: Sources, output: Path) -> None:
    check_outputs({"model": output}, sources.paths())
    reader = Reader.of(model, sources.reading)
    if not isinstance(detector := reader.model, Detector):
        raise InputError(f"{model} holds a {type(detector).__name__}, and no Detector or Monitor.")
    if not isinstance(detector.model_, HasLayout):
        raise InputError(f"{model}: {Detector.NEEDS_NEW_FIT}")
    n_earlier = detector.model_.sample.n_seen
    with showing_steps() as step:
        step("Reading")
        recordings = reader.recordings(sources.files, parse_view_options(sources.views))
        training = Training.of(recordings, sources.labels, sources.keep_faults)
        step(f"Adding {len(training.table):,} rows")
        training.teach(detector)
        findings = list(training.findings(detector, n_earlier))
        save(detector, output)
    added = (
        f"Added {len(training.table):,} rows of {training.source} to the {n_earlier:,} that the "
        f"{type(detector).__name__} had seen."
    )
    print(*training.notes, added, *findings, f"Wrote {output}", sep="\n")
