"""The families of time series: their readers, their protocols and the table of them all."""

import json
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from commonspace import Monitor
from commonspace.core.errors import InputError
from commonspace.datasets.families import nab, one_series, servers, spacecraft, tsb_ad
from commonspace.datasets.pickles import read_array
from commonspace.datasets.series import ett, train_and_test, turbofan
from commonspace.detection.incidents.metrics import runs_of
from commonspace.studies.monitor.alarms import Findings, Incident
from commonspace.studies.monitor.baselines import RangeCheck
from commonspace.studies.monitor.families import Family, load_families
from commonspace.studies.monitor.figures import Scored, by_alert
from commonspace.studies.monitor.hot_weeks import by_hot_week, with_hot_weeks
from commonspace.studies.monitor.measuring import measure
from commonspace.studies.monitor.overview import overview
from commonspace.studies.monitor.published import published
from commonspace.studies.monitor.task import Monitoring
from conftest import ROOT


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def part(data, name):
    return data.rows(data.parts == name)


def faults(data):
    return runs_of(~part(data, "test").is_target)


def test_a_spacecraft_channel_is_its_first_column_and_a_fault_has_both_ends(tmp_path):
    for folder, rows in ("train", 3), ("test", 8):
        (tmp_path / folder).mkdir()
        np.save(tmp_path / folder / "A-1.npy", np.arange(2.0 * rows).reshape(rows, 2))
    labels = 'chan_id,anomaly_sequences\nB-1,"[[0, 7]]"\nA-1,"[[5, 6], [1, 1]]"\n'
    (tmp_path / "labels.csv").write_text(labels)
    data = spacecraft(files_in(tmp_path))["A-1"]
    assert part(data, "train").X.tolist() == [[0], [2], [4]]
    assert faults(data) == [(1, 1), (5, 6)]
    with pytest.raises(InputError, match=r"no series 'B-1'\. Choose from: A-1"):
        one_series(*files_in(tmp_path), family="spacecraft", series_name="B-1")


@pytest.mark.parametrize(("first", "training_rows"), [(50, 30), (12, 12)])
def test_nab_is_fitted_on_30_per_cent_or_up_to_its_first_window(tmp_path, first, training_rows):
    times = pd.date_range("2024-01-01", periods=100, freq="5min")
    (tmp_path / "real").mkdir()
    pd.DataFrame({"timestamp": times, "value": range(100)}).to_csv(tmp_path / "real/cpu.csv")
    window = [f"{times[row]}.000000" for row in (first, first + 4)]
    (tmp_path / "windows.json").write_text(json.dumps({"real/cpu.csv": [window]}))
    data = nab(files_in(tmp_path))["cpu"]
    assert part(data, "test").times.equals(times[training_rows:])
    assert data.X[~data.is_target, 0].tolist() == list(range(first, first + 5))


def test_each_server_keeps_its_own_width(tmp_path):
    for name, width in ("omi-1", 2), ("omi-11", 3):
        arrays = {"train": np.zeros((4, width)), "test": np.ones((3, width), "f4")}
        for ending, array in (arrays | {"test_label": np.array([0.0, 1, 1])}).items():
            (tmp_path / f"{name}_{ending}.pkl").write_bytes(pickle.dumps(array, protocol=3))
    found = servers(files_in(tmp_path))
    assert {name: data.X.shape for name, data in found.items()} == {
        "omi-1": (7, 2),
        "omi-11": (7, 3),
    }
    assert faults(found["omi-1"]) == [(1, 2)] and not part(found["omi-1"], "train").X.any()


class Printing:
    def __reduce__(self):
        return print, ("The pickle ran.",)


@pytest.mark.parametrize(
    "content", [Printing(), np.array([Printing()]), [1.0, 2.0], np.array([1.0, None])]
)
def test_a_pickle_of_anything_but_numbers_is_refused_and_not_run(tmp_path, capsys, content):
    (path := tmp_path / "rows.pkl").write_bytes(pickle.dumps(content, protocol=3))
    with pytest.raises(InputError, match="not a pickled array of numbers"):
        read_array(path)
    assert not capsys.readouterr().out


def test_a_tsb_ad_file_is_fitted_on_its_own_first_rows():
    source = train_and_test(np.zeros((2, 1)), np.arange(1.0, 6)[:, None], np.arange(5) == 4)
    data = tsb_ad(source, 3)
    assert part(data, "train").X.ravel().tolist() == [1, 2, 3]
    assert part(data, "test").X.ravel().tolist() == [1, 2, 3, 4, 5] and faults(data) == [(4, 4)]


def test_the_transformers_rows_keep_their_times(tmp_path):
    path = tmp_path / "ett.csv"
    path.write_text("date,HUFL,OT\n2016-07-01 00:00:00,1,2\n2016-07-01 01:00:00,3,4\n")
    test = part(ett(path, training_rows=1), "test")
    assert (test.X.tolist(), test.times.hour.tolist()) == ([[3, 4]], [1])


def test_each_training_engine_is_a_recording(tmp_path, monkeypatch):
    rows = [
        [engine, cycle, 0, 0, 0, 10 * engine + cycle]
        for engine in (1, 2, 3)
        for cycle in range(1, 6)
    ]
    np.savetxt(tmp_path / "engines.txt", rows)
    data = turbofan(tmp_path / "engines.txt", training_engines=2, training_cycles=2, worn_cycles=1)
    assert data.X.ravel().tolist() == [11, 12, 21, 22, 31, 32, 33, 34, 35]
    assert data.X[data.y == "1", 0].tolist() == [34, 35]

    def refuse(self, X, recording):
        raise InputError(" ".join(recording))

    monkeypatch.setattr(Monitor, "fit", refuse)
    family = Family("turbofan", {"all": replace(data, target=("0",))}, Monitoring(), [])
    with pytest.raises(InputError, match=r"^train/1 train/1 train/2 train/2$"):
        measure(Monitor(), [family])


