"""Naming the rows and columns of a comparison by what tells them apart."""

from collections.abc import Sequence

import pandas as pd

from commonspace.reporting.runs import Run

# Smoothing and the rule for alerts change the method. Other keys change the problem.
_METHOD_KEYS = ("mean_rows", "rule")
_OF_THE_DATA = ("dataset.", "protocol.splits", "protocol.test_size")


def _named(stems: pd.Series, labels: pd.DataFrame, datasets: pd.Series) -> list[pd.Series]:
    """Add to each stem the labels that vary among its rows, and give each run's names."""
    names = stems.copy()
    for key, values in labels.fillna("").items():
        # A method stays the same from one data set to the next, however each was read and split.
        within = [stems, datasets] if key.startswith(_OF_THE_DATA) else [stems]
        varies = values.groupby(within).transform("nunique") > 1
        names = names.mask(varies & (values != ""), names + f", {key}=" + values.astype(str))
    return [own.droplevel(0) for _, own in names.groupby(level=0)]


def row_names(runs: Sequence[Run]) -> list[tuple[pd.Series, pd.Series]]:
    """For each run, the names of its rows' methods and of their problems."""
    stems, of_methods, of_problems = [], [], []
    for run in runs:
        tasks = [key for key in run.keys if key not in _METHOD_KEYS]
        forms = [key for key in (*run.separately, *run.keys) if key not in tasks]
        stems.append(pd.DataFrame({"method": run.method, "dataset": run.dataset}, run.rows.index))
        of_methods.append(run.rows[forms].assign(**run.settings))
        of_problems.append(run.rows[tasks])
        targets = {other.target for other in runs if other.dataset == run.dataset}
        if len(targets - {""}) > 1 and "target" not in tasks:
            of_problems[-1] = of_problems[-1].assign(target=run.target)
    names, forms_of_all, tasks_of_all = (
        pd.concat(parts, keys=range(len(runs))) for parts in (stems, of_methods, of_problems)
    )
    methods = _named(names["method"], forms_of_all, names["dataset"])
    problems = _named(names["dataset"], tasks_of_all, names["dataset"])
    return list(zip(methods, problems, strict=True))
