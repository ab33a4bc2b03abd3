import itertools
import os
import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import clone

from commonspace import MSSVDD, SupCFA
from commonspace.experiments.pieces import Pieces
from commonspace.experiments.runner import run_studies
from commonspace.experiments.study import Study
from commonspace.experiments.task import configured
from commonspace.experiments.workers import Workers
from commonspace.oneclass.regularizers import OMEGAS
from commonspace.oneclass.sweep import sweep
from commonspace.solvers.subspace import training as subspace
from commonspace.studies.mssvdd.task import rates
from conftest import config_of, correlated_views

TIMES = ["train_ms", "test_ms"]


def result_of(data, folder, *overrides, workers=1):
    study = Study.of(config_of(*overrides), data)
    return run_studies([study], Workers(workers), Pieces(folder))[0]


@pytest.mark.parametrize("variant", ["linear", "npt"])
def test_both_boundaries_and_all_radii_share_one_fit(rng, variant):
    train, test = np.split(correlated_views(rng, 70, [5, 4]), [50])
    train[::6, :5], test[::5, :5] = np.nan, np.nan
    axes = {"boundary": ["sphere", "ellipsoid"], "nu": [0.05, 0.3], "decision": ["and", "or", 1]}
    settings = [dict(zip(axes, v, strict=True)) for v in itertools.product(*axes.values())]
    model = MSSVDD([5, 4], 2, C=0.1, variant=variant)
    decisions, fits = sweep(model, settings, train, test)
    assert fits == 1
    for setting, found in zip(settings, decisions, strict=True):
        expected = clone(model).set_params(**setting).fit(train).decision_function(test)
        assert found == pytest.approx(expected, abs=1e-7), setting


@pytest.mark.parametrize(
    ("overrides", "boundary"),
    [
        ([], "sphere"),
        (["protocol=fair"], "ellipsoid"),
        (["method.boundary=ellipsoid"], "ellipsoid"),
        (["protocol=fair", "method=ssvdd", "method.boundary=sphere"], "sphere"),
    ],
)
def test_the_protocol_chooses_the_boundary_unless_it_is_named(cancer, overrides, boundary):
    candidates = Study.of(config_of(*overrides), cancer).candidates
    assert {candidate.parameters["boundary"] for candidate in candidates} == {boundary}


@pytest.mark.parametrize("variant", ["linear", "kernel", "npt"])
def test_shared_fits_score_as_the_estimator_does(rng, variant):
    train, test = np.split(correlated_views(rng, 50, [5, 4]), [30])
    axes = {
        "sigma": [1e-4, 1e-3, 3.0],
        "regularizer": OMEGAS,
        "C": [0.01, 0.1, 0.45, 0.6, 0.9],
        "n_components": [1, 3],
        "decision": ["and", 1],
    }
    settings = [dict(zip(axes, v, strict=True)) for v in itertools.product(*axes.values())]
    model = MSSVDD([5, 4], variant=variant, beta=0.1, max_iter=4, boundary="sphere")
    decisions, fits = sweep(model, settings, train, test)
    assert fits < len(settings) / 4
    for setting, found in zip(settings, decisions, strict=True):
        if setting["C"] == 0.01:
            assert np.isnan(found).all()
        else:
            expected = clone(model).set_params(**setting).fit(train).decision_function(test)
            assert found == pytest.approx(expected, abs=1e-7), setting


@pytest.mark.parametrize("copies_a_training_row", [False, True])
def test_a_blind_kernel_width_gets_its_score_without_a_fit(cancer, copies_a_training_row):
    overrides = "method.variant=npt", "grid.sigma=[0.001,100]", "method.beta=0.1", "decision=all"
    study = Study.of(config_of(*overrides, "method.n_components=[1,4]"), cancer)
    settings = [candidate.parameters for candidate in study.candidates]
    rows = np.arange(60, 140)
    train, test = cancer.rows(rows[:40]), cancer.rows(rows[0 if copies_a_training_row else 40 :])
    scores, fits = study.task.validate(study.estimator, settings, train, test)
    decisions, all_fits = sweep(study.estimator, settings, train.X[train.is_target], test.X)
    expected = rates(decisions >= 0, test.is_target)["gm"]
    expected[np.isnan(decisions[:, 0])] = np.nan
    assert np.isnan(expected).any()
    assert np.nanmax(expected) > 0.5
    np.testing.assert_array_equal(scores, expected)
    assert (fits == all_fits) is copies_a_training_row


