"""From the columns that were chosen in a person's files to the DataFrame that a model takes."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from commonspace.detection.detector import Detector
from commonspace.io.tables.names import key
from commonspace.io.tables.numbers import cleaned
from commonspace.io.tables.selection import Selection


def _category(cells: pd.Series, known: Sequence[str]) -> pd.Categorical:
    """Text in any letter case is one category, spelled as the model knows it or as first seen."""
    text = cleaned(cells)
    spellings = {key(value): value for value in known}
    respelled = {value: spellings.setdefault(key(value), value) for value in text.dropna().unique()}
    return pd.Categorical(text.map(respelled))


def _columns(
    selection: Selection, view: str, categories: Mapping[str, Sequence[str]]
) -> Iterator[np.ndarray | pd.Categorical]:
    for name in selection.columns[view]:
        if name in categories:
            yield _category(selection.sheets[view].column(name), categories[name])
        else:
            yield selection.numbers(view, [name])[:, 0]


def training_frame(selection: Selection, titles: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """Each view's columns under its `titles`. Those that hold text are categories."""
    columns: dict[str, np.ndarray | pd.Categorical] = {}
    for view, names in selection.columns.items():
        sheet = selection.sheets[view]
        texts = (name for name in names if sheet.is_text(name) and not sheet.is_numeric(name))
        categories = {name: () for name in texts if not sheet.is_empty(name)}
        columns |= dict(zip(titles[view], _columns(selection, view, categories), strict=True))
    return pd.DataFrame(columns)


def scoring_frame(selection: Selection, detector: Detector) -> pd.DataFrame:
    """The columns that the detector was fitted on. Those that are in no view are empty."""
    known, typical = detector.model_.categories, detector.model_.typical_values()
    nothing = np.full(len(selection.files[0].cells), np.nan)
    columns = dict.fromkeys(range(detector.n_features_in_), nothing)
    for view, positions in zip(selection.columns, detector.views_.columns, strict=True):
        categories = {}
        for name, position in zip(selection.columns[view], positions.tolist(), strict=True):
            if position in known:
                categories[name] = known[position]
            else:
                selection.check_scale(view, name, typical[position])
        columns |= dict(zip(positions.tolist(), _columns(selection, view, categories), strict=True))
    return pd.DataFrame(columns).set_axis(detector.feature_names_in_, axis=1)
