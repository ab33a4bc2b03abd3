"""`commonspace score`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow

from commonspace.cli.arguments import is_piped, parse_view_options
from commonspace.cli.inputs import Reader
from commonspace.cli.judging import beside, incidents_table, scores_table, worst_first
from commonspace.cli.overwriting import check_outputs
from commonspace.cli.predicting import Tally, predict
from commonspace.cli.recording import Recording, joined, step_of
from commonspace.cli.scored import Scored
from commonspace.cli.steps import showing_steps
from commonspace.cli.streaming import arrivals, score_arrivals
from commonspace.cli.summary import Summary
from commonspace.core.errors import InputError
from commonspace.detection.detector import Detector
from commonspace.detection.incidents.metrics import outcome
from commonspace.detection.incidents.table import ROW_COLUMNS
from commonspace.detection.monitor import Monitor
from commonspace.io.atomic import atomic
from commonspace.io.outputs import STANDARD, Write, check_rows, table_writer
from commonspace.io.tables.formats import Options
from commonspace.io.tables.sheet import listed

_OTHER_RATE = 2  # times as fast or as slow as in training


@dataclass(frozen=True)
class Outputs:
    scores: Path | None
    incidents: Path | None
    report: Path | None
    as_json: bool

    def by_kind(self) -> dict[str, Path | None]:
        return {"scores": self.scores, "incidents": self.incidents, "report": self.report}


def _compacted(recordings: list[Recording]) -> list[Recording]:
    """Hand back the memory of the files' text, and make each table one block, as models want it."""
    pyarrow.default_memory_pool().release_unused()
    recordings[:] = [replace(recording, table=recording.table.copy()) for recording in recordings]
    pyarrow.default_memory_pool().release_unused()
    return recordings


def _pace_notes(detector: Detector, recording: Recording) -> Iterator[str]:
    """A `Monitor` knows how the rows follow each other only at the rate that it was fitted on."""
    if not isinstance(detector, Monitor) or (known := detector.model_.pace.step) is None:
        return
    if recording.clock is None:
        yield f"{recording.source} has no times, so its rows are judged in the file's order."
        return
    step = step_of(recording.timed_table.index).total_seconds()
    if step and not 1 / _OTHER_RATE < step / known < _OTHER_RATE:
        yield (
            f"{recording.source} has a row every {step:g} s, but the model was fitted on one every "
            f"{known:g} s. Its scores do not hold at another rate."
        )


def _score_recordings(
    recordings: list[Recording], labels: str | None, summary: Summary, step: Callable[[str], None]
) -> tuple[Scored, list[pd.DataFrame]]:
    """What the report shows, and each recording's scores in the order of its file."""
    ordered = [recording.in_time_order() for recording in recordings]
    faults = [recording.faults(labels) for recording in ordered] if labels else []
    scores, incidents, expected, as_filed = [], [], [], []
    for number, (recording, in_order) in enumerate(zip(recordings, ordered, strict=True)):
        if not in_order.table.notna().to_numpy().any():
            raise InputError(f"{in_order.source} has no measurement in any row.")
        step(f"Scoring {len(in_order.table):,} rows of {in_order.source}")
        review = summary.detector.review(in_order.timed_table, positions=True)
        judged = scores_table(summary.detector, in_order.table, review.rows)
        as_typed = {name: in_order.when(review.incidents[name].tolist()) for name in ROW_COLUMNS}
        found = incidents_table(
            review.incidents, pd.DataFrame(as_typed), in_order.clock is not None
        )
        expected.append(review.expected)
        if len(recordings) > 1:
            found["recording"] = pd.array([in_order.source] * len(found), "string")
            found.insert(0, "file", found["recording"])
        if faults:
            spans = found[["first", "last"]].to_numpy().tolist()
            summary.outcomes.append(outcome(spans, faults[number]))
        summary.notes += [*in_order.notes, *_pace_notes(summary.detector, in_order)]
        summary.add(judged)
        scores.append(judged)
        incidents.append(found)
        if recording.clock and in_order is not recording:
            judged = judged.iloc[np.argsort(recording.clock.order)]
        as_filed.append(judged)

    order = list(range(len(ordered)))
    if all(recording.clock for recording in ordered):
        order.sort(key=lambda number: ordered[number].timed_table.index[0])
    starts = np.cumsum([0, *(len(scores[number]) for number in order)])[:-1].tolist()
    for number, start in zip(order, starts, strict=True):
        incidents[number][["first", "last"]] += start
    whole, found = joined([ordered[number] for number in order]), worst_first(pd.concat(incidents))
    summary.incidents = found.drop(columns=["first", "last"])
    scored = Scored(
        listed(
            [Path(name).name for recording in ordered for name in recording.source.split(", ")], 3
        ),
        summary.detector,
        whole.timed_table,
        pd.concat([scores[number] for number in order], ignore_index=True),
        found,
        whole.clock,
        starts,
        whole.row_numbers,
        whole.carried,
        None if expected[0] is None else pd.concat([expected[number] for number in order]),
    )
    return scored, as_filed


