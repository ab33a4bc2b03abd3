"""`commonspace score`."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv

from commonspace.cli.arguments import check_outputs, parse_view_options, view_files
from commonspace.cli.frames import scoring_frame
from commonspace.cli.matching import match_files
from commonspace.core.errors import InputError
from commonspace.detection.detector import Detector
from commonspace.io.atomic import atomic
from commonspace.io.models.archive import load
from commonspace.io.tables.formats import Options, read_sheet
from commonspace.io.tables.numbers import NUMBER
from commonspace.io.tables.selection import Selection
from commonspace.io.tables.sheet import listed


def _select(
    detector: Detector, files: Sequence[Path], views: dict[str, str], reading: Options
) -> Selection:
    """The model's columns in the given files."""
    names = [str(name) for name in detector.views_.names]
    wanted = [list(detector.feature_names_in_[index]) for index in detector.views_.columns]
    columns = dict(zip(names, wanted, strict=True))
    # A model that was fitted on one file for each view has columns named "view/column".
    prefixed = all(c.startswith(f"{view}/") for view in columns for c in columns[view])
    if len(files) == 1 and not views and not (prefixed and len(names) == 1):
        sheet = read_sheet(files[0], reading)
        if not prefixed or sheet.has(wanted[0][0]):
            return Selection(dict.fromkeys(names, sheet), columns, reading)
    paths = view_files(files, views)
    if len(files) == len(names) and set(paths) != set(names):
        paths = match_files(files, names)
    if set(paths) != set(names):
        raise InputError(
            f"The model needs a file for each view, in this order: {', '.join(names)}."
        )
    if prefixed:
        columns = {v: [c.removeprefix(f"{v}/") for c in columns[v]] for v in columns}
    return Selection({view: read_sheet(paths[view], reading) for view in names}, columns, reading)


def _assess(detector: Detector, selection: Selection) -> pd.DataFrame:
    """A row for every input row. One with no measurement has no score."""
    table = scoring_frame(selection, detector)
    empty = table.isna().to_numpy()[:, np.unique(np.concatenate(detector.views_.columns))]
    if empty.all():
        raise InputError(f"{selection.files[0].path} has no measurement in any row.")
    scores = detector.assess(table[~empty.all(axis=1)])
    for column in "blame", "sensor":
        scores[column] = scores[column].astype("string").where(scores["alarm"])
    scores = scores.astype({"alarm": "Int8"}).reindex(table.index)
    scores.insert(4, "empty_cells", empty.sum(axis=1))
    return scores


def _as_text(cells: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells
    cells = cells.astype("string")
    risky = cells.str.match(r"\s*[=+\-@]|[\t\r]") & ~cells.str.fullmatch(rf"\s*(?:{NUMBER})\s*")
    return cells.mask(risky.fillna(False), "'" + cells)


def _write(carried: pd.DataFrame, scores: pd.DataFrame, path: Path) -> None:
    taken = {*carried, *scores}
    names = []
    for name in carried:
        while name in scores or (name in taken and name not in carried):
            name += "_input"
        names.append(name)
    columns = [_as_text(cells) for table in (carried, scores) for _, cells in table.items()]
    header = _as_text(pd.Series([*names, *scores])).tolist()
    pyarrow.csv.write_csv(pyarrow.table(list(map(pyarrow.array, columns)), header), path)


def score(
    model: Path,
    files: Sequence[Path],
    options: Sequence[str],
    reading: Options,
    rate: float | None,
    output: Path,
    report: Path | None,
) -> None:
    views = parse_view_options(options)
    outputs = [output, report] if report else [output]
    check_outputs(outputs, [model, *files, *map(Path, views.values())])
    detector = load(model)
    if not isinstance(detector, Detector) or not hasattr(detector, "feature_names_in_"):
        raise InputError(f"{model} is not a Detector that was fitted on named columns.")
    if rate is not None:
        detector.false_alarm_rate = rate
    threshold = detector.offset_
    selection = _select(detector, files, views, reading)
    notes = selection.notes()
    scores = _assess(detector, selection)

    with ExitStack() as writing:  # Neither file appears unless both are complete.
        _write(selection.carried(), scores, writing.enter_context(atomic(output)))
        if report:
            from commonspace.cli.report import alarm_report

            page = alarm_report(selection, scores, threshold)
            writing.enter_context(atomic(report)).write_text(page, encoding="utf-8")

    for note in notes:
        print(note)
    judged, alarms = scores["alarm"].count(), scores["alarm"].sum()
    print(
        f"{alarms:,} alarm(s) in {judged:,} rows ({alarms / judged:.1%}); normal rows alone "
        f"would raise about {100 * detector.false_alarm_rate:g}%."
    )
    if alarms:
        for heading, column in ("To blame:", "blame"), ("Sensors:", "sensor"):
            if len(shares := scores[column].value_counts(normalize=True)):
                print(heading, listed([f"{name} {share:.0%}" for name, share in shares.items()], 8))
    if empty := scores["empty_cells"].sum():
        print(
            f"{empty:,} empty cell(s); {len(scores) - judged:,} row(s) had no measurement at all."
        )
    print("Wrote", " and ".join(map(str, outputs)))
