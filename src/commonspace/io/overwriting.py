"""Refusing, before any work, an output that would destroy something or cannot be written."""

import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from commonspace.core.errors import InputError
from commonspace.io.outputs import STANDARD, check_format, header_of

_COLUMNS = {  # Each kind of table has one of these sets.
    "scores": [{"score", "p_value", "alarm"}, {"predicted"}, {"component_1"}],
    "incidents": [{"start", "end", "sensor", "kind"}],
}
_REPORT_MARKS = (b'<meta name="generator" content="commonspace">', b"<title>Alarms in ")


def _holds(path: Path, kind: str) -> bool:
    if kind == "model":
        if not zipfile.is_zipfile(path):
            return False
        with zipfile.ZipFile(path) as archive:
            return "model.json" in archive.namelist()
    if kind == "report":
        with path.open("rb") as file:
            opening = file.read(1000)
        return any(mark in opening for mark in _REPORT_MARKS)
    names = set(re.findall(r"\w+", header_of(path)))
    return any(columns <= names for columns in _COLUMNS[kind])


def _would_overwrite(output: Path, other: Path) -> bool:
    if output.exists() and other.exists():
        return output.samefile(other) or output.resolve().is_relative_to(other.resolve())
    return output.resolve() == other.resolve()


def check_outputs(outputs: Mapping[str, Path | None], inputs: Sequence[Path]) -> None:
    """`outputs` are by kind: "model", "report", or one of the tables."""
    if list(outputs.values()).count(STANDARD) > 1:
        raise InputError("Only one output can be -, which is standard output.")
    if outputs.get("model") == STANDARD:
        raise InputError("A model cannot go to standard output. Give -o a file's name.")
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
        if output.exists() and output.stat().st_size and not _holds(output, kind):
            raise InputError(
                f"{output} exists and holds no {kind} of commonspace, so it is not replaced. "
                "Choose another name, or delete it."
            )
        if kind in _COLUMNS:
            check_format(output)