def test_no_shortcut_changes_a_whole_fit_unless_rounding_does(cancer, rng, monkeypatch):
    train, test = cancer.X[cancer.is_target][:40], cancer.X[:30]
    overrides = "regularizer=all", "method.variant=all", "method.beta=[0.01,100]"
    study = Study.of(config_of(*overrides, "method.n_components=[1,4]"), cancer)
    settings = [candidate.parameters for candidate in study.candidates]
    decisions, fits = sweep(study.estimator, settings, train, test)
    feasible = np.flatnonzero(~np.isnan(decisions[:, 0]))
    assert fits < 0.8 * len(feasible)

    monkeypatch.setattr(subspace, "_alternate_compiled", subspace._alternate)
    monkeypatch.setattr(subspace, "_has_returned", lambda *_: False)
    settled = 0
    for i in rng.choice(feasible, 150, replace=False):
        model = configured(study.estimator, settings[i])
        plain, nudged = (
            clone(model).set_params(eta=eta).fit(train).decision_function(test)
            for eta in (0.1, 0.1 + 1e-12)
        )
        if np.abs(plain - nudged).max() < 1e-9 * np.abs(plain).max():
            assert decisions[i] == pytest.approx(plain, abs=1e-6 * np.abs(plain).max()), settings[i]
            settled += 1
    assert settled > 50


@pytest.mark.parametrize("method", ["mssvdd", "ssvdd", "svdd", "ocsvm"])
def test_the_search_is_plain_cross_validation(cancer, tmp_path, method):
    overrides = f"method={method}", "grid=tiny", "method.variant=all", "protocol.splits=1"
    result = result_of(cancer, tmp_path, *overrides)
    study, [split] = result.study, result.study.splits

    def gm(candidate, train, test):
        model = configured(study.estimator, candidate.parameters)
        labels = model.fit(cancer.X[train][cancer.is_target[train]]).predict(cancer.X[test])
        return np.sqrt(
            metrics.recall_score(cancer.is_target[test], labels == 1, average=None).prod()
        )

    expected = [np.mean([gm(c, *fold) for fold in split.folds]) for c in study.candidates]
    assert result.search.scores[:, 0] == pytest.approx(expected)
    for members, row in zip(study.cells().values(), result.rows.itertuples(), strict=True):
        best = max(members, key=expected.__getitem__)
        assert row.gm == pytest.approx(gm(study.candidates[best], split.train, split.test))


class Inverted(MSSVDD):
    def predict(self, X):
        return -super().predict(X)


class Contrary(SupCFA):
    def predict(self, X):
        assert X.shape[1] == 30  # The data's own columns, and not a kernel map's.
        return np.where(super().predict(X) == self.classes_[0], *self.classes_[::-1])


@pytest.mark.parametrize(
    "overrides",
    [
        ["method._target_=test_search.Inverted", "grid=tiny"],
        ["method=supcfa", "method._target_=test_search.Contrary", "method.variant=kernel"],
    ],
    ids=["mssvdd", "supcfa"],
)
def test_the_search_heeds_the_methods_of_a_subclass(cancer, tmp_path, overrides):
    result = result_of(cancer, tmp_path, *overrides, "protocol.splits=2", "protocol.folds=2")
    assert result.search.scores.max() < 0.35


def test_the_number_of_workers_does_not_matter(cancer, tmp_path):
    overrides = "grid=sample", "grid.sample=3", "regularizer=all", "method.variant=all"
    one, two = (
        result_of(cancer, tmp_path / str(n), *overrides, "protocol.splits=1", workers=n)
        for n in (1, 2)
    )
    assert np.array_equal(one.search.scores, two.search.scores, equal_nan=True)
    pd.testing.assert_frame_equal(one.rows.drop(columns=TIMES), two.rows.drop(columns=TIMES))


