"""`commonspace score`."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from commonspace.cli import signals
from commonspace.cli.arguments import Input, load_fitted
from commonspace.cli.outputs import Outputs
from commonspace.cli.steps import showing_steps
from commonspace.cli.watching import resumed, watch
from commonspace.core.errors import InputError
from commonspace.detection.detector import Detector
from commonspace.detection.review import Review
from commonspace.io.outputs import Write, check_rows
from commonspace.io.overwriting import check_outputs
from commonspace.recordings.piped import arrivals
from commonspace.recordings.predictions import Predictions
from commonspace.recordings.reader import Reader
from commonspace.recordings.scores import outcomes, scores_table, with_rows_as_typed
from commonspace.signals.reviewing import can_review


def score(path: Path, given: Input, rate: float | None, outputs: Outputs) -> int:
    """Returns the number of incidents, or of the rows that a one-class model rejects."""
    check_outputs(outputs.by_kind(), [path, *given.files])
    if given.is_piped and outputs.report:
        raise InputError("A report needs all the rows at once. Give it a file, and not -.")
    is_live = bool(outputs.state or outputs.events)
    if is_live and outputs.report:
        raise InputError("A report needs all the rows. Make it without --state and --events.")
    if outputs.state and given.labels:
        raise InputError("--labels checks a whole recording. Use it without --state.")
    model = load_fitted(path, given)
    last = model[-1] if isinstance(model, Pipeline) else model
    if isinstance(model, Detector) or can_review(model):
        if rate is not None:
            last.false_alarm_rate = rate
        last.offset_  # noqa: B018 (It refuses a rate that the model cannot give.)
    elif rate is not None or outputs.incidents or outputs.report or is_live:
        raise InputError(
            f"{path} holds a {type(last).__name__}, which only labels rows. Incidents, events, "
            "reports and a false-alarm rate need a model from commonspace fit."
        )
    if isinstance(model, Pipeline):
        return signals.score(model, given, outputs)
    if not isinstance(model, Detector):
        return _predict(model, given, outputs)

    # The scores are finished first, as the largest output. If they fail, no other file appears.
    # The state comes last, so that a run which fails can be repeated.
    with (
        resumed(model, outputs.state) as stream,
        ExitStack() as others,
        outputs.scores_writer() as write,
    ):
        if given.is_piped or is_live:
            review, faults = watch(model, stream, given, write, outputs.state, outputs.events)
        else:
            step = others.enter_context(showing_steps())
            review, faults = _review_files(model, given, outputs.scores, write, step)
        if not review.summary.counts.rows:  # A repeated command must not empty the last results.
            outputs = outputs.without_files()
        outputs.write_findings(review, others)
    outputs.tell_of_review(model, review, outcomes(review, faults) if faults else [])
    return len(review.incidents)


def _review_files(
    model: Detector,
    given: Input,
    output: Path | None,
    write: Write | None,
    step: Callable[[str], None],
) -> tuple[Review, list[np.ndarray]]:
    step("Reading")
    recordings = given.read(model=model)
    n_rows, labels = sum(map(len, recordings)), given.labels
    if output:
        check_rows(output, n_rows)
    faults = [one.faults(labels) for one in recordings.in_time_order()] if labels else []
    step(f"Scoring {n_rows:,} rows")
    review = model.review(recordings, positions=True)
    step("Writing")
    if write:
        write(scores_table(review, recordings, model.views_))
    return with_rows_as_typed(review, recordings), faults


def _predict(model: Any, given: Input, outputs: Outputs) -> int:
    predictions, reader = Predictions(model, given.labels), Reader(model, given.options)
    with outputs.scores_writer() as write:
        if given.is_piped:
            batches: Iterable[list[Any]] = ([part] for part in arrivals(reader))
        else:
            batches = [reader.recordings(given.paths)]
        for recordings in batches:
            table = predictions.table_for(recordings)
            if write:
                write(table)
    outputs.tell(model, predictions.lines(), predictions.for_json())
    return predictions.n_rejected
