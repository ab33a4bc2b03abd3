"""Class labels of any type."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d


def encode_labels(y: ArrayLike | None, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    labels = column_or_1d(y, warn=True)
    if len(labels) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(labels)} labels.")
    if (missing := pd.isna(labels)).any():
        raise ValueError(f"y has NaN in row {missing.argmax()}: every row needs a label.")
    try:
        classes, positions = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise ValueError(f"The labels in y must be of one type: {error}.") from error
    if classes.dtype.kind in "fc":
        if not np.isfinite(classes).all():
            raise ValueError("y has infinity, which is no label.")
        check_classification_targets(np.repeat(classes, 2))
    return classes, positions


def require_two_classes(classes: np.ndarray) -> None:
    if len(classes) < 2:
        raise ValueError(f"At least 2 classes are needed, but there is {len(classes)} class.")


def merge_classes(known: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The sorted union of two sets of classes. Numbers are never turned into text to allow it."""
    if not len(known):
        return new
    if set(new.tolist()) <= set(known.tolist()):
        return known
    if isinstance(known.tolist()[0], str) != isinstance(new.tolist()[0], str):
        raise ValueError(
            f"y has labels such as {new.tolist()[0]!r}, but the model's are like "
            f"{known.tolist()[0]!r}: labels must be of one type."
        )
    return np.union1d(known, new)
