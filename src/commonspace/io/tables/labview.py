"""Reading LabVIEW's measurement files (.lvm), whose data lie between blocks of settings."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from commonspace.core.errors import InputError
from commonspace.io.tables.cells import approximate_float
from commonspace.io.tables.delimited import parse_delimited
from commonspace.io.tables.sheet import Sheet
from commonspace.io.tables.text import read_utf8

_SETTINGS = re.compile(rb"(?ms)^(?:LabVIEW Measurement|Channels[\t,]).*?^\*+End_of_Header[^\n]*")
_NAMES = re.compile(rb"(?m)^X_Value([\t,])[^\r\n]*")
_TIME = "Time (s)"


def read_labview(path: Path, encoding: str | None) -> Sheet:
    """The column `X_Value` has the times. If it is empty, they are multiples of `Delta_X`."""
    text = read_utf8(path, encoding)
    if not (header := _NAMES.search(text)):
        raise InputError(f"{path} is not a LabVIEW measurement file: no row starts with X_Value.")
    separator = header[1]
    names = header[0].removesuffix(separator + b"Comment").split(separator)
    # Settings become empty lines, so that errors give the line numbers of the file.
    lines = _SETTINGS.sub(lambda block: b"\n" * block[0].count(b"\n"), text).splitlines()
    rows = (line.split(separator)[: len(names)] for line in lines)  # Only some have a comment.
    sheet = parse_delimited(path, b"\n".join(map(separator.join, rows)))
    cells = sheet.cells.rename(columns={"X_Value": _TIME})
    step = re.search(rb"(?m)^Delta_X" + separator + rb"([^\r\n" + separator + rb"]+)", text)
    if step and sheet.is_empty("X_Value"):
        cells[_TIME] = (np.arange(len(cells)) * approximate_float(step[1].decode())).round(9)
    return replace(sheet, cells=cells)
