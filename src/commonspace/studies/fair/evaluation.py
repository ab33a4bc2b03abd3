"""Every one-class method on one data set under the fair protocol, tuned and untuned."""

import pandas as pd

from commonspace.experiments.evaluation import Evaluation
from commonspace.experiments.study import Study
from commonspace.oneclass.mssvdd import MSSVDD

_SUBSPACE_METHODS = ("mssvdd", "ssvdd")
_BASELINES = ("svdd", "ocsvm", "knn_loo", "knn_views", "lof_loo", "mahalanobis")


def _untuned(study: Study) -> pd.DataFrame:
    """`MSSVDD` with its defaults, in every variant and with both boundaries, on the same splits."""
    rows, widths = [], list(study.data.views.values())
    for number, split in enumerate(study.splits):
        train, test = study.data.rows(split.train), study.data.rows(split.test)
        for variant in "linear", "kernel", "npt":
            for boundary in "ellipsoid", "sphere":
                model = MSSVDD(widths, variant=variant, boundary=boundary)
                [scores] = study.task.assess(model, train, test)
                rows.append({"split": number, "variant": variant, "boundary": boundary} | scores)
    return pd.DataFrame(rows)[["split", "variant", "boundary", "tpr", "gm", "auc"]]


def evaluate(evaluation: Evaluation) -> None:
    overrides = [[f"method={method}"] for method in _SUBSPACE_METHODS]
    for method in _SUBSPACE_METHODS:
        renamed = f"method.name={method}_sphere"
        overrides.append([f"method={method}", "method.boundary=sphere", renamed])
    overrides += [[f"method={method}"] for method in _BASELINES]
    data, turns, common = evaluation.data(), evaluation.params["turns"], ["protocol=fair"]
    if takes_turns := data.name in turns["sets"]:
        common += turns["overrides"]
    if data.name in (large := evaluation.params["large"])["sets"]:
        common += large["overrides"]
    if budget := evaluation.profile.get("fair_budget"):
        common.append(f"protocol.budget={budget}")
    configs = [evaluation.config(*common, *method) for method in overrides]
    if takes_turns:
        targets = data.classes[: turns["classes"]]
        studies = [Study.in_turn(config, data, target) for config in configs for target in targets]
    else:
        studies = [Study.of(config, data) for config in configs]
    with evaluation.running(studies):
        jobs = [(study,) for study in studies if study.config is configs[0]]
        tables = dict(evaluation.workers.each(_untuned, jobs, len(jobs), "Fitting the defaults"))
        evaluation.write("untuned", pd.concat(tables[number] for number in range(len(jobs))))
