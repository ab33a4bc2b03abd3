"""One method on one data set under one protocol, checked and ready to run."""

import inspect
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pkgutil import resolve_name
from typing import Any, Self

from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from commonspace.core.errors import InputError
from commonspace.core.sklearn_private import check_parameters
from commonspace.datasets.dataset import Dataset
from commonspace.experiments.settings import Candidate, expand
from commonspace.experiments.splits import Split
from commonspace.experiments.task import Task


@dataclass(frozen=True)
class Study:
    config: Mapping[str, Any]
    data: Dataset
    modality: str
    task: Task
    estimator: BaseEstimator
    candidates: list[Candidate]
    splits: list[Split]
    turn: str = ""  # the target class, if this is one of several studies that differ only in that

    @classmethod
    def in_turn(cls, config: Mapping[str, Any], data: Dataset, target: str) -> Self:
        """Build the study in which it is the class `target`'s turn to be described."""
        return replace(cls.of(config, replace(data, target=(target,))), turn=target)

    @classmethod
    def of(cls, config: Mapping[str, Any], data: Dataset) -> Self:
        """Build the study that a resolved Hydra config describes."""
        method, protocol = config["method"], config["protocol"]
        if method.get("needs_time_order") and not protocol.get("in_time_order"):
            raise InputError(
                f"protocol={protocol['name']} shuffles the rows, but {method['name']} needs them "
                "in time order. Use protocol=series, which is its default."
            )
        kind = _resolve(method["_target_"])
        defaults = {name: p.default for name, p in inspect.signature(kind).parameters.items()}
        modality = str(config["modality"]["name"])
        if modality not in (choices := ["all", "concatenated", *data.views]):
            raise InputError(
                f"{data.name} has no modality {modality!r}. Choose from: {', '.join(choices)}."
            )
        if modality == "all" and "views" not in defaults:
            modality = "concatenated"
        data = data.as_modality(modality)

        task = task_of(protocol)
        if method.get("vectorise") and not task.takes_images:
            data = data.flattened()
        candidates = expand(config, defaults, data.views, partial(task.narrowed, data=data))
        estimator = kind(views=list(data.views.values())) if "views" in defaults else kind()
        if "random_state" in defaults:
            estimator.set_params(random_state=config["seed"])
        if is_classifier(estimator) != task.classifies:
            family = "classifiers" if task.classifies else "one-class methods"
            raise InputError(f"protocol={protocol['name']} is for {family}, not {method['name']}.")
        if data.X.ndim > 2 and not task.takes_images:
            raise InputError(f"{data.name} holds images, which only the MvDA methods take.")
        _check_values(estimator, candidates)
        if method.get("scale"):
            estimator = make_pipeline(StandardScaler(), estimator)
        if len(_cells(candidates, _separately(config))) == len(candidates):  # No choice.
            protocol = {**protocol, "folds": 0}
        elif not protocol["folds"]:
            raise InputError("Choosing among settings needs protocol.folds of 2 or more.")
        splits = task.splits(data, config["seed"], protocol)
        return cls(config, data, modality, task, estimator, candidates, splits)

    @property
    def names(self) -> dict[str, str]:
        """The columns that tell this study's rows from those of another."""
        names = {
            "dataset": self.data.name,
            "protocol": self.config["protocol"]["name"],
            "method": self.config["method"]["name"],
            "input": self.modality,
        }
        return names | {"target": self.turn} if self.turn else names

    @property
    def separately(self) -> list[str]:
        """The labels whose combinations each get a selection, and a row, of their own."""
        return _separately(self.config)

    def cells(self) -> dict[tuple[str, ...], list[int]]:
        """The candidates that compete with each other, by their values of `separately`."""
        return _cells(self.candidates, self.separately)


def task_of(protocol: Mapping[str, Any]) -> Task:
    return _resolve(protocol["task"])(**protocol.get("options", {}))


def _separately(config: Mapping[str, Any]) -> list[str]:
    """A method whose variants are really other methods keeps them apart under any protocol."""
    labels = [*config["protocol"]["separately"], *config["method"].get("separately", [])]
    return list(dict.fromkeys(labels))


def _cells(candidates: list[Candidate], labels: list[str]) -> dict[tuple[str, ...], list[int]]:
    cells = defaultdict(list)
    for i, candidate in enumerate(candidates):
        cells[tuple(getattr(candidate, label) for label in labels)].append(i)
    return dict(cells)


def _resolve(name: str) -> Any:
    try:
        return resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"Cannot import {name}: {error}.") from error


def _check_values(estimator: BaseEstimator, candidates: list[Candidate]) -> None:
    """Have the estimator refuse a bad name or value now, and not in the middle of a search."""
    values: dict[str, list[Any]] = defaultdict(list)
    for candidate in candidates:
        for name, value in candidate.parameters.items():
            if value not in values[name]:
                values[name].append(value)
    for name, tried in values.items():
        for value in tried:
            check_parameters(clone(estimator).set_params(**{name: value}))
