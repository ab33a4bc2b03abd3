"""Read damaged tables: `python tests/fuzz_reader.py FOLDER CASES [SEED]`.

Each must give a table or a one-line error of our own, within the limits on time and memory.
"""

import random
import resource
import signal
import sys
import warnings
from pathlib import Path

import forms
from commonspace import read_recordings
from commonspace.core.errors import InputError
from commonspace.io.tables.selection import Selection

SECONDS_FOR_EACH = 20
MOST_BYTES = 8 * 2**30  # of address space, much of which the libraries' threads only reserve
PIECES = [
    *(bytes([byte]) for byte in b"\"',;\t| \n\r#%{}-+.:/e0159\x00\x1a\xff\xb0"),
    *b"inf nan 1e999 #DIV/0! time Date Hour total 2031-02-30 24:61 1,234 1.234 @data".split(),
    *(b"\xef\xbb\xbf", b"\r\n", b'""', b"9" * 400, b"," * 300, b" " * 3000, b"\n" * 300),
]


def damaged(content, rng):
    lines = content.split(b"\n")
    lines = lines[: rng.choice([1, 2, 3, 5, 30])] if rng.random() < 0.5 else lines
    if rng.random() < 0.2:
        rng.shuffle(lines)
    content = b"\n".join(lines)
    for _ in range(rng.choice([0, 1, 1, 2, 8])):
        position, piece = rng.randrange(len(content) + 1), rng.choice(PIECES)
        if rng.random() < 0.15:
            content = content.replace(rng.choice(PIECES), piece)
        else:
            content = content[:position] + piece + content[position + rng.choice([0, 1, 9]) :]
    return content


def read(path):
    """Whether the file gives a table."""
    try:
        selection = Selection.from_table(path, {})
        selection.arrays(), selection.carried(), selection.reasons(), selection.notes()
        assert sorted(selection.time_order) == list(range(len(selection.files[0].cells)))
        if path.name.startswith("long"):
            assert read_recordings(path)[0].index.notna().all()
    except InputError as error:
        assert "\n" not in str(error) and "cannot be read:" not in str(error), error
        return False
    return True


if __name__ == "__main__":
    folder, cases, seed = Path(sys.argv[1]), int(sys.argv[2]), int([*sys.argv, 0][3])
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    warnings.simplefilter("error")
    originals = forms.text_forms(forms.readings(24)) | forms.long_forms(forms.readings(12))
    rng, tables = random.Random(seed), 0
    names = [name for name in originals if not name.startswith("packed")]
    for _ in range(cases):
        path = folder / rng.choice(names)
        path.write_bytes(damaged(originals[path.name], rng))
        signal.alarm(SECONDS_FOR_EACH)
        tables += read(path)
    print(tables)
