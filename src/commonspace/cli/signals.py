"""`fit`, `update` and `score` for cycles and waveforms."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline

from commonspace.cli.arguments import Input
from commonspace.cli.outputs import Outputs
from commonspace.cli.steps import showing_steps
from commonspace.core.errors import InputError
from commonspace.detection.detector import Detector
from commonspace.detection.monitor import Monitor
from commonspace.detection.review import Review
from commonspace.incident_report import cycle_text
from commonspace.io.locking import taking_turns
from commonspace.io.models.archive import save
from commonspace.io.outputs import check_rows
from commonspace.io.tables.sheet import listed
from commonspace.recordings.predictions import Predictions
from commonspace.recordings.scores import beside, outcomes, scores_of
from commonspace.recordings.signal_files import SignalFiles
from commonspace.signals.cutting import RECORDING
from commonspace.signals.cycle_review import CycleReview
from commonspace.signals.cycles import Cycles
from commonspace.signals.reviewing import can_review, review
from commonspace.signals.spectra import Spectra


def _read(given: Input, model: Pipeline | None = None, ignore: Sequence[str] = ()) -> SignalFiles:
    if isinstance(given.paths, dict):
        raise InputError("Each channel of a cycle or a waveform is a view, so --view is not used.")
    return SignalFiles.read(given.files, given.cutting, given.options, given.labels, model, ignore)


def _learn(model: Pipeline, files: SignalFiles) -> list[str]:
    """Fit or update the detector, and return a sentence on the runs that look faulty, if any do."""
    table, detector = model[0].transform(files.pieces), model[-1]
    n_earlier = detector.model_.sample.n_seen if detector.__sklearn_is_fitted__() else 0
    try:
        if isinstance(detector, Monitor) and not files.has_cycles:
            detector.partial_fit(table, recording=files.pieces[RECORDING])
        else:
            detector.partial_fit(table)
    except ValueError as error:
        raise InputError(
            f"{files.source} has {files.count}, each of which is a row: {error}"
        ) from error
    suspects = detector.faulty_rows_[detector.faulty_rows_ >= n_earlier] - n_earlier
    if not len(suspects):
        return []
    names = table.index[suspects] if files.has_cycles else files.pieces[RECORDING].iloc[suspects]
    found = listed(list(map(str, dict.fromkeys(names))), 10)
    return [f"{len(suspects):,} of these look faulty{':' if files.has_cycles else ', in'} {found}."]


def fit(
    given: Input, method: str, rate: float, output: Path, ignore: Sequence[str], keep_faults: bool
) -> None:
    with showing_steps() as step:
        step("Reading")
        files = _read(given, ignore=ignore)
        files = files if keep_faults else files.normal(given.labels)
        if files.has_cycles and method == "monitor":
            raise InputError("Each run is judged by itself, so --method monitor does not apply.")
        step(f"Fitting on {files.count}")
        first = (Cycles() if files.has_cycles else Spectra()).fit(files.pieces)
        kind = Detector if files.has_cycles or method == "detector" else Monitor
        model = make_pipeline(first, kind(false_alarm_rate=rate))
        found = _learn(model, files)
        with taking_turns(output):
            save(model, output)
    about = [
        f"Fitted on {files.count} of {files.source}, for a false-alarm rate of {rate:g}.",
        f"Channels: {listed(list(first.feature_names_in_))}",
    ]
    if isinstance(first, Spectra):
        about.append(f"A frame has {first.frame_rows_:,} samples at {first.rate_:g} Hz.")
    print(*about, *files.notes, *found, f"Wrote {output}", sep="\n")


def update(model: Pipeline, given: Input, keep_faults: bool) -> list[str]:
    """Add the files to the model, and return what to tell the person."""
    files = _read(given, model)
    files = files if keep_faults else files.normal(given.labels)
    found = _learn(model, files)
    if files.has_cycles:
        model[0].partial_fit(files.pieces)
    return [*files.notes, f"Added {files.count} of {files.source}.", *found]


def score(model: Pipeline, given: Input, outputs: Outputs) -> int:
    """Returns the number of rejected runs, or of incidents."""
    if outputs.state or outputs.events:
        raise InputError("Each run or recording is judged by itself, with no --state or --events.")
    if outputs.incidents and isinstance(model[0], Cycles):
        raise InputError(
            "Runs are rejected one by one, and make no --incidents. Write them with -o."
        )
    with showing_steps() as step:
        step("Reading")
        files = _read(given, model)
        if outputs.scores:
            check_rows(outputs.scores, len(files.pieces))
        if not can_review(model):
            return _predict(model, files, given.labels, outputs)
        is_faulty = files.faults(given.labels) if given.labels else None
        step(f"Scoring {files.count}")
        found = review(model, files.pieces)
    if isinstance(found, CycleReview):
        return _tell_of_runs(found, files, is_faulty, outputs)
    return _tell_of_frames(model, files.with_times_as_text(found), files, is_faulty, outputs)


def _tell_of_runs(
    found: CycleReview, files: SignalFiles, is_faulty: np.ndarray | None, outputs: Outputs
) -> int:
    from commonspace.incident_report.cycle_page import report_page

    with ExitStack() as others, outputs.scores_writer() as write:
        if write:
            scores = found.runs.reset_index(drop=True).astype({"alarm": "Int8"})
            write(beside(files.other_columns, scores))
        if outputs.report:
            outputs.write_report(report_page(found), others)
    lines = [*files.notes, *cycle_text.lines(found, is_faulty)]
    outputs.tell(
        found.cycles, lines, cycle_text.for_json(found, is_faulty) | {"notes": files.notes}
    )
    return len(found.rejected)


def _tell_of_frames(
    model: Pipeline,
    found: Review,
    files: SignalFiles,
    is_faulty: np.ndarray | None,
    outputs: Outputs,
) -> int:
    assert found.details
    with ExitStack() as others, outputs.scores_writer() as write:
        if write:
            table = pd.concat(source.table for source in found.details.sources)
            write(beside(files.other_columns, scores_of(found.rows, table, model[-1].views_)))
        outputs.write_findings(found, others)
    faults = [] if is_faulty is None else [is_faulty[rows] for rows in found.spans]
    outputs.tell_of_review(model[0], found, outcomes(found, faults) if faults else [])
    return len(found.incidents)


def _predict(model: Pipeline, files: SignalFiles, labels: str | None, outputs: Outputs) -> int:
    """Any other pipeline only labels its runs or frames."""
    predictions = Predictions(model[-1], labels)
    table = pd.DataFrame(model[:-1].transform(files.pieces))
    table = table[list(getattr(model[-1], "feature_names_in_", table))]
    answers = predictions.table_for([files.as_recording(table)])
    with outputs.scores_writer() as write:
        if write:
            write(answers)
    outputs.tell(model[-1], predictions.lines(), predictions.for_json())
    return predictions.n_rejected
