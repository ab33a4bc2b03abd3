"""Refusing, before any work, an output that would destroy something or cannot be written.

A file is replaced only if commonspace surely wrote it. A table is recognised by the exact names
of its columns, in their order.

The tables of models that are no `Detector` need more care, because people also call their columns
`predicted` or `component_1`. Such a table is replaced only if all its columns, including those
copied from the input, are the ones about to be written. These are not known before the input has
been read, so `table_writer` makes that last comparison.
"""

import re
import zipfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from commonspace.core.errors import InputError
from commonspace.io.event_log import LINE_START
from commonspace.io.outputs import (
    STANDARD,
    check_format,
    ends_with_predictions,
    has_unquoted_header,
    header_of,
)

_SCORES = ["score", "p_value", "alarm", "blame", "empty_cells", "sensor"]
_CYCLE_SCORES = ["score", "p_value", "alarm", "channel", "finding", "start", "end", "reading"]
_CYCLE_SCORES += ["expected"]
_INCIDENTS_OF_0_3 = ["start", "end", "rows", "p_value", "view", "sensor", "reading", "expected"]
_INCIDENTS_OF_0_3 += ["kind"]
_INCIDENTS = [*_INCIDENTS_OF_0_3, "raised", "severity", "others", "episodes", "ongoing"]
_INCIDENTS += ["recording"]
_MODEL_START = re.compile(rb'\{"format": \d+, "commonspace": ("[^"]*", "estimator": "Stream")?')
_REPORT_MARK = b'<meta name="generator" content="commonspace">'


def _archived_kind(path: Path) -> str | None:
    """Whether `save` has written a "model" there, or the "state" of a stream."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open("model.json") as document:
            if start := _MODEL_START.match(document.read(200)):
                return "state" if start[1] else "model"
            return None
    except Exception:  # An archive may be damaged, encrypted, or compressed in an unknown way.
        return None


def _holds_events(path: Path) -> bool:
    with path.open("rb") as file:
        return LINE_START.startswith(file.read(len(LINE_START)))


def _holds_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _REPORT_MARK in file.read(1000)


def _holds_scores(path: Path) -> bool:
    """Scores follow the columns copied from the input. With several inputs, `file` comes last."""
    if not (names := header_of(path)):
        return False
    if ends_with_predictions(names):
        return not has_unquoted_header(path)
    return any(names[-len(last) :] == last for last in (_SCORES, [*_SCORES, "file"], _CYCLE_SCORES))


def _holds_incidents(path: Path) -> bool:
    """With several inputs, `file` comes first. A later release may add columns at the end."""
    if not (names := header_of(path)):
        return names is not None  # Without incidents, compressed JSON Lines hold no text at all.
    if names[0] == "file":
        names = names[1:]
    return names == _INCIDENTS_OF_0_3 or names[: len(_INCIDENTS)] == _INCIDENTS


_HOLDS: dict[str, Callable[[Path], bool]] = {
    "model": lambda path: _archived_kind(path) == "model",
    "state": lambda path: _archived_kind(path) == "state",
    "events": _holds_events,
    "report": _holds_report,
    "scores": _holds_scores,
    "incidents": _holds_incidents,
}


def _would_overwrite(output: Path, other: Path) -> bool:
    if output.exists() and other.exists():
        return output.samefile(other) or output.resolve().is_relative_to(other.resolve())
    return output.resolve() == other.resolve()


def check_outputs(outputs: Mapping[str, Path | None], inputs: Sequence[Path]) -> None:
    """The keys of `outputs` are their kinds, as in `_HOLDS`."""
    if list(outputs.values()).count(STANDARD) > 1:
        raise InputError("Only one output can be -, which is standard output.")
    for kind, option in ("model", "-o"), ("state", "--state"):
        if outputs.get(kind) == STANDARD:
            raise InputError(f"A {kind} cannot go to standard output. Give {option} a file's name.")
    taken = [path.expanduser() for path in inputs if path != STANDARD]
    for kind, output in outputs.items():
        if output is None or output == STANDARD:
            continue
        for other in taken:
            if _would_overwrite(output, other):
                raise InputError(f"Writing {output} would overwrite {other}. Choose another name.")
        taken.append(output)
        if output.exists() and not output.is_file():
            raise InputError(f"Cannot write {output}: it is not a plain file.")
        if not output.resolve().parent.is_dir():
            raise InputError(f"Cannot write {output}: the folder {output.parent} does not exist.")
        if output.exists() and output.stat().st_size and not _HOLDS[kind](output):
            raise InputError(
                f"{output} exists and holds no {kind} of commonspace, so it is not replaced. "
                "Choose another name, or delete it."
            )
        if kind in ("scores", "incidents"):
            check_format(output)
