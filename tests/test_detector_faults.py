"""Faults that anyone would see, and the false-alarm rate on data of every kind."""

import numpy as np
import pandas as pd
import pytest

from commonspace import Detector, load, save
from conftest import correlated_views


def alarm_rate(detector, X):
    return np.mean(detector.predict(X) == -1)


@pytest.mark.parametrize(("width", "shifted"), [(1, 1), (2, 2), (5, 5), (20, 20), (6, 1), (20, 1)])
def test_the_gap_between_two_states_is_caught(rng, width, shifted):
    step = 12.0 * (np.arange(width) < shifted)
    train = rng.normal(size=(1000, width)) + step * rng.integers(2, size=(1000, 1))
    detector, between = Detector().fit(train), rng.normal(size=(300, width)) + step / 2
    assert alarm_rate(detector, between) >= 0.9
    if shifted == 1:
        assert (detector.assess(between)["sensor"] == 0).mean() > 0.9
        assert np.median(np.abs(detector.expected(between)[:, 0] - 6)) > 3


def test_the_centre_of_a_ring_is_caught(rng):
    angles = rng.uniform(0, 2 * np.pi, 1000)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) + 0.05 * rng.normal(size=(1000, 2))
    assert alarm_rate(Detector().fit(ring), 0.1 * rng.normal(size=(300, 2))) >= 0.9


@pytest.mark.parametrize("empty", [0.0, 0.05])
def test_two_columns_that_always_agreed_are_caught_apart(rng, empty):
    X = rng.normal(size=(1300, 50))
    X[:, 1] = X[:, 0] + 0.02 * X[:, 1]
    X[rng.random(X.shape) < empty] = np.nan
    X[1000:, :2] = 1, -1
    verdicts = Detector().fit(X[:1000]).assess(X[1000:])
    assert verdicts["alarm"].mean() >= 0.9 and (verdicts["sensor"] < 2).mean() >= 0.9


@pytest.mark.parametrize("width", [2, 10])
@pytest.mark.parametrize("n_odd", [20, 50, 100])
@pytest.mark.parametrize("oddity", ["ramp", "second state"])
def test_an_oddity_in_one_column_does_not_hide_a_fault_in_another(rng, width, n_odd, oddity):
    X = rng.normal(size=(1300, width))
    X[:n_odd, 0] += np.linspace(-100, 0, n_odd) if oddity == "ramp" else 100
    X[1000:, 1] += 10
    assert alarm_rate(Detector().fit(X[:1000]), X[1000:]) >= 0.9


@pytest.mark.parametrize(("n", "codes"), [(100, [7]), (1000, [7]), (1000, range(7, 1000, 70))])
@pytest.mark.parametrize("rate", [0.05, 0.01])
def test_error_codes_in_training_are_reported_and_do_not_blind_their_column(rng, n, codes, rate):
    X = rng.normal(size=(n + 300, 10))
    X[codes, 3] = -9999
    X[n:, 3] += 20
    detector = Detector(false_alarm_rate=max(rate, 3 / n)).fit(X[:n])
    assert alarm_rate(detector, X[n:]) >= 0.9
    assert set(codes) <= set(detector.faulty_rows_) and len(detector.faulty_rows_) < len(codes) + 3


def test_faulty_training_rows_do_not_vouch_for_their_like(rng):
    X = correlated_views(rng, 2300, [8])
    X[:40] += 8 * X.std(axis=0)
    detector = Detector(false_alarm_rate=0.01).fit(X[:2000])
    assert alarm_rate(detector, X[2000:] + 8 * X[40:].std(axis=0)) >= 0.9
    assert set(range(40)) <= set(detector.faulty_rows_)


def sorted_by_column(rng, n):
    X = correlated_views(rng, n, [6])
    return X, lambda train: train[np.argsort(train[:, 0])]


def sorted_by_group(rng, n):
    X = rng.normal(size=(n, 6)) + 80 * rng.permutation(9)[rng.integers(9, size=(n, 1))]
    return X, lambda train: train[
        np.argsort((train.mean(axis=1) / 80).round() * 4 % 9, kind="stable")
    ]


