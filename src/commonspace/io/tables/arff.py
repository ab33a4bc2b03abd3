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

_ATTRIBUTE = re.compile(
    r"""^[ \t]*@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))\s*(\S)""", re.IGNORECASE | re.M
)


def read_arff(path: Path, encoding: str | None) -> Sheet:
    """Read a dense ARFF file.

    The labels are the first attribute with a name such as `class`. If there is none, they are the
    last attribute, provided that it is nominal.
    """
    text = read_utf8(path, encoding).replace(b"\r\n", b"\n")
    # Comments become empty lines, so that errors give the line numbers of the file.
    text = re.sub(rb"(?m)^[ \t]*%.*", b"", text)
    marker = re.search(rb"(?im)^[ \t]*@data[ \t]*\n", text)
    declared = _ATTRIBUTE.findall(text[: marker.start()].decode()) if marker else []
    if not (marker and declared):
        raise InputError(f"{path} is not an ARFF file: it needs @attribute lines, then @data.")
    head, data = text[: marker.end()], text[marker.end() :]
    if data.lstrip().startswith(b"{"):
        raise InputError(f"{path} is sparse ARFF, which is not read. Save it as dense ARFF or CSV.")
    names = ["".join(spellings) for *spellings, _ in declared]
    check_shape(path, 1, len(names))

    # ARFF allows spaces before a quote and escapes it with a backslash. Rewrite both as in CSV.
    quote = "'" if re.search(rb"(?m)(^|,) *'", data) else '"'
    data = re.sub(rf", +(?={quote})".encode(), b",", data)
    data = data.replace(f"\\{quote}".encode(), 2 * quote.encode())
    records = Records(path, data, 0, head.count(b"\n") + 1, len(names), ",", quote)
    cells, _ = records.read(can_skip=lambda line: not line.strip())
    label = next(filter(names_label, names), names[-1] if declared[-1][-1] == "{" else None)
    sheet = make_sheet(path, cells, Heading(names, []), point_columns=range(len(names)))
    return replace(sheet, label=label)
