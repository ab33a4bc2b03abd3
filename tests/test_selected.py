"""The model that a run selects: in its file, through the command and through MLflow."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import StandardScaler

from commonspace import CFA, MSSVDD, SVDD, Detector, MvDA, SupCFA, load, save
from commonspace.cli.job import run_job
from commonspace.experiments.pieces import Pieces
from commonspace.experiments.runner import run_studies
from commonspace.experiments.study import Study
from commonspace.experiments.workers import Workers
from commonspace.tracking.store import Store
from conftest import config_of
from test_cli import commonspace

QUICK = "grid=tiny", "protocol.splits=2", "protocol.folds=2", "workers=1", "tracking=null"
VIEWS = [10, 10, 10]


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = load_breast_cancer(as_frame=True).data
    table.iloc[:, ::-1].to_csv("new.csv", index=False)
    return table


def selected(*overrides, **method):
    config = config_of(*QUICK, *overrides)
    config["method"] |= method
    run_job(config, {}, Path())
    return json.loads(Path("selected.json").read_text())


def labels_of(model):
    commonspace(f"score {model} new.csv -o labels.csv")
    return pd.read_csv("labels.csv")


def test_the_selected_model_equals_a_refit_by_hand(table, cancer, capsys):
    import mlflow

    choices, uri = ("decision=all", "method.max_iter=5"), f"sqlite:///{Path.cwd()}/mlflow.db"
    record = selected(*choices, f"tracking='{uri}'")
    address = capsys.readouterr().out.split()[-1]
    study = Study.of(config_of(*QUICK, *choices), cancer)
    [result] = run_studies([study], Workers(1), Pieces(Path("pieces")))
    best = study.candidates[result.search.scores.mean(axis=1).round(12).argmax()].parameters
    assert best.items() <= record["parameters"].items()
    by_hand = MSSVDD(VIEWS, **best).fit(cancer.X[cancer.is_target])

    assert labels_of("selected.model")["score"].to_numpy() == pytest.approx(
        by_hand.decision_function(cancer.X)
    )
    mlflow.set_tracking_uri(uri)
    try:
        version = mlflow.register_model(address, "cancer").version
        for source in address, f"models:/cancer/{version}":
            predicted = mlflow.pyfunc.load_model(source).predict(table)
            assert np.array_equal(predicted, by_hand.predict(cancer.X))
        inputs = mlflow.models.get_model_info(address).signature.inputs
        assert inputs.input_names() == list(cancer.names)
    finally:
        mlflow.set_tracking_uri(None)
    assert not [*Path("mlartifacts").rglob("*.pkl")]

    store = Store(uri)
    [logged] = store.client.search_logged_models([store.experiment("breast_cancer")])
    assert logged.status == "READY" and "gm" in {metric.key for metric in logged.metrics}
    for run in store.search(store.experiment("breast_cancer"), "tags.level = 'split'"):
        MSSVDD(VIEWS, decision=run.data.params["decision"], max_iter=1).fit(cancer.X[:50])


def test_a_splits_recorded_settings_give_its_score(table, cancer):
    selected("decision=ds4", "regularizer=omega3", "method.max_iter=5")
    row = pd.read_csv("splits.csv").iloc[0]
    split = Study.of(config_of(*QUICK), cancer).splits[0]
    train, test = cancer.rows(split.train), cancer.rows(split.test)
    model = MSSVDD(VIEWS, **json.loads(row["settings"])).fit(train.X[train.is_target])
    assert np.mean((model.predict(test.X) == 1) == test.is_target) == pytest.approx(
        row["accu"], 1e-5
    )


def test_a_scaler_goes_into_the_model_and_a_view_keeps_its_names(table, cancer):
    record = selected("method=svdd", "modality=worst", "method.standardize=false", scale=True)
    targets = cancer.view("worst")[cancer.is_target]
    scaler = StandardScaler().fit(targets)
    by_hand = SVDD(C=record["parameters"]["C"], standardize=False).fit(scaler.transform(targets))
    expected = by_hand.decision_function(scaler.transform(cancer.view("worst")))
    assert labels_of("selected.model")["score"].to_numpy() == pytest.approx(expected, abs=1e-4)


def test_another_librarys_estimator_has_its_setting_recorded(table):
    config = config_of(*QUICK)
    target = "sklearn.neighbors.LocalOutlierFactor"
    config["method"] = {"name": "lof", "_target_": target, "novelty": True, "n_neighbors": [2, 30]}
    run_job(config, {}, Path())
    parameters = json.loads(Path("selected.json").read_text())["parameters"]
    assert LocalOutlierFactor(**parameters).n_neighbors == 30
    assert not Path("selected.model").exists()


def test_the_fair_protocol_tunes_the_detector_and_each_peer_apart(table, cancer):
    record = selected("method=detector", "protocol=fair")
    assert record["cv_score"] > 0.8 and type(load("selected.model")) is Detector
    study = Study.of(config_of(*QUICK, "method=peers", "protocol=fair"), cancer)
    assert [len(members) for members in study.cells().values()] == [8] * 7


@pytest.mark.parametrize("model", [SupCFA(VIEWS, 2), MvDA(VIEWS), CFA(VIEWS, 2), SVDD()], ids=repr)
def test_score_takes_any_saved_estimator_even_one_without_names(table, cancer, model):
    save(model.fit(cancer.X, cancer.y), "model")
    table.assign(label=cancer.y).to_csv("new.csv", index=False)
    written = labels_of("model")
    if isinstance(model, CFA):
        assert written.iloc[:, 1:].to_numpy() == pytest.approx(model.transform(cancer.X))
        return
    assert written["predicted"].tolist() == model.predict(cancer.X).tolist()
    is_right = model.predict(cancer.X) == (
        2 * cancer.is_target - 1 if type(model) is SVDD else cancer.y
    )
    said = commonspace("score model new.csv --labels label=benign --json")
    assert json.loads(said)["right"] == is_right.sum()


def test_an_empty_cell_is_named_by_its_place_in_the_file(table):
    save(SVDD().fit(table), "model")
    table.iloc[5, 2] = np.nan
    table.to_csv("new.csv", index=False)
    said = commonspace("score model new.csv", succeeds=False)
    assert "new.csv, row 7, column 'mean perimeter' is empty" in said
