"""`commonspace fit` and `commonspace update`."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import pandas as pd

from commonspace.cli import signals
from commonspace.cli.arguments import Input, load_fitted
from commonspace.cli.steps import showing_steps
from commonspace.core.errors import InputError
from commonspace.detection.detector import Detector
from commonspace.detection.layout import HasLayout
from commonspace.detection.monitor import Monitor
from commonspace.io.locking import taking_turns
from commonspace.io.models.archive import save
from commonspace.io.overwriting import check_outputs
from commonspace.io.tables.names import key
from commonspace.io.tables.sheet import listed
from commonspace.recordings.findings import findings
from commonspace.recordings.reading import Recordings
from commonspace.recordings.stretch import Stretch
from commonspace.signals.reviewing import can_review


def _learn(learn: Callable[[Any], Any], recordings: Recordings) -> None:
    try:
        learn(recordings)
    except ValueError as error:
        raise InputError(f"{recordings.training().source}: {error}") from error


def _columns(option: str, wanted: Sequence[str], names: pd.Index) -> list[str]:
    """The sensors that the names and patterns of an option select, in any letter case."""
    found: list[str] = []
    for text in wanted:
        matches = [name for name in names if key(name) == key(text)]
        for pattern in [] if matches else text.split(","):
            if not (more := [name for name in names if fnmatchcase(key(name), key(pattern))]):
                raise InputError(
                    f"{option} {pattern!r} matches none of: {listed(list(names), 20)}."
                )
            matches += more
        found += matches
    return list(dict.fromkeys(found))


def fit(
    given: Input,
    method: str,
    rate: float,
    output: Path,
    inputs: Sequence[str],
    angles: Sequence[str],
    **reading: Any,
) -> None:
    """`reading` has further arguments of `read_recordings`."""
    check_outputs({"model": output}, given.files)
    if given.cutting.applies_to(given.files):
        if inputs or angles or reading["views"]:
            raise InputError(
                "--view, --input and --angle are not for cycles or waveforms, where each channel "
                "is a view. Choose those with --channel or --ignore."
            )
        signals.fit(given, method, rate, output, reading["ignore"], reading["keep_faults"])
        return
    if given.cutting.channels:
        raise InputError("--channel is for cycles and waveforms. For sensors, use --view.")
    if method == "detector" and (inputs or angles or given.options.unit):
        raise InputError("--input, --angle and --unit need a monitor, and not --method detector.")
    with showing_steps() as step:
        step("Reading")
        recordings = given.read(**reading)
        training = recordings.training()
        kind, why = training.suitable_kind()
        if method != "auto":
            kind, why = Monitor if method == "monitor" else Detector, f"of --method {method}"
        roles = {}
        for parameter, option, wanted in (
            ("inputs", "--input", inputs),
            ("angles", "--angle", angles),
        ):
            if wanted:
                roles[parameter] = _columns(option, wanted, training.table.columns)
                kind, why = (Monitor, why if kind is Monitor else f"of {option}")
        step(f"Fitting on {len(training.table):,} rows")
        detector = kind(recordings.views, rate).set_params(**roles)
        _learn(detector.partial_fit, recordings)
        step("Checking the training rows")
        found = list(findings(training, detector))
        with taking_turns(output):
            save(detector, output)

    for note in *recordings.notes, *training.notes:
        print(note)
    print(
        f"Fitted on {len(training.table):,} rows of {training.source}, for a false-alarm rate of "
        f"{rate:g}.\nThe model is a {kind.__name__}, because {why}."
    )
    for view, columns in recordings.choice.in_files.items():
        print(f"View {view}: {listed(columns)}")
    if unused := list(recordings.as_read[0].carried):
        print(f"Not used: {listed(unused)}")
    for reason, columns in recordings.choice.unused.items():
        print(f"  {reason}: {listed(columns)}")
    print(*found, f"Wrote {output}", sep="\n")


def update(
    model: Path, given: Input, output: Path, keep_faults: bool, stretch: Stretch | None
) -> None:
    """A `stretch` is one that the person has found to be fine, whatever its labels say."""
    check_outputs({"model": output}, given.files)
    # The turn lasts from loading to saving, or one of two updates at once would be lost.
    with taking_turns(output), showing_steps() as step:
        fitted = load_fitted(model, given)
        if can_review(fitted):
            if stretch:
                raise InputError(
                    "--from and --to are not for cycles or waveforms. Give whole files."
                )
            lines = signals.update(fitted, given, keep_faults)
        elif not isinstance(fitted, Detector):
            kind = type(fitted).__name__
            raise InputError(f"{model} holds a {kind}, and no Detector or Monitor.")
        elif not isinstance(fitted.model_, HasLayout):
            raise InputError(f"{model}: {Detector.NEEDS_NEW_FIT}")
        else:
            lines = _add_rows(fitted, given, keep_faults, stretch, step)
        save(fitted, output)
    print(*lines, f"Wrote {output}", sep="\n")


def _add_rows(
    detector: Detector,
    given: Input,
    keep_faults: bool,
    stretch: Stretch | None,
    step: Callable[[str], None],
) -> list[str]:
    """Update the detector, and return what to tell the person."""
    n_earlier = detector.model_.sample.n_seen
    step("Reading")
    recordings = given.read(model=detector, keep_faults=keep_faults or stretch is not None)
    recordings = recordings.within(stretch) if stretch else recordings
    training = recordings.training()
    step(f"Adding {len(training.table):,} rows")
    if stretch and isinstance(detector, Monitor):
        _learn(detector.accept, recordings)
    else:
        _learn(detector.partial_fit, recordings)
    found = [] if stretch else list(findings(training, detector, n_earlier))
    added = (
        f"Added {len(training.table):,} rows of {training.source} to the {n_earlier:,} that the "
        f"{type(detector).__name__} had seen."
    )
    return [*recordings.notes, *training.notes, added, *found]
