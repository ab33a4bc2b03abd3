"""`Detector` beside its peers, defaults against defaults."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from commonspace.core.rows import Distinct
from commonspace.datasets.adbench import adbench
from commonspace.datasets.dataset import Dataset
from commonspace.experiments.evaluation import Evaluation
from commonspace.experiments.folders import DATA
from commonspace.experiments.study import Study

_METHODS = ("detector", "peers")
_MOST_ROWS_TO_REPEAT = 12_000


def _distinct(data: Dataset) -> Dataset:
    return data.rows(np.sort(np.unique(Distinct.of(data.X).inverse, return_index=True)[1]))


def _studies(evaluation: Evaluation, plan: dict[str, Any]) -> Iterator[Study]:
    sets = [(evaluation.data(name), name in plan["each_class"]) for name in plan["sets"]]
    for views in plan["mfeat_views"]:
        whole = evaluation.data("mfeat")
        sets.append((replace(whole.with_views(views), name="_".join(["mfeat", *views])), True))
    for data, each_class in sets:
        for method in _METHODS:
            config = evaluation.config(
                f"method={method}", f"protocol.options.each_class={each_class}"
            )
            config["protocol"]["options"]["all_classes"] = data.name.startswith("mfeat")
            if each_class:  # Each split is then five to ten tasks already.
                config["protocol"]["splits"] = min(3, config["protocol"]["splits"])
            yield Study.of(config, _distinct(data))


def _adbench(evaluation: Evaluation) -> Iterator[Study]:
    paths = (DATA / "raw" / "adbench").rglob("*.npz")
    for path in sorted(paths, key=lambda path: int(path.stem.partition("_")[0])):
        if path.stem not in evaluation.profile.get("adbench", [path.stem]):
            continue
        data = adbench(path, table=path.stem.partition("_")[2])
        data = replace(data, name=f"adbench_{path.stem}", target=("0",))
        for method in _METHODS:
            config = evaluation.config(f"method={method}", "protocol=halves")
            if len(data.y) > _MOST_ROWS_TO_REPEAT:
                config["protocol"]["splits"] = 1
            yield Study.of(config, data)


def evaluate(evaluation: Evaluation) -> None:
    if evaluation.part == "adbench":
        with evaluation.running(list(_adbench(evaluation))):
            return
    plan = evaluation.params["detection"]
    with evaluation.running(list(_studies(evaluation, plan))):
        halves = ["design" if name in plan["design"] else "held out" for name in plan["sets"]]
        evaluation.write("halves", pd.DataFrame({"dataset": plan["sets"], "half": halves}))
