"""The SupCFA paper's experiment on one data set."""

import json

import pandas as pd

from commonspace.core.threads import one_thread
from commonspace.experiments.evaluation import Evaluation
from commonspace.experiments.runner import Result
from commonspace.experiments.study import Study
from commonspace.experiments.task import configured

_WITH_VARIANTS = ("cfa", "supcfa")
_METHODS = ("cfa", "cca", "supcfa", "supcfa_untuned", "logistic", "svm")


def convergence(result: Result) -> pd.DataFrame:
    """The objective by iteration of each model selected on the first split."""
    study, curves = result.study, []
    train = study.data.rows(study.splits[0].train)
    for row in result.rows[result.rows["split"] == 0].drop_duplicates("variant").itertuples():
        with one_thread():
            model = configured(study.estimator, json.loads(row.settings)).fit(train.X, train.y)
        curve = {"iteration": range(1, model.n_iter_ + 1), "objective": model.objective_history_}
        curves.append(pd.DataFrame({"variant": row.variant, **curve}))
    return pd.concat(curves)


def evaluate(evaluation: Evaluation) -> None:
    data, studies = evaluation.data(), []
    for method in _METHODS:
        overrides = [f"method={method}"]
        if method in _WITH_VARIANTS:
            overrides.append("method.variant=all")
        studies.append(Study.of(evaluation.config(*overrides), data))
    with evaluation.running(studies) as results:
        evaluation.write("convergence", convergence(results[_METHODS.index("supcfa")]))
