"""The MS-SVDD paper's experiments on one data set."""

import json
from collections.abc import Iterator

import pandas as pd

from commonspace.core.threads import one_thread
from commonspace.datasets.dataset import Dataset
from commonspace.experiments.evaluation import Evaluation
from commonspace.experiments.runner import Result
from commonspace.experiments.study import Study
from commonspace.oneclass.sweep import sweep
from commonspace.studies.mssvdd.task import rates


def _overrides(evaluation: Evaluation, data: Dataset) -> Iterator[list[str]]:
    """Every study. The first is linear MS-SVDD."""
    cheap, dear = (f"grid={evaluation.profile[key]}" for key in ("cheap_grid", "dear_grid"))
    if data.name in evaluation.profile.get("sampled", ()):
        dear = "grid=sample"
    every = ["regularizer=all", "decision=all"]
    yield ["method=mssvdd", "method.variant=linear", cheap, *every]
    yield ["method=mssvdd", "method.variant=[kernel,npt]", dear, *every]
    for modality in "concatenated", *data.views:
        seen = f"modality={modality}"
        yield ["method=ssvdd", "method.variant=[linear,npt]", seen, dear, *every]
        yield ["method=ocsvm", "method.variant=all", seen, cheap]
        yield ["method=svdd", "method.variant=all", seen, cheap]


def sensitivity(result: Result, axes: dict[str, list[float]]) -> pd.DataFrame:
    """Test scores as one parameter moves and the others keep the values chosen on split 0."""
    study, tables = result.study, []
    train, test = study.data.rows(study.splits[0].train), study.data.rows(study.splits[0].test)
    for row in result.rows[result.rows["split"] == 0].itertuples():
        example = study.candidates[study.cells()[row.regularizer, row.decision, row.variant][0]]
        chosen = example.parameters | json.loads(row.settings)
        points = [(name, value) for name, values in axes.items() for value in values]
        settings = [chosen | {name: value} for name, value in points]
        with one_thread():  # As in the search, so that rounding is the same.
            decisions, _ = sweep(study.estimator, settings, train.X[train.is_target], test.X)
        table = pd.DataFrame(points, columns=["parameter", "value"])
        table = table.assign(
            selected=[chosen.get(name) == value for name, value in points],
            **rates(decisions >= 0, test.is_target),
        )
        table.insert(0, "decision", row.decision)
        table.insert(0, "regularizer", row.regularizer)
        tables.append(table[~pd.isna(decisions[:, 0])])
    return pd.concat(tables)


def evaluate(evaluation: Evaluation) -> None:
    data = evaluation.data()
    studies = [
        Study.of(evaluation.config(*overrides), data) for overrides in _overrides(evaluation, data)
    ]
    with evaluation.running(studies) as results:
        classes = pd.DataFrame({"part": data.parts, "label": data.y})
        evaluation.write(
            "classes", classes.groupby(["part", "label"]).size().reset_index(name="rows")
        )
        if data.name == (wanted := evaluation.params["sensitivity"])["dataset"]:
            grid = evaluation.config("grid=paper")["grid"]
            sizes = [d for d in grid["n_components"] if d < min(data.views.values())]
            axes = {"C": grid["C"], "beta": grid["beta"], "n_components": sizes}
            evaluation.write("sensitivity", sensitivity(results[0], axes | {"eta": wanted["eta"]}))
