"""A researcher's own file: every class as the target, and all classifiers in one table."""

import numpy as np
import pandas as pd
import pytest

from commonspace import load
from commonspace.core.errors import InputError
from commonspace.experiments.splits import make_splits
from commonspace.reporting.pairing import pair_runs

QUICK = (
    "dataset=file",
    "dataset.path=own.csv",
    "dataset.label=label",
    "tracking=null",
    "workers=1",
    "protocol.folds=2",
)


@pytest.fixture
def own(tmp_path, rng):
    y = np.repeat([1, 2, 10], 30)
    X = rng.normal(size=(90, 4)) + 4 * rng.normal(size=(11, 4))[y]
    table = pd.DataFrame(X, columns=["a1", "a2", "b1", "b2"]).assign(label=y)
    table.to_csv(tmp_path / "own.csv", index=False)
    return table


def test_each_class_takes_a_turn_and_pairs_with_a_sweep_over_targets(own, run, tmp_path):
    common = *QUICK, "grid=tiny", "protocol.splits=2"
    done = run("method=svdd", "dataset.target=all", "hydra.run.dir=turns", *common)
    assert done.returncode == 0, done.stderr
    assert pd.read_csv(tmp_path / "turns/scores.csv")["target"].tolist() == [1, 2, 10]
    model = load(tmp_path / "turns/target_10/selected.model")
    assert np.mean((model.predict(own) == 1) == (own["label"] == 10)) > 0.85

    done = run("-m", "method=knn_loo", "dataset.target=2,10", "hydra.sweep.dir=sweep", *common)
    assert "own, target=10" in done.stdout and "Cannot pair" not in done.stdout
    comparison = pair_runs([tmp_path / "turns", tmp_path / "sweep"])
    methods = {problem.name: list(problem.scores) for problem in comparison.problems}
    both = ["svdd", "knn_loo"]
    assert methods == {"own, target=1": ["svdd"], "own, target=2": both, "own, target=10": both}
    searches = comparison.searches.set_index("method")
    assert searches.loc["svdd"].tolist() == ["published", "concatenated", "linear", "tiny", "2"]
    assert searches.loc["knn_loo", ["grid", "settings"]].tolist() == ["the method's own", "64"]


def test_a_class_that_is_too_small_costs_the_others_nothing(own, run, tmp_path):
    own.loc[0, "label"] = 5
    own.to_csv(tmp_path / "own.csv", index=False)
    done = run("method=svdd", "dataset.target=all", "hydra.run.dir=turns", "grid=tiny", *QUICK)
    assert done.returncode == 1 and "With the target '5': Too few rows" in done.stderr
    assert pd.read_csv(tmp_path / "turns/scores.csv")["target"].tolist() == [1, 2, 10]


def test_classifiers_of_different_papers_share_one_table(own, run, tmp_path):
    methods, views = "method=mvda,supcfa,logistic", "dataset.views={a:'a*',b:'b*'}"
    done = run("-m", methods, views, "protocol.splits=2", "hydra.sweep.dir=sweep", *QUICK)
    assert done.returncode == 0 and "No common table" not in done.stdout, done.stderr
    comparison = pair_runs([tmp_path / "sweep"])
    queries = [problem.name.partition("=")[2] for problem in comparison.problems]
    assert queries == ["a", "b", "together", "both"]
    assert comparison.methods == ["mvda", "supcfa", "logistic"]
    assert (comparison.problems[2].scores > 0.9).all(axis=None)


@pytest.mark.parametrize(("splits", "advice"), [(10, "protocol.splits=9"), (3, "protocol.folds=6")])
def test_the_advice_for_a_small_class_names_the_setting_that_helps(cancer, splits, advice):
    strata = np.arange(len(cancer.y)) < 9
    options = {"test_size": None, "given_split": False, "group_equal_rows": False}
    with pytest.raises(InputError, match=advice):
        make_splits(cancer, strata, 0, splits=splits, folds=7, **options)
