"""Incremental MvDA against batch fits on one data set, and for images the thesis's Table 6.2."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from commonspace.datasets.dataset import Dataset
from commonspace.discriminant.mvda import MvDA
from commonspace.experiments.evaluation import Evaluation
from commonspace.experiments.study import Study
from commonspace.experiments.task import timed
from commonspace.studies.discriminant.task import held_bytes

_ON_VECTORS = ("mvda", "vidmvda", "mvidda", "ilda")
_ON_IMAGES = ("2dmvda", "vidmvda", "2dmvidda", "2dlda")
_IMAGE_FOLDS = 5


def _cost(data: str, method: str, held: float, seconds: float = np.nan) -> dict[str, Any]:
    return {"data": data, "method": method, "gb": held / 1e9, "seconds": seconds}


def _ready(update: Any) -> float:
    """The seconds from calling `update` until the model can predict."""
    return timed(lambda: update().components_)[1] / 1000


def _two_scatters(pixels: int) -> float:
    return 2 * 8.0 * pixels**2


def _measured(data: Dataset) -> Iterator[dict[str, Any]]:
    """What it takes to absorb the last tenth of the rows."""
    last = np.arange(len(data.y)) % 10 == 9
    for method, form in ("2DMvIDDA", data), ("MvIDDA", data.flattened()):
        model = MvDA(list(form.views.values())).fit(form.X[~last], form.y[~last])
        seconds = _ready(partial(model.partial_fit, form.X[last], form.y[last]))
        yield _cost(data.name, method, held_bytes(model), seconds)
    for method, views in ("2DMvDA", list(data.views.values())), ("2DLDA", None):
        seconds = _ready(partial((model := MvDA(views)).fit, data.X, data.y))
        yield _cost(data.name, method, data.X.nbytes + held_bytes(model), seconds)
    yield _cost(data.name, "MvIDDA, dense", _two_scatters(data.X[0].size))


def _generated(
    seed: int, *, views: int, height: int, width: int, classes: int, samples: int
) -> Iterator[dict[str, Any]]:
    """Stream noisy images, one at a time. The whole set never exists."""
    random, shape = np.random.default_rng(seed), (views * height, width)
    patterns = random.integers(64, size=(classes, *shape), dtype=np.uint8)
    model = MvDA([height] * views)
    for number in range(samples):
        image = patterns[number % classes] + random.integers(192, size=shape, dtype=np.uint8)
        update = partial(model.partial_fit, image[None], [number % classes])
        if number < samples - 1:
            update()
    name = f"generated: {samples} samples of {views} views, {width} x {height}"
    seconds = _ready(update)
    yield _cost(name, "2DMvIDDA", held_bytes(model), seconds)
    yield _cost(name, "2DMvDA", 8 * samples * image.size + held_bytes(model))
    yield _cost(name, "MvIDDA, dense", _two_scatters(image.size))


def evaluate(evaluation: Evaluation) -> None:
    data, studies = evaluation.data(), []
    for method in _ON_IMAGES if (images := data.X.ndim == 3) else _ON_VECTORS:
        config = evaluation.config(f"method={method}")
        if images:
            config["protocol"]["splits"] = min(_IMAGE_FOLDS, config["protocol"]["splits"])
        studies.append(Study.of(config, data))
    with evaluation.running(studies):
        if images:
            costs = [
                *_measured(data),
                *_generated(evaluation.params["seed"], **evaluation.profile["generated"]),
            ]
            evaluation.write("costs", pd.DataFrame(costs))
