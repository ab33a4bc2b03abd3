"""The one experiment loop: search, select, refit on the training part, and test once."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from commonspace.core.errors import InfeasibleSettingError, InputError
from commonspace.datasets.dataset import Dataset
from commonspace.experiments.pieces import Pieces
from commonspace.experiments.search import Search, cross_validate
from commonspace.experiments.settings import LABELS, Candidate
from commonspace.experiments.study import Study
from commonspace.experiments.task import Task, configured
from commonspace.experiments.workers import Workers

_RUNNERS_UP = 32


@dataclass(frozen=True)
class Result:
    """A finished study. `rows` has each selected model's settings, test scores and times."""

    study: Study
    search: Search
    rows: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        """Each metric's mean over the splits and, as `<metric>_std`, its standard deviation."""
        study = self.study
        keys = list(dict.fromkeys([*study.names, *study.separately, *study.task.keys]))
        groups = self.rows.groupby(keys, sort=False, dropna=False)[list(study.task.metrics)]
        return groups.mean().join(groups.std().add_suffix("_std")).reset_index()

    def best(self) -> tuple[Candidate, float] | None:
        """The candidate with the best mean cross-validated score over all splits, and that score.

        It is None if there were several and nothing but the test rows to choose by.
        """
        candidates, means = self.study.candidates, self.search.scores.mean(axis=1).round(12)
        if len(candidates) == 1:
            return candidates[0], np.nan
        if not self.study.splits[0].folds or np.isnan(means).all():
            return None
        return candidates[int(np.nanargmax(means))], float(np.nanmax(means))

    def searches(self) -> Iterator[tuple[dict[str, str], pd.DataFrame]]:
        """Each cell's names, and its candidates' parameters with their cross-validated scores."""
        study = self.study
        for labels, members in study.cells().items():
            table = pd.DataFrame([study.candidates[i].parameters for i in members])
            for split, scores in enumerate(self.search.scores[members].T):
                table[f"cv_{study.task.criterion}_split{split}"] = scores.round(6)
            yield study.names | dict(zip(study.separately, labels, strict=True)), table


def _test(
    task: Task,
    estimator: BaseEstimator,
    ranking: list[tuple[Candidate, float]],
    train: Dataset,
    test: Dataset,
) -> list[dict[str, Any]]:
    """Test the best-ranked candidate that the whole training part can fit."""
    (candidate, score), *others = ranking
    try:
        rows = task.assess(configured(estimator, candidate.parameters), train, test)
    except InfeasibleSettingError:
        if not others:
            raise
        return _test(task, estimator, others, train, test)
    labels = {label: getattr(candidate, label) for label in LABELS}
    selection = {f"cv_{task.criterion}": score, "settings": json.dumps(candidate.parameters)}
    return [labels | row | selection for row in rows]


def _ranking(study: Study, members: list[int], scores: np.ndarray, split: int) -> list[Any]:
    # Means that differ only by the order of their terms are ties, which the grid's order breaks.
    order = np.argsort(-scores.round(12), kind="stable")[:_RUNNERS_UP]
    order = order[np.isfinite(scores[order])]
    if not len(order):
        reason = "n_components is above the rank of a view's training rows."
        for fold in study.splits[split].folds:
            try:
                model = configured(study.estimator, study.candidates[members[0]].parameters)
                study.task.score(model, *map(study.data.rows, fold))
            except InfeasibleSettingError as error:
                reason = str(error)
        raise InputError(f"No setting of {study.names['method']} fits every fold. {reason}")
    searched = bool(study.splits[split].folds)
    return [(study.candidates[members[i]], scores[i] if searched else np.nan) for i in order]


def run_studies(studies: Sequence[Study], workers: Workers, store: Pieces) -> list[Result]:
    """Run the studies together, so that no core waits for the end of one."""
    for study in studies:
        study.task.warm_up(study.estimator)
    searches = cross_validate(studies, workers, store)
    selections = [
        (number, split, _ranking(study, members, search.scores[members, split], split))
        for number, (study, search) in enumerate(zip(studies, searches, strict=True))
        for members in study.cells().values()
        for split in range(len(study.splits))
    ]

    def arguments(number: int, split: int, ranking: list[Any]) -> tuple[object, ...]:
        study, parts = studies[number], studies[number].splits[split]
        train, test = study.data.rows(parts.train), study.data.rows(parts.test)
        return study.task, study.estimator, ranking, train, test

    jobs = (arguments(*selection) for selection in selections)
    tested = dict(workers.each(_test, jobs, len(selections), "Testing"))
    rows: list[list[dict[str, Any]]] = [[] for _ in studies]
    for i, (number, split, _) in enumerate(selections):
        rows[number] += [studies[number].names | {"split": split} | row for row in tested[i]]
    return list(map(Result, studies, searches, map(pd.DataFrame, rows), strict=True))
