"""Reading JSON Lines, in which each line is an object that holds one row."""

import json
from pathlib import Path

import pandas as pd

from commonspace.core.errors import InputError
from commonspace.io.tables.limits import check_shape
from commonspace.io.tables.sheet import TEXT, Sheet
from commonspace.io.tables.text import read_utf8

SUFFIXES = (".jsonl", ".ndjson")


def read_json_lines(path: Path, encoding: str | None) -> Sheet:
    """A row may lack keys. The keys of a nested object become columns such as `pump.flow`."""
    rows = {}
    for number, line in enumerate(read_utf8(path, encoding).splitlines(), start=1):
        if line.strip():
            try:
                rows[number] = json.loads(line)
            except ValueError as error:
                raise InputError(f"{path}, row {number} is not JSON: {line[:40]!r}.") from error
            if not isinstance(rows[number], dict):
                raise InputError(f"{path}, row {number} is not a JSON object: {line[:40]!r}.")
    check_shape(path, len(rows), len(set().union(*rows.values())))
    cells = pd.json_normalize(list(rows.values())).set_axis(list(rows))
    mixed = cells.select_dtypes(["object", "string"]).columns
    return Sheet(path, cells.astype(dict.fromkeys(mixed, TEXT)))