def with_gaps(rng, X, share):
    X[:, 1:][rng.random((len(X), X.shape[1] - 1)) < share] = np.nan
    return X


KINDS = {
    "one column": (None, lambda rng, n: rng.normal(size=(n, 1))),
    "correlated": ([5, 4, 6], lambda rng, n: correlated_views(rng, n, [15])),
    "wide": ([100, 100], lambda rng, n: correlated_views(rng, n, [200])),
    "wide noise": (None, lambda rng, n: rng.normal(size=(n, 200))),
    "unrelated views": ([1] * 30, lambda rng, n: rng.normal(size=(n, 30))),
    "unrelated wide views": ([20, 20], lambda rng, n: rng.normal(size=(n, 40))),
    "100 views": ([1] * 100, lambda rng, n: correlated_views(rng, n, [100])),
    "heavy tails": ([5, 5], lambda rng, n: rng.standard_t(2, size=(n, 10))),
    "binary": (None, lambda rng, n: 1.0 * (rng.random((n, 20)) < 0.3)),
    "counts": ([4, 4], lambda rng, n: 1.0 * rng.poisson(2, size=(n, 8))),
    "empty cells": ([1] * 30, lambda rng, n: with_gaps(rng, correlated_views(rng, n, [30]), 0.05)),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "seeds"), [(60, 24), (300, 6), (2500, 1)])
