"""Reading Weka's ARFF files.

SciPy's reader is not used, because it refuses string attributes and drops the extra cells of a row
that has too many.
"""

import re
from dataclasses import replace
from pathlib import Path

from commonspace.core.errors import InputError
from commonspace.io.tables.body import make_sheet
from commonspace.io.tables.header import Heading
from commonspace.io.tables.limits import check_shape
from commonspace.io.tables.names import names_label
from commonspace.io.tables.records import Records
from commonspace.io.tables.sheet import Sheet
from commonspace.io.tables.text import read_utf8

_QUOTED = rb"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_ATTRIBUTE = re.compile(rb"(?im)^[ \t]*@attribute\s+(%b|[^\s{]+)\s*(\S)" % _QUOTED)
# What a row can hold that CSV writes differently. After its cells may come a weight and a comment.
_UNLIKE_CSV = re.compile(
    rb"(?m)(?P<quoted>%b)|(?P<end>^[ \t]+|[ \t,]*\{[^}\n]*\}[^\n]*|[ \t]*%%[^\n]*|[ \t]+$)"
    rb"|[ \t]+,?[ \t]*(?![ \t]*$)|,[ \t]+(?![ \t]*[{%%])" % _QUOTED
)
_ESCAPES = {b"n": b"\n", b"r": b"\r", b"t": b"\t"}


def _unquoted(token: bytes) -> bytes:
    if not token.startswith((b"'", b'"')):
        return token
    return re.sub(rb"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])


def _as_csv(found: re.Match[bytes]) -> bytes:
    if found["quoted"]:
        # A line break would shift the numbers of the later rows.
        return b'"%b"' % re.sub(rb"[\r\n]", b" ", _unquoted(found[0])).replace(b'"', b'""')
    return b"" if found["end"] else b","


def read_arff(path: Path, encoding: str | None) -> Sheet:
    """Read a dense ARFF file. The rows' weights are left out.

    The labels are the first attribute with a name such as `class`. If there is none, they are the
    last attribute, provided that it is nominal.
    """
    text = read_utf8(path, encoding).replace(b"\r\n", b"\n")
    marker = re.search(rb"(?im)^[ \t]*@data[ \t]*(%.*)?\n", text)
    declared = _ATTRIBUTE.findall(text[: marker.start()]) if marker else []
    if not (marker and declared):
        raise InputError(f"{path} is not an ARFF file: it needs @attribute lines, then @data.")
    head, data = text[: marker.end()], text[marker.end() :]
    if re.search(rb"(?m)^[ \t]*\{", data):
        raise InputError(f"{path} is sparse ARFF, which is not read. Save it as dense ARFF or CSV.")
    names = [_unquoted(name).decode() for name, _ in declared]
    check_shape(path, 1, len(names))

    data = _UNLIKE_CSV.sub(_as_csv, data)
    records = Records(path, data, 0, head.count(b"\n") + 1, len(names), ",")
    cells, _ = records.read(can_skip=lambda line: not line.strip())
    label = next(filter(names_label, names), names[-1] if declared[-1][1] == b"{" else None)
    sheet = make_sheet(path, cells, Heading(names, []), point_columns=range(len(names)))
    return replace(sheet, label=label)