def _write_scores(write: Write, recordings: list[Recording], scores: list[pd.DataFrame]) -> None:
    ours = pd.concat(scores, ignore_index=True)
    if len(recordings) > 1:
        ours["file"] = np.repeat(
            [recording.source for recording in recordings], list(map(len, scores))
        )
    write(beside(joined(recordings).carried, ours))


def score(
    model: Path,
    files: Sequence[Path],
    options: Sequence[str],
    reading: Options,
    rate: float | None,
    labels: str | None,
    outputs: Outputs,
) -> int:
    """Returns the number of incidents, or of the rows that a one-class model rejects."""
    views = parse_view_options(options)
    paths = [*files, *map(Path, views.values())]
    check_outputs(outputs.by_kind(), [model, *paths])
    if is_piped(paths) and outputs.report:
        raise InputError("A report needs all the rows at once. Give it a file, and not -.")
    reader = Reader.of(model, reading)
    if not isinstance(reader.model, Detector):
        if rate is not None or outputs.incidents or outputs.report:
            raise InputError(
                f"{model} holds a {type(reader.model).__name__}, which only labels rows. "
                "Incidents, reports and a false-alarm rate need a model from commonspace fit."
            )
        parts = arrivals(reader) if is_piped(paths) else reader.recordings(files, views)
        tally = predict(reader.model, parts, labels, outputs.scores)
        _tell(tally, outputs)
        return tally.rejected
    if rate is not None:
        reader.model.false_alarm_rate = rate
    reader.model.offset_  # noqa: B018 (It refuses a rate that the model cannot give.)

    with ExitStack() as writing:  # No file appears unless all are complete.
        write = writing.enter_context(table_writer(outputs.scores)) if outputs.scores else None
        if is_piped(paths):
            summary = score_arrivals(reader, labels, write)
        else:
            step, summary = writing.enter_context(showing_steps()), Summary(reader.model)
            step("Reading")
            recordings = _compacted(reader.recordings(files, views))
            if outputs.scores:
                check_rows(outputs.scores, sum(len(recording.table) for recording in recordings))
            scored, scores = _score_recordings(recordings, labels, summary, step)
            step("Writing")
            if write:
                _write_scores(write, recordings, scores)
            if outputs.report:
                _write_report(scored, outputs.report, writing)
        if outputs.incidents:
            others = [", ".join(map(str, names)) for names in summary.incidents["others"]]
            incidents = summary.incidents.assign(others=pd.array(others, "string"))
            writing.enter_context(table_writer(outputs.incidents))(incidents)
    _tell(summary, outputs)
    return len(summary.incidents)


def _write_report(scored: Scored, path: Path, writing: ExitStack) -> None:
    from commonspace.cli.report.page import report_page

    page = report_page(scored).encode()
    if path == STANDARD:
        sys.stdout.buffer.write(page)
    else:
        writing.enter_context(atomic(path)).write_bytes(page)


def _tell(summary: Summary | Tally, outputs: Outputs) -> None:
    paths = [path for path in outputs.by_kind().values() if path]
    stream = sys.stderr if STANDARD in paths else sys.stdout
    if outputs.as_json:
        print(summary.as_json(), file=stream)
        return
    print(*summary.lines(), sep="\n", file=stream)
    if written := [str(path) for path in paths if path != STANDARD]:
        print("Wrote", " and ".join(written), file=stream)