@pytest.mark.parametrize("method", ["mssvdd", "ssvdd", "svdd", "ocsvm"])
def test_no_test_row_reaches_scaling_kernel_maps_or_selection(cancer, rng, tmp_path, method):
    overrides = f"method={method}", "grid.sample=6", "method.variant=all", "protocol.splits=1"
    before = result_of(cancer, tmp_path, *overrides)
    X, test = cancer.X.copy(), before.study.splits[0].test
    X[test] = 1e3 * rng.normal(size=X[test].shape)
    after = result_of(replace(cancer, X=X), tmp_path, *overrides)
    assert np.array_equal(before.search.scores, after.search.scores, equal_nan=True)
    assert before.rows["settings"].equals(after.rows["settings"])
    assert not before.rows["auc"].equals(after.rows["auc"])


def test_metrics_agree_with_scikit_learn(rng):
    truth, accepted = rng.random((2, 90)) < 0.4
    tnr, tpr = metrics.recall_score(truth, accepted, average=None)
    assert rates(accepted, truth) == pytest.approx(
        {
            "accu": metrics.accuracy_score(truth, accepted),
            "tpr": tpr,
            "tnr": tnr,
            "pre": metrics.precision_score(truth, accepted),
            "f1": metrics.f1_score(truth, accepted),
            "gm": np.sqrt(tpr * tnr),
        }
    )


def test_splits_are_stratified_and_folds_stay_inside_the_training_part(cancer):
    splits = Study.of(config_of(), cancer).splits
    assert len({split.test.tobytes() for split in splits}) == 5
    for split in splits:
        assert len(split.test) == 171 and not set(split.test) & set(split.train)
        assert cancer.is_target[split.test].mean() == pytest.approx(357 / 569, abs=0.005)
        assert sorted(np.concatenate([held for _, held in split.folds])) == sorted(split.train)


def test_the_fair_protocol_keeps_equal_rows_together(cancer):
    origin = np.tile(np.arange(100), 3)
    for split in Study.of(config_of("protocol=fair"), cancer.rows(origin)).splits:
        for train, test in (split.train, split.test), *split.folds:
            assert not set(origin[train]) & set(origin[test])


@pytest.mark.parametrize(
    "method", ["mssvdd", "ssvdd", "svdd", "ocsvm", "knn_loo", "knn_views", "lof_loo", "mahalanobis"]
)
def test_the_fair_protocol_gives_every_method_the_same_budget(cancer, method):
    study = Study.of(config_of("protocol=fair", f"method={method}"), cancer)
    assert len({repr(candidate) for candidate in study.candidates}) == 128
    assert len(study.cells()) == 1
    assert {candidate.parameters["standardize"] for candidate in study.candidates} == {
        "auto",
        False,
    }


def test_the_paper_grid_has_the_published_size(cancer):
    study = Study.of(config_of("regularizer=all", "method.variant=all"), cancer)
    assert len(study.candidates) == (1 + 6 * 9) * 8 * 5 * (1 + 2 * 7)


@pytest.mark.parametrize(("count", "patience", "here"), [(-1, 1e9, 4), (-1, 0.0, 1), (2, 1e9, 0)])
def test_processes_start_only_for_work_that_repays_them(monkeypatch, count, patience, here):
    monkeypatch.setattr("commonspace.experiments.workers._started", threading.Event())
    monkeypatch.setattr("commonspace.experiments.workers._WORTH_PROCESSES", patience)
    monkeypatch.setattr("joblib._parallel_backends.cpu_count", lambda **_: 2)
    done = dict(Workers(count).each(os.getpid, [()] * 4, 4, "Asking"))
    assert sorted(done) == [0, 1, 2, 3] and list(done.values()).count(os.getpid()) == here


@pytest.mark.parametrize(("patience", "here"), [(1e9, 4), (0.0, 1)])
def test_short_work_that_frees_the_interpreter_runs_in_threads(monkeypatch, patience, here):
    monkeypatch.setattr("commonspace.experiments.workers._started", threading.Event())
    monkeypatch.setattr("commonspace.experiments.workers._WORTH_PROCESSES", 0.0)
    monkeypatch.setattr("commonspace.experiments.workers._WORTH_THREADS", patience)
    monkeypatch.setattr("joblib._parallel_backends.cpu_count", lambda **_: 2)
    done = dict(Workers().each(os.getpid, [()] * 4, 4, "Asking", in_threads=True))
    assert sorted(done) == [0, 1, 2, 3] and list(done.values()).count(os.getpid()) == here