def test_the_false_alarm_rate_is_the_one_asked_for(kind, n, seeds):
    (views, make), rates = KINDS[kind], []
    for seed in range(seeds):
        X = make(np.random.default_rng(seed), n + 3000 // seeds)
        rates.append(alarm_rate(Detector(views).fit(X[:n]), X[n:]))
    assert 0.03 <= np.mean(rates) <= 0.07


@pytest.mark.parametrize("make", [sorted_by_column, sorted_by_group])
def test_sorted_rows_give_the_rate_of_shuffled_ones(rng, make):
    X, sort = make(rng, 5000)
    ordered, shuffled = (alarm_rate(Detector().fit(f(X[:2000])), X[2000:]) for f in (sort, np.copy))
    assert ordered == pytest.approx(shuffled, abs=0.005) and 0.03 < ordered < 0.07


@pytest.mark.parametrize(
    "make", [lambda x: (2 * x).round() / 2, lambda x: 1.0 * (x > 0.5), np.zeros_like]
)
def test_a_coarse_sensor_fits_alone(rng, make):
    readings = make(rng.normal(size=(2500, 1)))
    detector = Detector().fit(readings[:500])
    assert alarm_rate(detector, readings[500:]) <= 0.07
    assert detector.predict([[6.0]]) == -1


@pytest.mark.parametrize("views", [None, [7, 7, 6]])
def test_a_corrupted_column_is_named_with_the_value_that_it_should_have_had(rng, views):
    train, clean = np.split(correlated_views(rng, 2000, [20]), [1500])
    cells = np.arange(500), rng.integers(20, size=500)
    faulty = clean.copy()
    faulty[cells] += 3 * train.std(axis=0)[cells[1]] * rng.choice([-1, 1], 500)
    faulty[cells] += 3 * np.sign(faulty[cells] - clean[cells])
    detector = Detector(views).fit(train)
    verdicts = detector.assess(faulty)
    assert verdicts["alarm"].mean() > 0.95
    assert (verdicts["sensor"] == cells[1])[verdicts["alarm"]].mean() >= 0.95
    assert (detector.explain(faulty, by="column").idxmax(axis=1) == cells[1]).mean() >= 0.95
    # Each column has noise of deviation 1, which nothing can predict.
    assert np.std(detector.expected(faulty)[cells] - clean[cells]) < 1.4


@pytest.mark.parametrize("share", [0.02, 0.2, 0.7])
def test_rows_with_empty_cells_keep_the_rate_and_get_expected_values(rng, share):
    train, whole = np.split(correlated_views(rng, 3500, [12]), [1500])
    detector, X = Detector().fit(train), with_gaps(rng, whole.copy(), share)
    assert 0.03 < alarm_rate(detector, X) < 0.07
    errors = (detector.expected(X) - whole)[np.isnan(X)]
    assert np.std(errors) < 0.7 * whole.std(axis=0).mean()
    assert np.array_equal(detector.explain(X, by="column").isna(), np.isnan(X))


@pytest.fixture
def plant(rng):
    """Idle is quiet. The two running modes differ in how pressure follows flow."""
    mode = rng.choice(["idle", "filling", "draining"], 3000)
    flow, noise = rng.normal(size=3000), rng.normal(size=(3000, 2))
    pressure = np.where(mode == "filling", flow, -flow) + 0.1 * noise[:, 0]
    table = pd.DataFrame({"flow": flow + 5, "pressure": pressure + 5, "heat": noise[:, 1] + 5})
    table[mode == "idle"] = 0.01 * rng.normal(size=(np.sum(mode == "idle"), 3))
    return table.assign(mode=mode, note="in no view")


def test_readings_are_judged_within_their_mode(plant, tmp_path):
    views = {"water": ["flow", "pressure"], "other": ["heat", "mode"]}
    save(Detector(views).fit(plant[:1500]), tmp_path / "model")
    detector, test = load(tmp_path / "model"), plant[1500:]
    assert 0.03 < alarm_rate(detector, test) < 0.07
    assert alarm_rate(detector, test.assign(mode=None)) < 0.1
    filling = test[(test["mode"] == "filling") & ((test["flow"] - 5).abs() > 0.5)]
    assert alarm_rate(detector, filling.assign(mode="draining")) >= 0.9
    idle = test[test["mode"] == "idle"].assign(heat=0.1)
    assert alarm_rate(detector, idle) >= 0.9
    expected = detector.expected(idle)
    assert expected["heat"].abs().max() < 0.03 and expected[["mode", "note"]].equals(
        idle[["mode", "note"]]
    )

    unseen = detector.assess(test.assign(mode="cleaning"))
    assert (
        unseen["alarm"].all()
        and set(unseen["sensor"]) == {"mode"}
        and set(unseen["blame"]) == {"other"}
    )
    assert (
        alarm_rate(
            detector.partial_fit(filling.assign(mode="cleaning")), filling.assign(mode="cleaning")
        )
        < 0.1
    )


def test_text_with_many_values_is_no_category(plant):
    with pytest.raises(ValueError, match="'note' is text with 3,000 values"):
        Detector().fit(plant.assign(note=[f"row {i}" for i in range(3000)]))


def test_partial_fit_gives_the_model_of_one_fit_also_after_loading(rng, tmp_path):
    X = correlated_views(rng, 1000, [6])
    save(Detector([3, 3]).partial_fit(X[:300]), tmp_path / "model")
    detector = load(tmp_path / "model").partial_fit(X[300:301]).partial_fit(X[301:800])
    expected = Detector([3, 3]).fit(X[:800]).score_samples(X[800:])
    assert detector.score_samples(X[800:]) == pytest.approx(expected)
    with pytest.raises(ValueError, match="infinity"):
        detector.partial_fit(X * np.inf)
    assert detector.score_samples(X[800:]) == pytest.approx(expected)


def test_partial_fit_learns_a_new_state_in_bounded_memory(rng, tmp_path):
    detector, sizes = Detector().fit(rng.normal(size=(13_000, 2))), []
    for _ in range(2):
        save(detector, tmp_path / "model")
        sizes.append((tmp_path / "model").stat().st_size)
        detector.partial_fit(rng.normal(size=(30_000, 2)) + 20)
    assert sizes[1] < 1.01 * sizes[0]
    new = rng.normal(size=(4000, 2)) + 20 * (rng.random((4000, 1)) < 60 / 73)
    assert 0.03 < alarm_rate(detector, new) < 0.07


def test_few_rows_of_many_heavy_tailed_columns_are_not_held_to_their_ranges():
    rates = []
    for seed in range(5):
        X = np.random.default_rng(seed).lognormal(0, 0.7, size=(225, 300))
        rates.append(np.mean(Detector().fit(X[:25]).predict(X[25:]) < 0))
    assert np.mean(rates) < 0.1
