"""From one score for each view to one for the row."""

from collections.abc import Hashable

import numpy as np

from commonspace.core.views import Views

RULES = ("and", "or", "majority")


def check_decision(decision: Hashable, views: Views) -> None:
    try:
        if decision not in RULES:
            views.index(decision)
    except ValueError:
        raise ValueError(
            f"decision must be one of {list(RULES)}, or the name or index of one of the views "
            f"{list(views.names)}; got {decision!r}."
        ) from None


def decide(scores: np.ndarray, decision: Hashable, views: Views) -> np.ndarray:
    """Combine the last axis of `scores`, in which NaN marks a view that the row lacks."""
    check_decision(decision, views)
    by_view = np.moveaxis(scores, -1, 0)
    if decision == "and":
        return np.fmin.reduce(by_view)
    if decision == "or":
        return np.fmax.reduce(by_view)
    if decision == "majority":
        # More than half are inside exactly when the lower median is.
        median = (np.count_nonzero(~np.isnan(scores), axis=-1, keepdims=True) - 1) // 2
        return np.take_along_axis(np.sort(scores, axis=-1), median, axis=-1)[..., 0]
    chosen = by_view[view := views.index(decision)]
    if (lacking := np.isnan(chosen)).any():
        raise ValueError(
            f"Row {np.argwhere(lacking)[0, -1]} of X lacks view {views.names[view]!r}, "
            f"the only one that decision={decision!r} looks at."
        )
    return chosen
