"""The model that a run's search selects, refitted on the whole data set."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.pipeline import Pipeline, make_pipeline

import commonspace
from commonspace.datasets.dataset import Dataset
from commonspace.experiments.runner import Result
from commonspace.experiments.task import configured
from commonspace.io.models.archive import save

MODEL_FILE = "selected.model"


@dataclass(frozen=True)
class Selected:
    estimator: str  # its import path
    parameters: dict[str, Any]  # for its constructor
    scale: bool  # whether a `StandardScaler` goes before it
    cv_score: float | None
    file: Path | None  # None if the model was not saved, as for an estimator of another library


def _without_scaler(model: BaseEstimator) -> BaseEstimator:
    """Replace a pipeline by its last estimator, if that can standardise its input itself.

    A model file holds only our own estimators, and so no `StandardScaler`.
    """
    if not isinstance(model, Pipeline):
        return model
    if "standardize" in model[-1].get_params():
        return model[-1].set_params(standardize=True)
    return model


def _refit(model: BaseEstimator, data: Dataset) -> None:
    X: Any = data.X
    if X.ndim == 2:
        X = pd.DataFrame(X, columns=[name for names in data.columns.values() for name in names])
        X = X.loc[:, ~X.columns.duplicated()]  # Two views may share a column.
    if is_classifier(model):
        model.fit(X, data.y)
    elif isinstance(model, commonspace.Monitor):
        if data.times is not None:
            X = X.set_axis(data.times)
        # A new recording starts with each part, and wherever faulty rows are left out.
        breaks = np.cumsum(~data.is_target) + np.cumsum(data.parts != np.roll(data.parts, 1))
        model.fit(X[data.is_target], recording=breaks[data.is_target])
    else:
        model.fit(X[data.is_target])


def select(result: Result, folder: Path) -> Selected | None:
    """Choose the setting, and save its model in `folder` if it can be saved."""
    if (best := result.best()) is None:
        return None
    study, (candidate, score) = result.study, best
    data = study.data.flattened() if getattr(study.task, "vectorise", False) else study.data
    model = _without_scaler(configured(study.estimator, candidate.parameters))
    is_commonspace = type(model) is getattr(commonspace, type(model).__name__, None)
    final = model[-1] if isinstance(model, Pipeline) else model
    if "views" in final.get_params():
        by_name = is_commonspace and data.X.ndim == 2
        final.set_params(views=data.columns if by_name else list(data.views.values()))
    reported = {"views", "random_state", "standardize", *candidate.parameters}
    parameters = {k: value for k, value in final.get_params(deep=False).items() if k in reported}
    file = None
    if is_commonspace and (is_classifier(model) or data.target):
        _refit(model, data)
        whole = model if data.transformer is None else make_pipeline(data.transformer, model)
        save(whole, file := folder / MODEL_FILE)
    cv_score = None if math.isnan(score) else score
    return Selected(
        study.config["method"]["_target_"], parameters, final is not model, cv_score, file
    )
