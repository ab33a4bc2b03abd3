"""From one score for each view to one for the row."""

from collections.abc import Hashable

import numpy as np

from commonspace.core.views import Views

RULES = ("pooled", "and", "or", "majority")
"""Without a `Pool`, as for a sphere or a single view, "pooled" is "and"."""


def rule_of(decision: Hashable, views: Views) -> str | int:
    """One of the `RULES`, or the position of the view that decides. The paper's are ds1, ds2..."""
    if decision in RULES:
        return str(decision)
    published: list[str | int] = ["and", "or", *range(len(views))]
    names = [f"ds{number + 1}" for number in range(len(published))]
    if decision in names and decision not in views.names:
        return published[names.index(str(decision))]
    try:
        return views.index(decision)
    except ValueError:
        raise ValueError(
            f"decision must be one of {list(RULES)}, or the name or index of one of the views "
            f"{list(views.names)}; got {decision!r}."
        ) from None


def decide(scores: np.ndarray, decision: Hashable, views: Views) -> np.ndarray:
    """Combine the last axis of `scores`, in which NaN marks a view that the row lacks."""
    rule = rule_of(decision, views)
    by_view = np.moveaxis(scores, -1, 0)
    if rule in ("pooled", "and"):
        return np.fmin.reduce(by_view)
    if rule == "or":
        return np.fmax.reduce(by_view)
    if rule == "majority":
        # More than half are inside exactly when the lower median is.
        median = (np.count_nonzero(~np.isnan(scores), axis=-1, keepdims=True) - 1) // 2
        return np.take_along_axis(np.sort(scores, axis=-1), median, axis=-1)[..., 0]
    chosen = by_view[view := int(rule)]
    if (lacking := np.isnan(chosen)).any():
        raise ValueError(
            f"Row {np.argwhere(lacking)[0, -1]} of X lacks view {views.names[view]!r}, "
            f"the only one that decision={decision!r} looks at."
        )
    return chosen
