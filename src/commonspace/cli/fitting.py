"""`commonspace fit`."""

from collections.abc import Sequence
from pathlib import Path

from commonspace.cli.arguments import check_outputs, parse_view_options, view_files
from commonspace.cli.frames import training_frame
from commonspace.core.errors import InputError
from commonspace.detection.detector import Detector
from commonspace.io.models.archive import save
from commonspace.io.tables.formats import Options
from commonspace.io.tables.selection import Selection
from commonspace.io.tables.sheet import listed


def fit(
    files: Sequence[Path],
    options: Sequence[str],
    ignore: Sequence[str],
    reading: Options,
    rate: float,
    output: Path,
) -> None:
    views = parse_view_options(options)
    if len(files) == 1:
        check_outputs([output], files)
        selection = Selection.from_table(
            files[0], {k: [v] for k, v in views.items()}, ignore, reading
        )
        columns = selection.columns
    else:
        paths = view_files(files, views)
        check_outputs([output], list(paths.values()))
        selection = Selection.from_files(paths, ignore, reading)
        # Separate files often use the same column names.
        columns = {v: [f"{v}/{name}" for name in names] for v, names in selection.columns.items()}
    for name in ignore:
        if not any(sheet.has(name) or name in sheet.views for sheet in selection.files):
            selection.files[0].position(name)

    table = training_frame(selection, columns)
    rows = table.iloc[selection.time_order].dropna(how="all")
    source = ", ".join(str(sheet.path) for sheet in selection.files)
    try:
        detector = Detector(columns, rate).fit(rows)
    except ValueError as error:
        raise InputError(f"{source}: {error}") from error
    save(detector, output)

    for note in selection.notes():
        print(note)
    print(f"Fitted on {len(rows):,} rows of {source}, for a false-alarm rate of {rate:g}.")
    for view, taken in selection.columns.items():
        print(f"View {view}: {listed(taken)}")
    if unused := list(selection.carried()):
        print(f"Not used: {listed(unused)}")
    for reason, own in selection.reasons().items():
        print(f"  {reason}: {listed(own)}")
    if skipped := len(table) - len(rows):
        print(f"Skipped {skipped:,} row(s) with no measurement.")
    if detector.n_empty_cells_:
        print(f"Found {detector.n_empty_cells_:,} empty cell(s).")
    if len(faulty := rows.index[detector.faulty_rows_]):
        numbers = sorted(selection.files[0].cells.index[faulty])
        print(
            f"{len(faulty):,} training row(s) look faulty: {listed(list(map(str, numbers)), 10)}."
        )
    print(f"Wrote {output}")