def test_a_hot_week_changes_only_the_oil_of_its_own_copy():
    year = train_and_test(np.zeros((10, 7)), np.zeros((400, 7)), np.zeros(400, bool))
    data = with_hot_weeks(year, seed=0)
    assert not year.X.any() and not part(data, "test").X.any() and not data.X[:, :6].any()
    assert np.array_equal(data.X[:, 6], 40 * ~data.is_target)
    weeks = [runs_of(~part(data, f"hot/{number}").is_target) for number in range(20)]
    assert [last - first + 1 for [(first, last)] in weeks] == [168] * 20
    assert np.array_equal(data.X, with_hot_weeks(year, seed=0).X)
    assert not np.array_equal(data.X, with_hot_weeks(year, seed=1).X)


@pytest.mark.parametrize(
    ("raised", "sensors", "caught"),
    [
        *[(99, [6], 0), (100, [6], 1), (331, [6], 1), (332, [6], 0), (200, [0], 0)],
        *[(200, None, 1), (150, None, 0), (332, None, 0)],
    ],
)
def test_a_hot_week_needs_an_alert_on_the_oil_or_else_a_new_one(raised, sensors, caught):
    def year(is_hot, row):
        scores = np.zeros(400)
        return Scored(
            "", is_hot, Findings(scores, scores, scores < 0, [Incident(0, 399, row)], sensors)
        )

    is_hot = np.isin(np.arange(400), range(100, 268))
    figures = by_hot_week([year(np.zeros(400, bool), 150), year(is_hot, raised)])
    assert (figures["hot_weeks_caught"], figures["healthy_incidents"]) == (caught, 1)


@pytest.mark.parametrize("estimator", [RangeCheck(), Monitor()])
def test_figures_are_pooled_and_also_given_for_each_half(rng, estimator):
    is_faulty, series = np.isin(np.arange(300), range(200, 240)), {}
    for name, shift in ("plain", 50), ("hidden", 0):
        train = rng.normal(size=(600, 2))
        series[name] = train_and_test(train, train[:300] + shift * is_faulty[:, None], is_faulty)
    family = Family("made", series, Monitoring(), [by_alert], frozenset(["hidden"]))
    f1 = measure(estimator, [family]).query("figure == 'alert_f1' and rule == 'built-in'")
    assert dict(zip(f1["subset"], f1["value"], strict=True)) == pytest.approx(
        {"all": 2 / 3, "tuning": 1, "held back": 0}
    )


@pytest.fixture(scope="module")
def families(mirror, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    shutil.copytree(ROOT / "data/published", folder / "published")
    return load_families(folder)


def test_the_families_hold_what_their_sources_state(families):
    for name, count, fault_count in ("spacecraft", 40, 52), ("nab", 19, 47), ("servers", 10, 129):
        family = families[name]
        assert len(family.series) == count
        assert sum(len(faults(data)) for data in family.series.values()) == fault_count
        assert set(family.series) - family.held_back == set(sorted(family.series)[::2])
    assert {data.X.shape[1] for data in families["servers"].series.values()} == {19, 38}
    assert families["ett"].series["ett"].names[6] == "OT"


def test_each_tsb_ad_file_has_its_first_fault_where_its_name_says(families):
    files = pd.read_csv(ROOT / "data/published/tsb_ad_auc_pr.csv", index_col="series")
    for name, file in files["tsb_ad_file"].items():
        data = families["tsb_ad"].series[name]
        assert file.endswith(f"_tr_{len(part(data, 'train').X)}_1st_{faults(data)[0][0]}")
        source = families["servers" if "SMD" in file else "spacecraft"]
        assert (name in families["tsb_ad"].held_back) == (name in source.held_back)


def test_the_published_figures_add_up_to_the_records(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert published("spacecraft").loc["AER", "overlap_f1"].round(2) == 0.76
    assert published("tsb_ad").loc["DualRefKNN", "average_precision"].round(2) == 0.77


def test_the_table_picks_the_best_peer_for_each_line_and_shows_a_loss(families, monkeypatch):
    monkeypatch.chdir(ROOT)
    checked = measure(RangeCheck(), families.values()).query("rule == 'built-in'")

    def method(name, variant, alert_f1, false_alerts, average_precision):
        made_up = {"alert_f1": alert_f1, "false_alerts": false_alerts, "alert_delay": 3}
        made_up |= {"repeated_alerts": 2, "average_precision": average_precision}
        values = checked["figure"].map(made_up).fillna(checked["value"])
        values = values.mask(checked["subset"] == "held back", 0)
        return checked.assign(method=name, variant=variant, value=values)

    methods = [
        method("monitor", "", 0.5, 1, 0.9),
        method("range_check", "", 0.1, 9, 0.1),
        method("peers", "knn", 0.6, 8, 0.2),
        method("peers", "lof", 0.6, 4, 0.1),
    ]
    rows = overview(pd.concat(methods), "").rows
    alerts, precision = (row[2:7] for row in rows if row[0].text == "NAB")
    assert [cell.text for cell in alerts] == [
        *("0.50 (1; 3; 2)", "0.00 (0; 0; 0)", "0.10 (9; 3; 2)", "0.60 (4; 3; 2)"),
        "LOF, built-in rule",
    ]
    assert [cell.bold for cell in alerts] == [False, False, False, True, False]
    assert precision[0].bold and precision[4].text == "kNN, built-in rule"
    assert all(row[2].text != "–" for row in rows)
