"""Detector."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import OneClassSVM

from benchmarks.harness import (
    command_seconds,
    duration,
    generated,
    peak_megabytes,
    seconds,
    versus,
)
from commonspace import Detector


def against_the_svm():
    """Two views of ten columns, against `OneClassSVM(nu=0.05)`.

    That `nu` asks for the same share of alarms, and is far faster than the default.
    """
    for rows in 1000, 100_000:
        X, new = generated(rows, 20), generated(rows, 20, seed=1)
        models = Detector([10, 10]), OneClassSVM(nu=0.05)
        for method, data in ("fit", X), ("predict", new), ("predict", new[:1]):
            a, b = (seconds(partial(getattr(model, method), data)) for model in models)
            case = f"{method} {len(data):,}" + f", fitted on {rows:,}" * (method != "fit")
            yield versus(case, a, "OneClassSVM", b)


def against_the_outlier_factor():
    """The same, fitted and scored, against `LocalOutlierFactor` on all cores."""
    for rows in 1000, 100_000:
        X, new = generated(rows, 20), generated(rows, 20, seed=1)
        models = Detector([10, 10]), LocalOutlierFactor(novelty=True, n_jobs=-1)
        a, b = (seconds(partial(_fit_and_predict, model, X, new)) for model in models)
        yield versus(f"{rows:,} rows", a, "LocalOutlierFactor", b)


def _fit_and_predict(model, X, new):
    model.fit(X).predict(new)


def growth():
    """`Detector.fit` as the rows grow. Memory is the peak of what it allocates."""
    for rows in 30_000, 300_000, 3_000_000:
        fit = partial(Detector([10, 10]).fit, generated(rows, 20))
        yield {"rows": f"{rows:,}", "time": duration(seconds(fit)), "MB": peak_megabytes(fit)}


def commands():
    """The commands on a CSV file of 20 columns, against a script of pandas and IsolationForest."""
    program = Path(sys.executable).with_name("commonspace")
    start = "import pandas, joblib, sklearn.ensemble as e; X = pandas.read_csv('in.csv');"
    scripts = {
        "fit": "joblib.dump(e.IsolationForest().fit(X), 'forest')",
        "score": "pandas.Series(joblib.load('forest').score_samples(X)).to_csv('forest.csv')",
    }
    arguments = {"fit": ["in.csv", "-o", "model"], "score": ["model", "in.csv", "-o", "out.csv"]}
    with tempfile.TemporaryDirectory() as folder:
        bare = command_seconds([sys.executable, "-c", "import sklearn"], folder)
        yield versus("--help", command_seconds([program, "--help"], folder), "import sklearn", bare)
        for rows in 1000, 300_000:
            table = pd.DataFrame(generated(rows, 20).round(5)).add_prefix("x")
            table.to_csv(Path(folder, "in.csv"), index=False)
            for name, script in scripts.items():
                ours = command_seconds([program, name, *arguments[name]], folder)
                theirs = command_seconds([sys.executable, "-c", start + script], folder)
                yield versus(f"{name}, {rows:,} rows", ours, "script", theirs)


TABLES = [against_the_svm, against_the_outlier_factor, growth, commands]
