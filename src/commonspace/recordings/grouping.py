"""Telling whether several files are recordings of one machine, or views of the same rows."""

import itertools
import shlex
from collections.abc import Sequence

import numpy as np

from commonspace.core.errors import InputError
from commonspace.io.tables.clock import Clock
from commonspace.io.tables.names import key
from commonspace.io.tables.selection import Selection
from commonspace.io.tables.text import unpacked_name

_APART, _TOGETHER = 0.1, 0.8  # the share of the shorter file's time that both cover


def _overlap(a: Clock, b: Clock) -> float:
    spans = [(clock.times.min(), clock.times.max()) for clock in (a, b)]
    start, end = max(span[0] for span in spans), min(span[1] for span in spans)
    if end <= start:
        return 0.0
    return float((end - start) / min(last - first for first, last in spans))


def _names(file: Selection) -> set[str]:
    return {key(name) for names in file.columns.values() for name in names}


def are_recordings(files: Sequence[Selection]) -> bool:
    """Each of the `files` is selected whole. If they could be either, that is an error."""
    # A sensor may be empty in one recording, and is then no measurement there.
    names = set().union(*map(_names, files))
    is_alike = all(file.files[0].has(name) for file in files for name in names)
    dated = [file.clock for file in files if file.clock and file.clock.times.dtype.kind == "M"]
    if len(dated) == len(files):
        overlaps = [_overlap(a, b) for a, b in itertools.combinations(dated, 2)]
        if max(overlaps) < _APART:
            return True
        if min(overlaps) > _TOGETHER or (min(overlaps) > 0 and not is_alike):
            return False
        doubt = "some of their times overlap"
    elif not is_alike:
        return False
    elif len({len(file.files[0].cells) for file in files}) > 1 and not any(f.clock for f in files):
        return True
    else:
        doubt = "they have the same columns, and no dates"
    paths = [file.files[0].path for file in files]
    views = (f"--view {shlex.quote(f'{unpacked_name(path).stem}={path}')}" for path in paths[:4])
    raise InputError(
        f"The files could be recordings or views: {doubt}. For recordings, add --recordings or "
        f"give their folder. For views, write: {' '.join(views)}{' ...' if len(paths) > 4 else ''}"
    )


def _read_apart(files: Sequence[Selection]) -> bool:
    """Whether the files' first sensors mostly have ranges that share no value."""
    ranges = []
    for file in files:
        view, names = next(iter(file.columns.items()))
        values = file.sheets[view].rough_values(names[0])
        ranges.append(np.quantile(values[np.isfinite(values)], [0.05, 0.95]))
    low, high = np.transpose(ranges)
    n_apart = 2 * np.count_nonzero(low[:, None] > high)
    return bool(n_apart > len(files) * (len(files) - 1) / 2)


def judge_folder(files: Sequence[Selection]) -> tuple[bool, list[str]]:
    """Whether a folder's files are recordings, as they usually are, and any note on that.

    They are views if they cover the same times and each holds another sensor. That shows in the
    columns' names or, where each file has one sensor, in its readings.
    """
    clocks = [file.clock for file in files if file.clock and file.clock.times.dtype.kind == "M"]
    are_together = len(clocks) == len(files) and all(
        _overlap(clocks[0], clock) > _TOGETHER for clock in clocks[1:]
    )
    names = list(map(_names, files))
    are_unlike = all(len(each) == 1 for each in names) and _read_apart(files)
    if are_together and (are_unlike or not set.intersection(*names)):
        return False, [
            "The folder's files cover the same times and hold different sensors, so each is a "
            "view. For recordings of one machine, add --recordings."
        ]
    if not (are_together or are_unlike):
        return True, []
    doubt = "cover the same times" if are_together else "have very different readings"
    return True, [
        f"The folder's files {doubt}, and are taken as recordings of one machine. If each holds "
        "other sensors, write --view NAME=FILE for each."
    ]
