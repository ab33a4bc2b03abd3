"""`Monitor` on generated rigs, and on the SKAB pump."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

from commonspace import Monitor, load, save

FAULT = slice(800, 900)


def rig(seed, n=4000, memory=0.5):
    """Six sensors of unit deviation, of which the first two follow one source."""
    noise = np.random.default_rng(seed).normal(size=(n + 500, 6))
    noise[:, 1] = 0.95 * noise[:, 0] + np.sqrt(1 - 0.95**2) * noise[:, 1]
    values = lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, axis=0)[500:]
    return pd.DataFrame(values, columns=list("abcdef"))


def fitted(X, **options):
    return Monitor(false_alarm_rate=0.01).fit(X[:2000], **options), X[2000:].reset_index(drop=True)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("sensor", "change", "kind"),
    [
        ("b", lambda x: x + 1, "deviation"),
        ("d", lambda x: 2 * x, "pattern"),
        ("d", lambda x: x[0], "frozen"),
        ("b", lambda x: x[0], "frozen"),
        ("b", lambda x: np.nan, "dead"),
    ],
    ids=["shift", "noise", "frozen", "frozen and related", "dead"],
)
def test_a_fault_is_one_incident_that_names_its_sensor(seed, sensor, change, kind):
    monitor, today = fitted(rig(seed))
    values = today[sensor].to_numpy(copy=True)
    values[FAULT] = change(values[FAULT])
    [incident] = monitor.incidents(today.assign(**{sensor: values})).itertuples()
    assert incident.kind == kind and incident.sensor in {sensor, sensor.replace("b", "a")}
    assert 780 <= incident.start < incident.end <= 950


def test_a_broken_relation_and_a_lasting_shift_are_one_incident_each():
    monitor, today = fitted(rig(0))
    today.loc[200:300, "b"] *= -1
    today.loc[800:, "e"] += 4
    broken, shift = monitor.incidents(today).itertuples()
    assert broken.sensor in "ab" and shift.sensor == "e" and shift.rows > 1150
    assert shift.reading > 3.5 and abs(shift.expected) < 0.5


@pytest.mark.parametrize("memory", [0, 0.9, 0.99])
def test_healthy_days_alarm_at_the_rate_and_rarely_have_an_incident(memory):
    days = [fitted(rig(seed, memory=memory)) for seed in range(10)]
    assert 0.005 < np.mean([monitor.predict(today) < 0 for monitor, today in days]) < 0.02
    assert sum(len(monitor.incidents(today)) > 0 for monitor, today in days) <= 1


def incident_sensors(X, column, change, rows=slice(2800, 2899)):
    X.loc[rows, column] += change
    monitor, today = fitted(X)
    return monitor.incidents(today)["sensor"].tolist()


def test_a_small_shift_is_found_in_a_sensor_that_is_related_to_no_other():
    assert sum(incident_sensors(rig(seed), "d", 1.5) == ["d"] for seed in range(10)) >= 7


def test_a_small_lasting_shift_is_one_incident():
    assert incident_sensors(rig(0), "d", 1, slice(2300, None)) == ["d"]


def test_an_incident_ends_when_its_fault_does():
    monitor, today = fitted(rig(0))
    today.loc[800:899, "d"] += 8
    [incident] = monitor.incidents(today).itertuples()
    assert abs(incident.start - 800) <= 3 and abs(incident.end - 899) <= 3


@pytest.mark.parametrize("stay", [150, 400])
def test_known_states_are_normal_and_hide_no_small_fault(stay):
    X = rig(0) + np.outer(np.arange(4000) // stay % 2, [12, 9, -15, 3, 2, 0])
    assert incident_sensors(X.copy(), "d", 0) == []
    assert incident_sensors(X, "d", 2) == ["d"]


def test_a_sensor_that_wandered_in_training_may_go_on():
    rates = []
    for seed in range(10):
        steps = np.random.default_rng(seed).normal(size=(2, 4000))
        monitor, today = fitted(rig(seed).assign(f=np.cumsum(steps[0]) + 2 * steps[1]))
        rates.append(np.mean(monitor.predict(today) < 0))
    assert max(rates) < 0.05


def test_a_silence_hides_no_earlier_fault_and_counts_once():
    monitor, today = fitted(rig(0))
    today.loc[500:, "d"] += 5
    today.loc[1000:1499, "d"] = 6.0
    today.loc[1500:, "d"] = 6.5
    found = monitor.incidents(today)
    assert found["kind"].tolist() == ["deviation", "frozen"]
    assert found["start"].tolist() == pytest.approx([500, 1000], abs=5)


def test_a_review_is_the_assessment_and_the_incidents():
    monitor, today = fitted(rig(0, 30_000))
    today.loc[21_800:21_900, "e"] += 4
    scores, incidents = monitor.review(today)
    assert scores.equals(monitor.assess(today)) and incidents.equals(monitor.incidents(today))


def test_slowly_logged_sensors_are_not_silent():
    X = rig(0)
    X["c"] = X["c"].where(X.index % 30 == 0)
    X["d"] = X["d"].where(X.index % 30 == 0).ffill()
    monitor, today = fitted(X)
    assert monitor.incidents(today).empty


def test_an_extreme_moment_in_training_does_not_blind_it():
    X = rig(0)
    X.loc[700:702, "d"] = -9999
    X.loc[2800:2900, "d"] += 3
    monitor, today = fitted(X)
    assert monitor.incidents(today)["sensor"].tolist() == ["d"]


def test_a_stream_gives_the_same_scores_in_any_chunks(rng):
    X = rig(0, 2300).assign(f=np.cumsum(rng.normal(size=2300)))
    X = X.mask(rng.random(X.shape) < 0.03)
    X.loc[2100:2200, "c"] = 0.5
    monitor, today = fitted(X)
    stream, cuts = monitor.stream(), [0, 1, 2, 3, 50, 105, 106, 170, 300]
    parts = [stream.assess(today[part]) for part in map(slice, cuts, cuts[1:], strict=False)]
    pd.testing.assert_frame_equal(pd.concat(parts), monitor.assess(today))


def test_history_restarts_at_a_gap_without_more_alarms():
    X = rig(0, memory=0.9)
    monitor = Monitor().fit(X.set_axis(pd.to_datetime(np.arange(4000), unit="s")))
    today = rig(1, 20_000, memory=0.9)[::20].set_axis(pd.to_datetime(np.arange(1000), unit="m"))
    scores = monitor.score_samples(today)
    assert scores[500] == pytest.approx(monitor.score_samples(today[500:501])[0])
    assert np.mean(scores < monitor.offset_) < 0.05


def test_a_loaded_monitor_takes_more_recordings(tmp_path):
    X = rig(0)
    whole = Monitor().fit(X, recording=np.arange(4000) // 2000)
    save(Monitor().fit(X[:2000]), tmp_path / "model")
    grown = load(tmp_path / "model").partial_fit(X[2000:])
    assert np.allclose(grown.score_samples(rig(1)), whole.score_samples(rig(1)))


def test_wrong_recording_labels_are_refused():
    with pytest.raises(ValueError, match="one label for each of the 4,000 rows"):
        (monitor := Monitor()).fit(rig(0), recording=[1, 2])
    with pytest.raises(NotFittedError):
        monitor.stream()


def test_a_closed_valve_is_blamed_on_the_flow_meter(mirror):
    table = pd.read_csv(mirror / "extra/skab/valve1/1.csv", sep=";", index_col=0, parse_dates=True)
    sensors, closed = table.iloc[:, :8], table.index[table["anomaly"] > 0]
    found = Monitor().fit(sensors[:400]).incidents(sensors[400:])
    [incident] = found[found["kind"] != "spike"].itertuples()  # One vibration reading is gross.
    assert incident.sensor == "Volume Flow RateRMS" and incident.reading < incident.expected - 1
    # The flow falls some 50 s after the label starts, and stays a little low after it ends.
    assert abs(incident.start - closed[0]).seconds < 70 and incident.end > closed[-60]


ORDER_MATTERS = dict.fromkeys(
    ["check_methods_sample_order_invariance", "check_methods_subset_invariance"],
    "A score depends on the rows before it.",
)


@parametrize_with_checks(
    [Monitor(false_alarm_rate=0.5)], expected_failed_checks=lambda _: ORDER_MATTERS
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
