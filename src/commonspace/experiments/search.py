"""Cross-validating every candidate of some studies, in pieces, on every core."""

import inspect
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from commonspace.datasets.dataset import Dataset
from commonspace.experiments.pieces import Pieces, code_fingerprint, fingerprint
from commonspace.experiments.settings import Candidate
from commonspace.experiments.study import Study
from commonspace.experiments.task import Setting, Task
from commonspace.experiments.workers import Workers


@dataclass(frozen=True)
class Search:
    """A study's cross-validation."""

    scores: np.ndarray  # (candidates, splits) the mean over folds; NaN if infeasible on any
    covered: int  # feasible settings times folds, counting the decision rules of one fit once
    fits: int  # how many of those had to be computed
    seconds: float  # the processor time that they took


@dataclass(frozen=True)
class _Piece:
    study: int
    split: int
    fold: int
    members: list[int]
    key: str


def _pieces(number: int, study: Study) -> Iterator[_Piece]:
    model = study.estimator[-1] if isinstance(study.estimator, Pipeline) else study.estimator
    code = code_fingerprint(), Path(inspect.getfile(type(model))).read_bytes()
    common = fingerprint(
        code, study.data.checksum, study.config["method"], study.config["protocol"]
    )
    for members in study.task.batches(study.estimator, study.candidates):
        settings = fingerprint([study.candidates[i].parameters for i in members])
        for s, split in enumerate(study.splits):
            for f, fold in enumerate(split.folds):
                rows = [part.tobytes() for part in fold]
                key = fingerprint(common, settings, rows, study.config["seed"])
                yield _Piece(number, s, f, members, key)


def _validate(
    task: Task, estimator: BaseEstimator, settings: list[Setting], train: Dataset, test: Dataset
) -> np.ndarray:
    """The settings' scores, followed by the number of fits and their processor time."""
    start = time.thread_time()
    scores, fits = task.validate(estimator, settings, train, test)
    return np.append(scores, [fits, time.thread_time() - start])


def _fit_numbers(candidates: Sequence[Candidate]) -> np.ndarray:
    """A number for each candidate, the same for those that differ only in the decision rule."""
    seen: dict[str, int] = {}
    keys = (repr({**candidate.parameters, "decision": None}) for candidate in candidates)
    return np.array([seen.setdefault(key, len(seen)) for key in keys])


def cross_validate(studies: Sequence[Study], workers: Workers, store: Pieces) -> list[Search]:
    """Score every candidate on every fold, skipping the pieces that `store` already holds."""
    pieces = [piece for number, study in enumerate(studies) for piece in _pieces(number, study)]
    results = {piece.key: store.get(piece.key) for piece in pieces}
    todo = list({piece.key: piece for piece in pieces if results[piece.key] is None}.values())
    if len(todo) < len(results):
        done = len(results) - len(todo)
        workers.progress.say(f"Resuming: {done} of {len(results)} pieces are done.")
    # Fold by fold, cheap and dear pieces alternate, which makes the time left a fair guess.
    todo.sort(key=lambda piece: (piece.split, piece.fold))

    def arguments(piece: _Piece) -> tuple[object, ...]:
        study = studies[piece.study]
        train, test = map(study.data.rows, study.splits[piece.split].folds[piece.fold])
        settings = [study.candidates[i].parameters for i in piece.members]
        return study.task, study.estimator, settings, train, test

    in_threads = all(study.task.validates_in_threads(study.estimator) for study in studies)
    jobs = map(arguments, todo)
    for i, values in workers.each(_validate, jobs, len(todo), "Searching", in_threads=in_threads):
        store.put(todo[i].key, values)
        results[todo[i].key] = values

    searches = []
    for number, study in enumerate(studies):
        folds = max(1, len(study.splits[0].folds))
        scores, cost = np.zeros((len(study.candidates), len(study.splits), folds)), np.zeros(2)
        for piece in pieces:
            if piece.study == number:
                values = np.asarray(results[piece.key])
                scores[piece.members, piece.split, piece.fold] = values[:-2]
                cost += values[-2:]
        _, distinct = np.unique(_fit_numbers(study.candidates), return_index=True)
        covered = int(np.isfinite(scores[distinct]).sum()) if study.splits[0].folds else 0
        searches.append(Search(scores.mean(axis=2), covered, int(cost[0]), float(cost[1])))
    return searches
