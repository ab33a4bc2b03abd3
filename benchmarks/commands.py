"""The commands."""

import io
import itertools
import json
import os
import sys
import tempfile
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import scripts
from benchmarks.detection import SHAPES
from benchmarks.harness import command_seconds, duration, generated, seconds, speed_up, versus
from commonspace.cli.app import app

PROGRAM = Path(sys.executable).with_name("commonspace")
GRID_SEARCH = Path(__file__).with_name("grid_search.py")


@contextmanager
def _empty_folder():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


def _in_this_process(arguments):
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        app(arguments, standalone_mode=False)


def _race(case, command, *arguments):
    ours = command_seconds([PROGRAM, command, *arguments], ".", budget=0)
    theirs = command_seconds([sys.executable, scripts.__file__, command], ".", budget=0)
    row = {"command": f"`{command}`", "input": case, "ours": duration(ours)}
    row["speed-up"] = speed_up(ours, theirs)
    calls = partial(_in_this_process, [command, *arguments]), getattr(scripts, command)
    ours, theirs = (seconds(call, budget=2 if command == "compare" else 0.3) for call in calls)
    return row | {"ours, without imports": duration(ours), "its speed-up": speed_up(ours, theirs)}


def run():
    """`python -m run` on breast cancer, against the same search by `GridSearchCV` on all cores.

    That script uses our estimators, and neither records nor writes anything. `method=mssvdd`
    covers 9,000 settings and folds. The first run ever also compiles, as the last row does.
    """
    program = [sys.executable, "-m", "run"]
    with _empty_folder():
        command_seconds([*program, "grid=tiny"], ".", budget=0)  # This creates the MLflow store.
        for methods in "mssvdd", "svdd,ssvdd,mssvdd":
            arguments = ["-m"] * ("," in methods) + [f"method={methods}"]
            ours = command_seconds(program + arguments, ".")
            theirs = command_seconds([sys.executable, GRID_SEARCH, *methods.split(",")], ".")
            yield versus(f"`{' '.join(arguments)}`", ours, "GridSearchCV", theirs)
        ours, theirs = (
            command_seconds(command, ".", os.environ | {"NUMBA_CACHE_DIR": f"{Path.cwd()}/{cache}"})
            for cache, command in [("a", program), ("b", [sys.executable, GRID_SEARCH, "mssvdd"])]
        )
        yield versus("`method=mssvdd`, compiling", ours, "GridSearchCV", theirs)


def fit_and_score():
    """`commonspace fit` and `score` on CSV files, against a script of pandas and kNN.

    kNN is the most accurate peer. It does its work in scoring, and blames no sensor.
    """
    for shape, (rows, columns, views) in SHAPES.items():
        names = [f"v{j % views}_{j}" for j in range(columns)]
        grouping = [f"--view=v{m}=v{m}_*" for m in range(views)]
        with _empty_folder():
            for seed, file in enumerate(["in.csv", "new.csv"]):
                table = pd.DataFrame(generated(rows, columns, seed).round(5), columns=names)
                table.to_csv(file, index=False)
            case = f"{shape}: {rows:,} x {columns}"
            yield _race(case, "fit", "in.csv", *grouping, "-o", "model")
            yield _race(case, "score", "model", "new.csv", "-o", "out.csv")


def _write_runs(n_methods, n_sets):
    rng = np.random.default_rng(0)
    for method, data in itertools.product(range(n_methods), range(n_sets)):
        (folder := Path("runs", f"{method}-{data}")).mkdir(parents=True)
        names = {"dataset": f"d{data}", "protocol": "fair", "method": f"m{method}", "input": "all"}
        rows = pd.DataFrame(names | {"split": range(5), "gm": rng.normal(method / 50, 0.02, 5)})
        rows.to_csv(folder / "splits.csv", index=False)
        rows[:1].assign(gm_std=0).to_csv(folder / "scores.csv", index=False)
        record = names | {"seed": 0, "criterion": "gm", "lower_is_better": [], "overrides": {}}
        record |= {"data_sha256": f"d{data}", "splits_sha256": "", "separately": [], "keys": []}
        (folder / "run.json").write_text(json.dumps(record | {"train_rows": 70, "test_rows": 30}))


def compare():
    """`commonspace compare`, against a script that makes the same kinds of tests and files."""
    for n_methods, n_sets in (3, 4), (10, 30):
        with _empty_folder():
            _write_runs(n_methods, n_sets)
            yield _race(f"{n_methods} methods on {n_sets} data sets", "compare", "runs")


TABLES = [run, fit_and_score, compare]
