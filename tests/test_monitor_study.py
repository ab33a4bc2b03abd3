"""The time-series experiments: their data, splits, baselines and figures."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import NearestNeighbors

from commonspace.core.errors import InputError
from commonspace.datasets.catalogue import load_dataset
from commonspace.datasets.dataset import Dataset
from commonspace.experiments.study import Study
from commonspace.studies.detector.baselines import Peer
from commonspace.studies.monitor.alarms import (
    Findings,
    Watcher,
    held_out_scores,
    moving_mean,
    peer_findings,
    rows_for,
)
from commonspace.studies.monitor.baselines import PCAChart
from commonspace.studies.monitor.figures import Scored, by_incident, by_row, named_column
from commonspace.studies.monitor.task import Monitoring
from conftest import config_of, correlated_views


def mask(text):
    return np.array([mark == "x" for mark in text])


def scored(faults, alarms, spans, sensors=None):
    return Scored("", mask(faults), Findings(-1.0 * mask(alarms), mask(alarms), spans, sensors))


def series(normal, faulty):
    labels = [0] * normal + [1] * faulty
    return replace(Dataset.of({"all": np.arange(len(labels))}, labels), name="log", target=("0",))


def test_figures_match_a_count_by_hand():
    recordings = [
        scored("....xxxx..", "x.....x...", [(0, 0), (6, 6)]),
        scored("..xx..xx", ".xxx....", [(1, 3)]),
    ]
    # Three of eight faulty rows and two of ten normal ones raise an alarm.
    aucs = (1 / 4 + 5 / 6) / 2, (2 / 4 + 3 / 4) / 2
    assert by_row(recordings) == pytest.approx(
        {"auc": np.mean(aucs), "f1": 6 / 13, "false_alarms": 2 / 10, "detected": 3 / 8}
    )
    assert by_incident(recordings) == {"faults": 3, "caught": 2, "false_incidents": 1, "delay": 1}


def test_the_sensor_comes_from_an_incident_that_overlaps_the_fault():
    recording = scored("...xxxxxx", ".........", [(0, 1), (2, 3), (5, 8)], [7, 8, 9])
    assert (named_column(recording, "first"), named_column(recording, "longest")) == (8, 9)
    assert named_column(scored("...x", "....", [(0, 1)], [7]), "first") is None


def test_the_moving_mean_never_looks_ahead():
    assert moving_mean(np.array([3.0, 1, 5, 0]), 3).tolist() == [3, 2, 3, 2]


def test_a_peers_incident_has_more_alarms_than_any_normal_run():
    normal, scores = np.zeros(300), np.zeros(300)
    normal[[10, 20, 200]] = -1
    scores[[5, 6, 100, 130, 160, 191]] = -1
    assert peer_findings(scores, normal, 0.01).spans == [(100, 160)]
    assert peer_findings(np.zeros(5), normal, 0.01).spans == []


def test_a_peers_threshold_comes_from_rows_that_it_was_not_fitted_on(rng):
    X = rng.normal(size=(300, 2))
    distances = NearestNeighbors(n_neighbors=5).fit(X[100:]).kneighbors(X[:100])[0][:, -1]
    assert np.ptp(held_out_scores(Peer("knn"), X)[0] + distances) < 1e-12


def test_a_calibration_run_sets_the_threshold(rng):
    X, calibration = rng.normal(size=(200, 3)), 3 * rng.normal(size=(500, 3))
    found = Watcher(PCAChart(), X, calibration, 0.01).findings(calibration)
    assert {rows: own.alarms.sum() for rows, own in found.items()} == {1: 5, 15: 5}


@pytest.mark.parametrize("lags", [0, 2])
def test_t2_and_q_match_the_textbook(rng, lags):
    X, new = np.split(correlated_views(rng, 300, [6]), [250])
    train, test = (
        pd.concat([pd.DataFrame(rows).shift(k) for k in range(lags + 1)], axis=1).dropna().values
        for rows in (X, new)
    )
    values, vectors = np.linalg.eigh(np.cov(train.T))
    values, vectors = values[::-1], vectors[:, ::-1]
    count = np.argmax(values.cumsum() >= 0.9 * values.sum()) + 1
    P, centred = vectors[:, :count], test - train.mean(axis=0)
    forms = {"t2": P @ np.diag(1 / values[:count]) @ P.T, "q": np.eye(len(P)) - P @ P.T}
    for statistic, form in forms.items():
        scores = PCAChart(statistic, lags).fit(X).decision_function(new)
        assert -scores[lags:] == pytest.approx([x @ form @ x for x in centred])


@pytest.mark.parametrize(
    ("name", "columns", "recordings", "training_rows", "faulty_rows"),
    [
        ("skab", 8, 35, 34 * 400 + 9405 // 2, None),
        ("tep", 52, 21, 500 + 960, 21 * 800),
        ("batadal", 43, 1, 8761, 70 + 65 + 31 + 31 + 100 + 80 + 30),
    ],
)
def test_no_benchmark_is_shuffled(
    benchmark_set, name, columns, recordings, training_rows, faulty_rows
):
    data = benchmark_set(name)
    [split] = Study.of(config_of("method=monitor", f"dataset={name}"), data).splits
    assert (data.X.shape[1], len(split.train), split.folds) == (columns, training_rows, [])
    assert len(set(data.parts[split.test])) == recordings
    assert faulty_rows is None or (~data.is_target).sum() == faulty_rows
    order = np.concatenate([split.train, split.test])
    for part in set(data.parts):
        assert np.array_equal(order[data.parts[order] == part], np.flatnonzero(data.parts == part))


@pytest.mark.parametrize("protocol", ["fair", "published", "defaults", "halves", "tenfold"])
def test_a_protocol_that_shuffles_is_refused(cancer, protocol):
    with pytest.raises(InputError, match=f"protocol={protocol} shuffles.*protocol=series"):
        Study.of(config_of("method=monitor", f"protocol={protocol}"), cancer)


@pytest.mark.parametrize(
    ("data", "training_rows", "message"),
    [
        (series(99, 50), None, "starts with 99 normal rows"),
        (series(300, 50), 301, "Lower protocol.options.training_rows"),
        (series(300, 0), 300, "none to score"),
        (series(300, 50), -5, "100 or more"),
        (replace(series(300, 50), target=()), None, "Set dataset.target"),
    ],
)
def test_too_little_to_fit_or_score_is_refused(data, training_rows, message):
    with pytest.raises(InputError, match=message):
        Monitoring(training_rows=training_rows).splits(data, 0, {"folds": 0})


def test_a_file_is_sorted_by_time_and_may_have_empty_cells(rng, tmp_path):
    table = pd.DataFrame(rng.normal(size=(900, 3)).round(4), columns=list("abc"))
    table.loc[800:, "b"] += 6
    table.loc[[50, 600], "a"] = np.nan
    table["state"] = np.where(table.index < 800, "ok", "fault")
    table["time"] = pd.date_range("2024-01-01", periods=900, freq="min")
    table.sample(frac=1, random_state=0).to_csv(path := tmp_path / "log.csv", index=False)
    options = f"dataset.path='{path}'", "dataset.label=state", "dataset.target=ok"
    config = config_of("method=monitor", "dataset=file", *options)
    study = Study.of(config, data := load_dataset(config["dataset"], tmp_path))
    np.testing.assert_allclose(data.X, table[list("abc")])
    [split] = study.splits
    assert split.train.tolist() == list(range(400))
    [row] = study.task.assess(study.estimator, data.rows(split.train), data.rows(split.test))
    assert (row["faults"], row["caught"]) == (1, 1) and row["auc"] > 0.95


def test_a_gap_in_a_files_times_raises_no_alarm(rng, tmp_path):
    table = pd.DataFrame(rng.normal(size=(2400, 3)), columns=list("abc")).assign(state="ok")
    table["a"] = table["a"].cumsum()
    table.loc[1500:, "a"] += 40  # It wandered on during a night that is not in the log.
    options = f"dataset.path='{tmp_path}/log.csv'", "dataset.label=state", "dataset.target=ok"
    config, alarms = config_of("method=monitor", "dataset=file", *options), {}
    for night in 0, 600:
        minutes = pd.to_timedelta(table.index + night * (table.index >= 1500), "min")
        table.assign(time=pd.Timestamp("2024-01-01") + minutes).to_csv(tmp_path / "log.csv")
        study = Study.of(config, data := load_dataset(config["dataset"], tmp_path))
        model, [split] = study.estimator, study.splits
        train, test = (rows_for(model, data.rows(rows)) for rows in (split.train, split.test))
        found = Watcher(model, train, np.empty(0), 0.01).findings(test)[1]
        alarms[night] = found.alarms[split.test == 1500].item()
    assert alarms == {0: True, 600: False}
