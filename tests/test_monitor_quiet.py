"""Healthy machines stay quiet, and the answers do not depend on how the rows arrive."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import machines
from commonspace import Detector, Monitor
from machines import HEALTHY, noise, pump

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SEEDS = range(10)
A_FEW = 5
TOTALS = ["energy", "hours"]  # They leave their range as a matter of course.
each_machine = pytest.mark.parametrize("machine", HEALTHY, ids=lambda machine: machine.__name__)
each_model = pytest.mark.parametrize("model", [Monitor, Detector])


def split(machine, seed, n_training, n_later):
    X = machine(np.random.default_rng(seed), n_training + n_later)
    return X[:n_training], X[n_training:]


def unexcused(training, later):
    """The incidents, without those that hold a gross reading, which must be reported."""
    found = Monitor().fit(training).review(later, positions=True).incidents
    low, high = training.min(), training.max()
    is_gross = (later > 2 * high - low) | (later < 2 * low - high)
    is_gross.loc[:, later.columns.isin(TOTALS)] = False
    return [
        (one.sensor, one.kind, one.start, one.end)
        for one in found.itertuples()
        if not is_gross[one.sensor].iloc[one.start : one.end + 1].any()
    ]


@each_machine
def test_a_healthy_machine_is_quiet_in_nine_seeds_of_ten(machine):
    n = HEALTHY[machine]
    found = {seed: unexcused(*split(machine, seed, n, n // 3)) for seed in SEEDS}
    noisy = {seed: incidents for seed, incidents in found.items() if incidents}
    assert len(noisy) <= 1, noisy


@each_machine
def test_a_file_twenty_times_as_long_has_a_few_incidents_at_most(machine):
    n = HEALTHY[machine]
    counts = [len(unexcused(*split(machine, seed, n, 20 * n))) for seed in range(4)]
    assert max(counts) <= A_FEW, counts


@pytest.mark.parametrize("n_later", [700, 40_000])
def test_a_random_walk_is_one_incident_at_most(n_later):
    """Only one that was back in its range for over 5,000 rows is told of again."""
    for seed in SEEDS:
        training, later = split(machines.random_walk, seed, 2000, n_later)
        found = Monitor().fit(training).review(later, positions=True).incidents
        walk = found[found["sensor"] == "level"]
        assert len(walk) <= 2 and (walk["start"] - walk["end"].shift() > 5000)[1:].all(), walk


def test_a_view_of_sparse_counts_is_exempt_from_the_rule_for_gross_readings():
    def counts(rng, n):
        return machines.timed(rng.poisson(0.002, (n, 150)) * 1.0)

    for model in Monitor, Detector:
        training, later = split(counts, 0, 600, 200)
        assert (later > 2 * training.max()).any(axis=None)
        assert model().fit(training).review(later).healthy, model


@each_model
@pytest.mark.parametrize("rate", [0.01, 0.05])
@pytest.mark.parametrize("machine", [pump, machines.heavy_tails, machines.bursts_of_rows])
def test_rows_of_a_stationary_series_alarm_at_the_rate(model, rate, machine):
    rates = []
    for seed in range(4):
        training, later = split(machine, seed, 3000, 3000)
        rates.append(model(false_alarm_rate=rate).fit(training).assess(later)["alarm"].mean())
    assert 0.5 * rate < np.mean(rates) < 1.5 * rate


@cache
def eventful(model, seed):
    """A fitted model, and rows with gaps, empty cells, a category, a total and several faults."""
    rng = np.random.default_rng(seed)
    X = machines.meter(rng, 2100).assign(wave=np.sin(np.arange(2100) / 3) + noise(rng, 2100) / 9)
    X = X.mask(rng.random(X.shape) < 0.03)
    X["shift"] = pd.Categorical(np.where(np.arange(2100) // 70 % 2, "day", "night"))
    X = machines.at_seconds(X, np.cumsum(np.where(rng.random(2100) < 0.004, 7200, 60)))
    if model is Detector:
        X = X.drop(columns="energy")
    training, later = X[:1500], X[1500:].copy()
    faults = [("flow", 30), ("heat", 2), ("pressure", np.nan), ("wave", 0), ("energy", 40)]
    for sensor, change in faults:
        first = rng.integers(550)
        rows = later.index[first : first + rng.integers(1, 150)]
        if sensor in later:
            later.loc[rows, sensor] = later.loc[rows, sensor] + change if change else 0.25
    return model().fit(training), later


@each_model
@pytest.mark.parametrize(("seed", "n_cuts"), [(0, 599), *((seed, 25) for seed in range(1, 7))])
def test_a_stream_agrees_with_the_review_in_any_chunks(model, seed, n_cuts):
    fitted, later = eventful(model, seed)
    cuts = np.sort(np.random.default_rng(seed).choice(np.arange(1, 600), n_cuts, replace=False))
    stream, cuts = fitted.stream(), [0, *cuts, 600]
    rows = pd.concat(
        [stream.assess(later[part]) for part in map(slice, cuts, cuts[1:], strict=False)]
    )
    review = fitted.review(later)
    assert not review.healthy
    pd.testing.assert_frame_equal(review.rows, fitted.assess(later))
    pd.testing.assert_frame_equal(rows, review.rows, check_freq=False)
    pd.testing.assert_frame_equal(stream.incidents(), review.incidents)


@each_model
@pytest.mark.parametrize("seed", range(1, 4))
def test_later_rows_change_no_earlier_score_or_alert(model, seed):
    fitted, later = eventful(model, seed)
    whole = fitted.review(later, positions=True)
    for n_rows in 1, 17, 130, 333, 470:
        part = fitted.review(later[:n_rows], positions=True)
        pd.testing.assert_frame_equal(part.rows, whole.rows[:n_rows])
        told = [row for row in whole.incidents["raised"] if row < n_rows]
        assert sorted(part.incidents["raised"]) == sorted(told)


@each_model
def test_an_incident_is_raised_at_the_row_that_first_shows_it(model):
    fitted, later = eventful(model, 1)
    for row in fitted.review(later, positions=True).incidents["raised"]:
        if row:
            assert len(fitted.incidents(later[: row + 1])) > len(fitted.incidents(later[:row]))


@pytest.mark.parametrize("n_rows", [120, 250])
def test_a_short_training_of_many_sensors_keeps_the_alarm_rate(n_rows):
    shares = []
    for seed in range(4):
        X = np.random.default_rng(seed).normal(size=(n_rows + 300, 80))
        shares.append(np.mean(Monitor().fit(X[:n_rows]).predict(X[n_rows:]) < 0))
    assert 0.01 < np.mean(shares) < 0.15
