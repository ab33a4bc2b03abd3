"""The incremental task: update a model step by step, and compare it with a batch fit each time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, is_dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg
from sklearn.base import BaseEstimator, clone

from commonspace.core.errors import InputError
from commonspace.datasets.dataset import Dataset
from commonspace.discriminant.mvda import MvDA
from commonspace.experiments.task import Task, timed

Step = tuple[str, Callable[[], Any], Dataset]
"""What is done, the call that does it, and the training data that the model then stands for."""

_CHUNKS = 4


def held_bytes(value: Any) -> int:
    """The size of all the arrays in a model."""
    if isinstance(value, BaseEstimator) or is_dataclass(value):
        value = list(vars(value).values())
    return (
        sum(map(held_bytes, value))
        if isinstance(value, list | tuple)
        else getattr(value, "nbytes", 0)
    )


def _only(data: Dataset, views: list[str]) -> Dataset:
    chosen = data if views == list(data.views) else data.with_views(views)
    usable = chosen.present.sum(axis=1) > 0
    return chosen if usable.all() else chosen.rows(usable)


def _view_steps(model: MvDA, train: Dataset) -> Iterator[Step]:
    """Add the views one by one, delete them oldest first, and add those back all at once."""
    names = list(train.views)
    if len(names) < 2:
        raise InputError("Adding and deleting views needs at least two of them.")
    first = _only(train, names[:1])
    model.set_params(views=list(first.views.values()))
    yield f"fit {names[0]}", partial(model.fit, first.X, first.y), first

    def adding(views: list[str]) -> Callable[[], Any]:
        new = _only(train, views)
        return partial(model.add_views, new.X, new.y, list(new.views.values()))

    for count, name in enumerate(names[1:], start=2):
        yield f"add {name}", adding([name]), _only(train, names[:count])
    for count, name in enumerate(names[:-1], start=1):
        yield f"delete {name}", partial(model.remove_views, 0), _only(train, names[count:])
    back = names[-2::-1]
    yield f"add {len(back)} back", adding(back), _only(train, [names[-1], *back])


def _sample_steps(model: MvDA, train: Dataset) -> Iterator[Step]:
    """Add chunks and then a new class; delete the first chunk, and then that class."""
    classes, labels = np.unique(train.y, return_inverse=True)
    chunk = np.empty(len(labels), int)
    for k in range(len(classes)):
        chunk[labels == k] = np.arange(np.count_nonzero(labels == k)) % _CHUNKS
    late = (labels == len(classes) - 1) & (len(classes) > 2)
    chunk[late] = _CHUNKS
    plan = [(f"add chunk {k + 1}", chunk == k, True) for k in range(_CHUNKS)]
    plan += [("add a class", late, True), ("delete chunk 1", chunk == 0, False)]
    held = np.zeros(len(labels), bool)
    for action, rows, adding in [*plan, ("delete the class", late, False)]:
        if rows.any():
            held[rows], update = adding, model.partial_fit if adding else model.remove_samples
            yield action, partial(update, train.X[rows], train.y[rows]), train.rows(held)


def _one_step(model: MvDA, train: Dataset) -> Iterator[Step]:
    yield "fit", partial(model.fit, train.X, train.y), train


@dataclass(frozen=True)
class Incremental(Task):
    """`steps` is "views", "samples" or "none". With `vectorise`, images are flattened first."""

    steps: str = "none"
    vectorise: bool = False

    classifies = takes_images = True
    criterion = "accuracy"
    keys = ("step", "action")
    metrics = (
        "accuracy",
        "batch_accuracy",
        "angle",
        "update_ms",
        "batch_ms",
        "model_mb",
        "batch_mb",
    )

    def assess(self, model: BaseEstimator, train: Dataset, test: Dataset) -> list[dict[str, Any]]:
        if not isinstance(model, MvDA):
            raise InputError("This protocol is for MvDA and its incremental forms.")
        if self.vectorise:
            train, test = train.flattened(), test.flattened()
        model.set_params(views=list(train.views.values()))
        plans = {"views": _view_steps, "samples": _sample_steps, "none": _one_step}
        return [
            {"step": number, "action": action} | self._compare(model, update, data, test)
            for number, (action, update, data) in enumerate(plans[self.steps](model, train), 1)
        ]

    def _compare(
        self, model: MvDA, update: Callable[[], Any], train: Dataset, test: Dataset
    ) -> dict[str, float]:
        components, update_ms = timed(lambda: update().components_)
        test, size = _only(test, list(train.views)), held_bytes(model)
        row = dict.fromkeys(self.metrics, np.nan) | {"accuracy": model.score(test.X, test.y)}
        if self.steps == "none":
            return row | {"batch_ms": update_ms, "batch_mb": (train.X.nbytes + size) / 1e6}
        batch = clone(model).set_params(views=list(train.views.values()))
        _, batch_ms = timed(lambda: batch.fit(train.X, train.y))
        subspaces = (np.hstack(parts).T for parts in (components, batch.components_))
        return row | {
            "batch_accuracy": batch.score(test.X, test.y),
            "angle": scipy.linalg.subspace_angles(*subspaces).max(),
            "update_ms": update_ms,
            "batch_ms": batch_ms,
            "model_mb": size / 1e6,
            "batch_mb": (train.X.nbytes + held_bytes(batch)) / 1e6,
        }
