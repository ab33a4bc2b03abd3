"""The time-series experiments: their data, splits, baselines and figures."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import NearestNeighbors

from commonspace.core.errors import InputError
from commonspace.datasets.catalogue import load_dataset
from commonspace.datasets.dataset import Dataset
from commonspace.detection.incidents.metrics import AlertOutcome, alert_outcome
from commonspace.experiments.study import Study
from commonspace.studies.detector.baselines import Peer
from commonspace.studies.monitor.alarms import (
    BUILT_IN,
    Alerting,
    Findings,
    Incident,
    Watcher,
    held_out_scores,
    in_hindsight,
    moving_mean,
    peer_incidents,
)
from commonspace.studies.monitor.baselines import PCAChart, RangeCheck, WindowDistance
from commonspace.studies.monitor.figures import (
    Scored,
    at_equal_rate,
    by_alert,
    by_hindsight,
    by_incident,
    by_row,
    by_warning,
    named_column,
)
from commonspace.studies.monitor.task import Monitoring
from conftest import config_of, correlated_views


def mask(text):
    return np.array([mark == "x" for mark in text])


def scored(faults, alarms, spans, sensors=None):
    """Each incident is raised at its last row."""
    scores, incidents = -1.0 * mask(alarms), [Incident(start, end, end) for start, end in spans]
    return Scored("", mask(faults), Findings(scores, scores, mask(alarms), incidents, sensors))


def rows_of(X):
    return Dataset.of({"all": X}, np.zeros(len(X)))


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
    counts = {"faults": 3, "caught": 2, "false_incidents": 1, "delay": 1}
    assert by_incident(recordings) == pytest.approx(
        counts | {"overlap_f1": 2 / 3, "normal_inside": 2 / 10}
    )
    # Each recording has two levels of score. Each adds its precision times the recall it gains.
    precisions = 1 / 2 * 1 / 4 + 4 / 10 * 3 / 4, 2 / 3 * 2 / 4 + 4 / 8 * 2 / 4
    assert by_hindsight(recordings) == pytest.approx({"average_precision": np.mean(precisions)})


@pytest.mark.parametrize(
    ("raised", "expected"),
    [
        ([], AlertOutcome(3, 0, 0, 0, [])),
        ([35, 184], AlertOutcome(3, 0, 2, 0, [])),
        ([36], AlertOutcome(3, 1, 0, 0, [0])),
        ([183], AlertOutcome(3, 1, 0, 0, [83])),
        ([150, 110, 300, 105], AlertOutcome(3, 1, 1, 2, [5])),
        ([520], AlertOutcome(3, 2, 0, 0, [20, 0])),
        ([450, 520, 600], AlertOutcome(3, 2, 0, 1, [0, 0])),
    ],
)
def test_an_alert_catches_the_faults_within_64_rows(raised, expected):
    is_faulty = np.zeros(700, bool)
    is_faulty[100:120] = is_faulty[500:510] = is_faulty[550:560] = True
    assert alert_outcome(raised, is_faulty) == expected


def test_an_endless_incident_wins_by_overlap_but_not_by_alert():
    faults = "." * 100 + "x" + "." * 200 + "x" + "." * 200
    endless = scored(faults, faults, [(0, 501)])
    timely = scored(faults, faults, [(100, 103), (110, 120)])
    assert (by_incident([endless])["overlap_f1"], by_alert([endless])["alert_f1"]) == (1, 0)
    # Pooled, precision is 1/2 and recall is 1/4.
    assert by_alert([endless, timely]) == pytest.approx(
        {"alert_f1": 1 / 3, "false_alerts": 1, "alert_delay": 3, "repeated_alerts": 1}
    )


def test_a_warning_counts_from_an_engines_first_alert():
    spans = [(7, 7), (1, 1), (0, 3)], [(4, 7)], []
    engines = [scored("....xxxxxx", "x.........", incidents) for incidents in spans]
    assert by_warning(engines) == pytest.approx(
        {"engines": 3, "warned": 2, "warning": 5, "early_alerts": 2, "false_alarms": 1 / 4}
    )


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
    assert peer_incidents(scores, normal, -0.5)["run"] == [Incident(100, 160, raised=160)]
    assert peer_incidents(np.zeros(5), normal, -0.5)["run"] == []


def test_a_single_score_beyond_all_normal_ones_is_an_alert():
    normal, scores = np.array([5.0, 5, 5, 3]), np.full(400, 5.0)
    scores[[0, 100, 200, 300]] = 3, 2.9, 1, 0.9
    found = peer_incidents(scores, normal, 4)
    assert [incident.raised for incident in found["record"]] == [100, 200, 300]
    assert [incident.raised for incident in found["double"]] == [300]


@pytest.mark.parametrize("model", [RangeCheck(), Peer("ledoitwolf"), WindowDistance(8)])
def test_later_rows_change_no_alert_that_was_raised(rng, model):
    X = rng.normal(size=(900, 2))
    X[650:720] += 8
    watcher = Watcher(model, rows_of(X[:500]), np.empty(0), 0.01)
    for alerting, whole in watcher.findings(rows_of(X[500:])).items():
        row = min(row for row in whole.raised if row >= 150)
        for count in row, row + 1:
            so_far = watcher.findings(rows_of(X[500 : 500 + count]))[alerting]
            assert so_far.raised == [raised for raised in whole.raised if raised < count]


def test_the_range_check_joins_crossings_up_to_64_rows_apart():
    X = np.ones((300, 2))
    X[[10, 74, 139], 0], X[40, 1] = (2.1, -0.1, 5), 0.9
    X[250, 0] = 2  # The edge is inside.
    watcher = Watcher(RangeCheck(), rows_of(np.array([[0.0, 1], [2, 1]])), np.empty(0), 0.01)
    found = watcher.findings(rows_of(X))
    assert found[BUILT_IN].incidents == [(10, 74, 10), (139, 139, 139)]
    apart = found[Alerting(1, "by sensor")]
    assert (apart.raised, apart.sensors) == ([10, 139, 40], [0, 0, 1])


@pytest.mark.parametrize(
    ("description", "length", "describe"),
    [
        ("values", 4, lambda rows: rows),
        ("values", 32, lambda rows: (rows[::2] + rows[1::2]) / 2),
        ("shape", 4, lambda rows: rows - rows.mean(axis=0)),
        (
            "summary",
            5,
            lambda rows: np.array([f(rows, 0) for f in (np.mean, np.std, np.min, np.max)]),
        ),
    ],
)
def test_window_distances_match_a_loop_over_all_pairs(rng, description, length, describe):
    X = rng.normal(size=(130, 2)) * [1, 50]
    Z = (X - X[:80].mean(axis=0)) / X[:80].std(axis=0)
    train, test = (
        [describe(rows[abs(np.arange(end - length, end) + 1)]) for end in range(len(rows))]
        for rows in (Z[:80], Z[80:])
    )
    nearest = [min(np.linalg.norm(window - other) for other in train) for window in test]
    scores = WindowDistance(length, description).fit(X[:80]).decision_function(X[80:])
    assert -scores == pytest.approx(nearest)


def test_hindsight_centres_a_windows_score_on_its_fault():
    live = np.array([0.0, 0, 0, -3, -3, -3, 0, 0])  # Windows of three rows hold a spike at row 3.
    assert in_hindsight(live, 3).tolist() == [0, -1, -2, -3, -2, -1, 0, 0]


@pytest.mark.parametrize("model", [RangeCheck(), PCAChart(), Peer("ledoitwolf"), WindowDistance()])
def test_a_baseline_sees_a_constant_sensor_move(model):
    scores = model.fit(np.ones((100, 1))).decision_function(np.array([[1.0]] * 20 + [[2.0]]))
    assert np.isfinite(scores).all() and scores[-1] < scores[:-1].min()


def test_a_peers_threshold_comes_from_rows_that_it_was_not_fitted_on(rng):
    X = rng.normal(size=(300, 2))
    distances = NearestNeighbors(n_neighbors=5).fit(X[100:]).kneighbors(X[:100])[0][:, -1]
    assert np.ptp(held_out_scores(Peer("knn"), X)[0] + distances) < 1e-12


def test_a_calibration_run_sets_the_threshold(rng):
    X, calibration = rng.normal(size=(200, 3)), 3 * rng.normal(size=(500, 3))
    found = Watcher(PCAChart(), rows_of(X), calibration, 0.01).findings(rows_of(calibration))
    assert [found[Alerting(rows, "run")].alarms.sum() for rows in (1, 15)] == [5, 5]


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
        train, test = data.rows(split.train), data.rows(split.test)
        found = Watcher(model, train, np.empty(0), 0.01).findings(test)[BUILT_IN]
        alarms[night] = found.alarms[split.test == 1500].item()
    assert alarms == {0: True, 600: False}


def test_a_sweep_sets_the_rules_side_by_side_on_one_data_set(run, rng, tmp_path):
    table = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
    table.assign(state=["ok"] * 350 + ["fault"] * 50).to_csv(tmp_path / "log.csv", index=False)
    options = "dataset=file", "dataset.path=log.csv", "dataset.label=state", "dataset.target=ok"
    done = run("-m", "method=range_check,pca", *options, "tracking=null", "workers=1")
    assert "range_check, rule=by sensor" in done.stdout, done.stderr
    assert "no score" not in done.stdout


def test_at_the_equal_rate_one_normal_row_in_a_hundred_passes_the_threshold():
    scores = np.r_[np.arange(200.0), -1, 1.5, 2.5, 50]
    found = Findings(scores, scores, scores < 100, [])
    figures = at_equal_rate([Scored("a", np.arange(204) >= 200, found)])
    assert figures == {"detected_at_equal_rate": 0.5}
