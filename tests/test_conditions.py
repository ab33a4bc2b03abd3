"""Inputs, the calendar and angles explain readings before they are judged."""

import numpy as np
import pytest
from scipy.signal import lfilter

from commonspace import Monitor, load, save
from machines import noise, spells, timed, weekly_cycle


def bearing(rng, load):
    """Its heat follows the square of the load, five rows later and slowly."""
    drive = np.r_[np.full(505, load[0]), load][:-5] ** 2
    heat = 30 + 40 * lfilter([0.05], [1, -0.95], drive)[500:] + 0.4 * noise(rng, len(load))
    return timed({"load": load, "heat": heat})


def stepping_load(rng, n):
    return rng.uniform(0.1, 1, n)[spells(rng, n, 30, 200)] + 0.01 * rng.normal(size=n)


@pytest.mark.parametrize("seed", range(10))
def test_a_hot_bearing_is_caught_and_a_new_load_pattern_is_not(seed):
    rng = np.random.default_rng(seed)
    normal = bearing(rng, stepping_load(rng, 5000))
    monitor = Monitor(inputs="load").fit(normal)
    assert monitor.incidents(bearing(rng, 0.55 + 0.35 * np.sin(np.arange(1500) / 9))).empty
    hot = bearing(rng, stepping_load(rng, 1500))
    hot.iloc[800:1100, 1] += np.ptp(normal["heat"]) / 10
    incidents = monitor.review(hot, positions=True).incidents
    assert incidents["sensor"].tolist() == ["heat"] and 790 < incidents["raised"][0] < 850


def test_conditions_are_saved_and_do_not_depend_on_chunks(rng, tmp_path):
    X = bearing(rng, stepping_load(rng, 3000)).assign(vane=np.cumsum(rng.normal(0, 9, 3000)) % 360)
    monitor = Monitor(inputs="load", angles="vane").fit(X.iloc[:2500])
    save(monitor, tmp_path / "model")
    stream = load(tmp_path / "model").stream()
    scores = [stream.assess(X.iloc[start : start + 50])["score"] for start in range(2500, 3000, 50)]
    np.testing.assert_allclose(np.hstack(scores), monitor.score_samples(X.iloc[2500:]), atol=1e-4)


def test_a_monday_that_looks_like_a_sunday_is_an_incident(rng):
    X = weekly_cycle(rng, 24 * 7 * 12)
    normal, later = X.iloc[: 24 * 7 * 8], X.iloc[24 * 7 * 8 :].copy()
    monitor = Monitor().fit(normal)
    assert monitor.incidents(later).empty
    loads = later["load"].to_numpy().reshape(-1, 24).mean(axis=1)
    busy, quiet = 24 * (7 + loads[7:14].argmax()), 24 * loads[:7].argmin()
    later.iloc[busy : busy + 24] = later.iloc[quiet : quiet + 24].to_numpy()
    [raised] = monitor.review(later, positions=True).incidents["raised"]
    assert busy <= raised < busy + 24
    assert "no dates" in str(monitor.review(later.reset_index(drop=True)))


def test_an_angle_wraps(rng):
    def wind(n, mean):
        return timed({"speed": 8 + noise(rng, n), "vane": (mean + 8 * noise(rng, n, 0.9)) % 360})

    monitor = Monitor(angles="vane").fit(wind(3000, 355))
    assert monitor.incidents(wind(1000, 355)).empty
    assert monitor.incidents(wind(1000, 180))["sensor"].tolist() == ["vane"]
