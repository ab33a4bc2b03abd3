"""`commonspace score`."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from commonspace.cli.arguments import Input, load_fitted
from commonspace.cli.steps import showing_steps
from commonspace.cli.watching import resumed, watch
from commonspace.core.errors import InputError
from commonspace.detection.detector import Detector
from commonspace.detection.review import Review
from commonspace.incident_report import text
from commonspace.io.atomic import atomic
from commonspace.io.outputs import STANDARD, Write, check_rows, table_writer
from commonspace.io.overwriting import check_outputs
from commonspace.recordings.piped import arrivals
from commonspace.recordings.predictions import Predictions
from commonspace.recordings.reader import Reader
from commonspace.recordings.scores import outcomes, scores_table, with_rows_as_typed


@dataclass(frozen=True)
class Outputs:
    scores: Path | None
    incidents: Path | None
    report: Path | None
    events: Path | None
    state: Path | None
    as_json: bool

    def by_kind(self) -> dict[str, Path | None]:
        return {kind: path for kind, path in vars(self).items() if kind != "as_json"}

    @contextmanager
    def scores_writer(self) -> Iterator[Write | None]:
        """The file is begun with the first rows, so a run that has none leaves it as it was."""
        if (path := self.scores) is None:
            yield None
            return
        with ExitStack() as stack:
            writer = cache(lambda: stack.enter_context(table_writer(path)))
            yield lambda table: writer()(table)

    def without_files(self) -> Outputs:
        files = (kind for kind, path in self.by_kind().items() if path != STANDARD)
        return replace(self, **dict.fromkeys(files))  # type: ignore[arg-type]

    def tell(self, model: Any, lines: Iterable[str], facts: dict[str, Any]) -> None:
        paths = [path for path in self.by_kind().values() if path]
        stream = sys.stderr if STANDARD in paths else sys.stdout
        if self.as_json:
            print(json.dumps({"model": type(model).__name__} | facts, indent=2), file=stream)
            return
        print(*lines, sep="\n", file=stream)
        if written := [str(path) for path in paths if path != STANDARD]:
            print("Wrote", " and ".join(written), file=stream)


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
    if not isinstance(model := load_fitted(path), Detector):
        if rate is not None or outputs.incidents or outputs.report or is_live:
            raise InputError(
                f"{path} holds a {type(model).__name__}, which only labels rows. "
                "Incidents, events, reports and a false-alarm rate need a model from "
                "commonspace fit."
            )
        return _predict(model, given, outputs)
    if rate is not None:
        model.false_alarm_rate = rate
    model.offset_  # noqa: B018 (It refuses a rate that the model cannot give.)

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
        if outputs.report:
            _write_report(review, outputs.report, others)
        if outputs.incidents:
            incidents = text.incidents_table(review)
            names = pd.array([", ".join(map(str, row)) for row in incidents["others"]], "string")
            others.enter_context(table_writer(outputs.incidents))(incidents.assign(others=names))
    by_labels = outcomes(review, faults) if faults else []
    outputs.tell(model, text.lines(review, by_labels), text.for_json(review, by_labels))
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


def _write_report(review: Review, path: Path, writing: ExitStack) -> None:
    from commonspace.incident_report.page import report_page

    page = report_page(review).encode()
    if path == STANDARD:
        sys.stdout.buffer.write(page)
    else:
        writing.enter_context(atomic(path)).write_bytes(page)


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
