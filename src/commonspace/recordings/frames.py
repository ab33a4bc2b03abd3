"""From the columns that were chosen in a person's files to the DataFrame that a model takes."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from commonspace.core.estimator import Estimator
from commonspace.detection.detector import Detector
from commonspace.io.tables.groups import as_category
from commonspace.io.tables.selection import Selection


def _columns(
    selection: Selection, view: str, categories: Mapping[str, Sequence[str]]
) -> Iterator[np.ndarray | pd.Categorical]:
    for name in selection.columns[view]:
        if name in categories:
            yield as_category(selection.sheets[view].column(name), categories[name])
        else:
            yield selection.values(view, name)


def training_frame(
    selection: Selection, titles: Mapping[str, Sequence[str]], known: dict[str, list[str]]
) -> pd.DataFrame:
    """Each view's columns under its `titles`. Those that hold text are categories.

    `known` gathers each category's spellings, so that several recordings agree in them.
    """
    columns: dict[str, np.ndarray | pd.Categorical] = {}
    for view, names in selection.columns.items():
        sheet, title_of = selection.sheets[view], dict(zip(names, titles[view], strict=True))
        texts = (name for name in names if sheet.is_text(name) and not sheet.is_numeric(name))
        categories = {n: known.setdefault(title_of[n], []) for n in texts if not sheet.is_empty(n)}
        columns |= dict(zip(titles[view], _columns(selection, view, categories), strict=True))
        for name, spellings in categories.items():
            spellings += pd.Categorical(columns[title_of[name]]).categories.tolist()
    return pd.DataFrame(columns, copy=False)


def scoring_frame(selection: Selection, model: Estimator) -> pd.DataFrame:
    """The model's columns, of those views that the `selection` has."""
    known, typical = {}, {}
    if isinstance(model, Detector):
        known, typical = model.model_.categories, model.model_.typical_values()
    columns: dict[str, np.ndarray | pd.Categorical] = {}
    for view, positions in zip(map(str, model.views_.names), model.views_.columns, strict=True):
        if view not in selection.columns:
            continue
        categories = {}
        for name, position in zip(selection.columns[view], positions.tolist(), strict=True):
            if position in known:
                categories[name] = known[position]
            elif position in typical:
                selection.check_scale(view, name, typical[position])
        titles = model.feature_names_in_[positions]
        columns |= dict(zip(titles, _columns(selection, view, categories), strict=True))
    return pd.DataFrame(columns, copy=False)
