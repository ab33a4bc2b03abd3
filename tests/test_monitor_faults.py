"""Faults that must be found, each as an incident of its own that describes it."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import machines
from commonspace import Detector, Monitor
from commonspace.detection import row_labels
from machines import REAL, noise, pump, real_series, timed

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SEEDS = range(10)
each_model = pytest.mark.parametrize("model", [Monitor, Detector])


@cache
def fitted_on_real(mirror, name, model=Monitor):
    return model().fit(real_series(mirror, name)[0])


@cache
def fitted_on(machine, seed, n_training=3000):
    """A monitor, its training rows, and the 1,000 healthy rows that follow."""
    X = machine(np.random.default_rng(seed), n_training + 1000)
    return Monitor().fit(X[:n_training]), X[:n_training], X[n_training:]


def changed(X, sensor, first, stop, *, to=None, by=None):
    values = X[sensor].to_numpy(copy=True)
    values[first:stop] = values[first:stop] + by if to is None else to
    return X.assign(**{sensor: values})


def incidents(model, X):
    return list(model.review(X, positions=True).incidents.itertuples())


def naming(found, sensor, first, stop):
    """The incidents that overlap the rows and name the sensor."""
    return [
        one
        for one in found
        if one.start < stop and one.end >= first and sensor in (one.sensor, *one.others)
    ]


def outline(found):
    return [(one.sensor, one.kind, one.start, one.end, one.others) for one in found]


def in_every_seed(machine, fault, holds, n_training=3000, least=10):
    """Check that the incidents of the faulty rows have a property, in at least so many seeds."""
    failures = {}
    for seed in SEEDS:
        monitor, _, later = fitted_on(machine, seed, n_training)
        if not holds(found := incidents(monitor, fault(later))):
            failures[seed] = outline(found)
    assert len(SEEDS) - len(failures) >= least, failures


# Nothing gross is missed.

FORMS = ["one row", "weeks", "ramp", "first row", "after a gap", "last rows", "ten rows"]


def with_gross_fault(rng, training, later, form):
    """Rows with a fault in a random sensor, that sensor, and the span of its gross readings."""
    n_rows = {"ten rows": 10, "weeks": 900}.get(form, 400)
    X = later.iloc[(start := rng.integers(len(later) - n_rows)) : start + n_rows]
    sensor = rng.choice(training.columns)
    low, high = training[sensor].min(), training[sensor].max()
    beyond = rng.choice([1.05, 3, 1000]) * ((high - low) or 1)
    value = rng.choice([low - beyond, high + beyond])
    first = {"first row": 0, "last rows": n_rows - rng.integers(1, 4)}.get(
        form, rng.integers(1, n_rows // 3)
    )
    stop = first + {"weeks": 600, "ramp": 250, "last rows": 3}.get(form, 1)
    if form == "after a gap":
        X = X.set_axis(X.index + pd.to_timedelta(30 * (np.arange(n_rows) >= first), unit="D"))
    if form == "ramp":
        ramp = np.linspace(X[sensor].iloc[first], value, stop - first)
        return changed(X, sensor, first, stop, to=ramp), sensor, stop - 1, stop
    return changed(X, sensor, first, stop, to=value), sensor, first, min(stop, n_rows)


@each_model
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", REAL)
def test_a_gross_reading_alarms_and_is_an_incident_that_names_its_sensor(mirror, name, form, model):
    fitted, missed = fitted_on_real(mirror, name, model), []
    for seed in range(6):
        rng = np.random.default_rng([seed, FORMS.index(form)])
        X, sensor, first, stop = with_gross_fault(rng, *real_series(mirror, name), form)
        rows, found = fitted.review(X, positions=True)
        found = list(found.itertuples())
        if not (naming(found, sensor, first, stop) and rows["alarm"][first:stop].all()):
            missed.append((seed, sensor, first, stop, outline(found)))
    assert not missed


def settled_sensors(training):
    """Those of which no half of the training stayed for long outside the other half's range."""
    halves = training[: len(training) // 2], training[len(training) // 2 :]
    margin = 0.1 * (training.max() - training.min())
    far_rows = sum(
        ((half > other.max() + margin) | (half < other.min() - margin)).sum()
        for half, other in (halves, halves[::-1])
    )
    return training.columns[(training.nunique() > 20) & (far_rows < 100)]


@pytest.mark.parametrize("name", ["transformer", "skab_pump", "server", "water_network"])
def test_a_long_stay_outside_the_range_by_less_than_its_width_is_an_incident(mirror, name):
    (training, later), missed = real_series(mirror, name), []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        X = later.iloc[(start := rng.integers(len(later) - 900)) : start + 900]
        sensor = rng.choice(settled_sensors(training))
        low, high = training[sensor].min(), training[sensor].max()
        course = X[sensor].to_numpy()[200:800]
        stay = high + 0.4 * (high - low) + (course - course.min()) / 2
        found = incidents(fitted_on_real(mirror, name), changed(X, sensor, 200, 800, to=stay))
        if not naming(found, sensor, 200, 800):
            missed.append((seed, sensor, outline(found)))
    assert not missed


def test_a_week_of_oil_100_degrees_too_hot_is_an_incident_on_the_oil(mirror):
    monitor, (training, later) = (
        fitted_on_real(mirror, "transformer"),
        real_series(mirror, "transformer"),
    )
    for first in np.random.default_rng(0).integers(len(later) - 168, size=8):
        found = incidents(monitor, changed(later, "OT", first, first + 168, by=100))
        [one] = [one for one in naming(found, "OT", first, first + 168) if one.sensor == "OT"]
        assert first <= one.raised <= first + 24 and one.reading > 95
        assert training["OT"].min() <= one.expected <= training["OT"].max()


def test_a_pump_500_degrees_too_hot_is_an_incident_on_its_temperature(mirror):
    monitor, later = fitted_on_real(mirror, "skab_pump"), real_series(mirror, "skab_pump")[1]
    for first in 0, *np.random.default_rng(0).integers(len(later), size=5):
        found = incidents(monitor, changed(later, "Temperature", first, None, by=500))
        [one] = [one for one in found if one.sensor == "Temperature" and one.reading > 500]
        assert one.raised == first and one.ongoing and 85 < one.expected < 95


def test_the_machines_failure_in_february_raises_an_incident(mirror):
    name = "machine_temperature"
    found = fitted_on_real(mirror, name).incidents(real_series(mirror, name)[1])
    assert found["raised"].between("2014-02-07 14:55", "2014-02-09 14:05").any(), found


def test_a_detector_alarms_on_oil_1000_degrees_too_hot(mirror):
    later = real_series(mirror, "transformer")[1][:2000]
    detector, X = (
        fitted_on_real(mirror, "transformer", Detector),
        changed(later, "OT", 900, 1068, by=1000),
    )
    assert (detector.predict(X)[900:1068] < 0).all()
    [one] = [one for one in incidents(detector, X) if one.reading > 900]
    assert (one.sensor, one.start, one.end) == ("OT", 900, 1067)


@each_model
@pytest.mark.parametrize("fill", [-9999, -999.9, 65535, 1e30, -5000])
@pytest.mark.parametrize("n_filled", [1, 30, 300])
def test_a_fill_value_in_training_widens_no_range(model, fill, n_filled):
    _, training, later = fitted_on(pump, 0)
    fitted = model().fit(changed(training, "heat", 700, 700 + n_filled, to=fill))
    for value in 45, 75, fill:
        [one] = incidents(fitted, changed(later[:200], "heat", 100, 101, to=value))
        assert (one.sensor, one.start, one.reading) == ("heat", 100, value)
        assert 58 < one.expected < 62


@pytest.mark.parametrize("machine", [machines.meter, machines.irregular_times])
@pytest.mark.parametrize(
    "change", [30, -30, 3 * np.arange(1, 501)], ids=["leap", "fall", "tenfold rate"]
)
def test_a_running_total_is_judged_by_its_increments(machine, change):
    in_every_seed(
        machine,
        lambda X: changed(X, "energy", 500, None, by=change),
        lambda found: [one.sensor for one in naming(found, "energy", 500, 505)] == ["energy"],
    )


def test_a_running_total_that_stops_is_an_incident():
    in_every_seed(
        machines.meter,
        lambda X: changed(X, "energy", 500, None, to=X["energy"].iloc[500]),
        lambda found: [(one.sensor, one.ongoing) for one in found] == [("energy", True)],
    )


def test_a_running_total_that_drops_out_is_one_short_incident_that_reads_zero():
    def is_short(found):
        return [(one.sensor, one.start, one.reading, one.rows <= 5) for one in found] == [
            ("energy", 200, 0, True)
        ]

    in_every_seed(
        machines.meter, lambda X: changed(X[:500], "energy", 200, 203, to=0), is_short, 1000, 9
    )


def test_a_fault_in_the_last_rows_starts_there_and_is_still_going_on():
    def is_placed(found):
        return [(one.sensor, one.start, one.ongoing) for one in found] == [("flow", 492, True)]

    in_every_seed(pump, lambda X: changed(X[:500], "flow", 492, None, by=5), is_placed, 1000, 9)


# Each fault is its own incident.


@pytest.mark.parametrize("delay", [30, 100, 400])
@pytest.mark.parametrize("second", [4, 50], ids=["moderate", "gross"])
@pytest.mark.parametrize("first", [5, 100, np.nan], ids=["moderate", "gross", "dead"])
def test_a_second_fault_shows_while_the_first_goes_on(first, second, delay):
    def fault(X):
        X = changed(X, "flow", 200, None, by=first)
        return changed(X, "heat", 200 + delay, 300 + delay, by=second)

    def are_apart(found):
        starts = {one.sensor: one.start - 200 for one in found}
        return list(starts) == ["flow", "heat"] and abs(starts["heat"] - delay) <= 10

    in_every_seed(pump, fault, are_apart, least=9)


@pytest.mark.parametrize("name", ["transformer", "skab_pump", "server", "water_network"])
@pytest.mark.parametrize("is_dead", [False, True], ids=["gross", "dead"])
def test_a_second_gross_fault_in_a_real_series_is_an_incident_of_its_own(mirror, name, is_dead):
    (training, later), failures = real_series(mirror, name), []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        X = later.iloc[(start := rng.integers(len(later) - 600)) : start + 600]
        a, b = rng.choice(training.columns[training.nunique() > 20], 2, replace=False)
        far = 5 * (training.max() - training.min())
        X = changed(X, a, 100, None, by=np.nan if is_dead else far[a])
        found = incidents(fitted_on_real(mirror, name), changed(X, b, 400, 450, by=far[b]))
        leading = {one.sensor for one in found if one.start <= 410 and one.end >= 440}
        if not {a, b} <= leading:
            failures.append((seed, a, b, outline(found)))
    assert not failures


@each_model
@pytest.mark.parametrize("shape", ["step", "ramp", "hump"])
def test_the_reading_is_the_worst_and_the_expected_value_does_not_follow_it(model, shape):
    time = np.linspace(0, 1, 700)
    change = 40 * {"step": time >= 0, "ramp": time, "hump": np.sin(np.pi * time)}[shape]
    for seed in range(5):
        monitor, training, later = fitted_on(pump, seed)
        X = changed(later, "heat", 200, 900, by=change)
        [one] = incidents(monitor if model is Monitor else model().fit(training), X)
        assert one.sensor == "heat" and one.reading > X["heat"].max() - 1
        assert abs(one.expected - 60) < 1


@pytest.mark.parametrize("machine", [pump, machines.meter, machines.set_points])
@pytest.mark.parametrize("how", ["empty", "held", "zero"])
def test_an_outage_of_all_sensors_is_one_incident(machine, how):
    def fault(X):
        X = X.copy()
        X.iloc[300:500] = {"empty": np.nan, "held": X.iloc[300].to_numpy(), "zero": 0}[how]
        return X

    def is_one(found):
        return len(found) == 1 and (found[0].kind == "outage" or how == "zero")

    in_every_seed(machine, fault, is_one, least=9)


@pytest.mark.parametrize("dropout", [np.nan, 0, -9999])
@pytest.mark.parametrize("sensors", [["flow"], ["flow", "pressure", "heat"]], ids=["one", "all"])
def test_an_overheated_bearing_ranks_above_a_dropout_of_twenty_rows(dropout, sensors):
    def fault(X):
        for sensor in sensors:
            X = changed(X, sensor, 100, 120, to=dropout)
        return changed(X, "heat", 500, 800, by=np.minimum(np.arange(300) / 10, 15))

    def ranks_first(found):
        worst = max(found, key=lambda one: one.severity)
        return worst.sensor == "heat" and worst.start >= 480

    in_every_seed(pump, fault, ranks_first)


def oscillation(rng, n, period=40):
    wave = np.sin(2 * np.pi * np.arange(n) / period) + 0.1 * rng.normal(size=n)
    return pump(rng, n).assign(wave=wave)


KINDS = {
    "spike": lambda X: changed(X, "heat", 400, 401, by=20),
    "deviation": lambda X: changed(X, "heat", 400, 600, by=4),
    "drift": lambda X: changed(X, "heat", 400, None, by=np.linspace(0, 8, 600)),
    "frozen": lambda X: changed(X, "heat", 400, 600, to=X["heat"].iloc[400]),
    "dead": lambda X: changed(X, "heat", 400, 600, to=np.nan),
    "pattern": lambda X: changed(X, "heat", 400, 600, by=(-1) ** np.arange(200)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_kind_says_what_happened(kind):
    def is_described(found):
        described = [(one.sensor, one.kind, one.ongoing, one.others) for one in found]
        return described == [("heat", kind, kind == "drift", ())] and (
            found[0].start <= found[0].raised <= found[0].end
        )

    in_every_seed(pump, KINDS[kind], is_described, least=9)


def test_sensors_that_fail_together_are_one_incident_that_names_them_all():
    in_every_seed(
        pump,
        lambda X: changed(changed(X, "heat", 400, 500, by=90), "flow", 400, 500, by=30),
        lambda found: [{one.sensor, *one.others} for one in found] == [{"heat", "flow"}],
        least=9,
    )


@pytest.mark.parametrize("change", [3, 8], ids=["moderate", "gross"])
def test_one_absurd_reading_hides_no_later_fault_of_its_sensor(change):
    in_every_seed(
        pump,
        lambda X: changed(changed(X, "heat", 50, 51, to=-9999), "heat", 700, 800, by=change),
        lambda found: [one.reading > 60 for one in found] == [False, True],
        least=9,
    )


def test_a_streams_incidents_keep_their_labels_long_after_their_rows(monkeypatch):
    monkeypatch.setattr(row_labels, "REACH", 100)
    monitor, _, later = fitted_on(pump, 0)
    X, live = (
        changed(changed(later, "heat", 20, 30, by=50), "flow", 300, None, by=50),
        monitor.stream(),
    )
    for start in range(0, len(X), 40):
        live.assess(X[start : start + 40])
    assert live.incidents()["start"].tolist() == X.index[[20, 300]].tolist()
    pd.testing.assert_frame_equal(live.incidents(), monitor.incidents(X))


def test_a_fault_that_comes_and_goes_is_one_incident_with_several_episodes():
    in_every_seed(
        pump,
        lambda X: changed(X, "heat", 100, 900, by=20 * (np.arange(800) % 200 < 10)),
        lambda found: [(one.sensor, one.episodes) for one in found] == [("heat", 4)],
        least=9,
    )


@each_model
def test_each_recording_has_its_own_incidents(model):
    _, training, later = fitted_on(pump, 0)
    X, labels = changed(later, "heat", 450, 550, by=20), np.repeat(["first", "second"], 500)
    found = model().fit(training).incidents(X, recording=labels)
    assert found[["recording", "start", "ongoing"]].to_numpy().tolist() == [
        ["first", X.index[450], True],
        ["second", X.index[500], False],
    ]


# Patterns count.


@pytest.mark.parametrize("period", [8, 40, 150])
@pytest.mark.parametrize("change", ["stops", "doubles its rate", "doubles its size"])
def test_an_oscillation_that_changes_is_an_incident(change, period):
    size, rate = {"stops": (0, 1), "doubles its rate": (1, 2), "doubles its size": (2, 1)}[change]
    wave = size * np.sin(2 * np.pi * rate * np.arange(3400, 3800) / period)
    kinds = []
    for seed in SEEDS:
        X = oscillation(rng := np.random.default_rng(seed), 4000, period)
        X = changed(X, "wave", 3400, 3800, to=wave + 0.1 * rng.normal(size=400))[["wave", "heat"]]
        found = incidents(Monitor().fit(X[:3000]), X[3000:])
        kinds.append([one.kind for one in naming(found, "wave", 400, 800)])
    assert kinds.count(["pattern"]) >= 9, kinds


@pytest.mark.parametrize("share", [0.1, 0.3])
def test_noise_that_falls_is_an_incident(share):
    in_every_seed(
        pump,
        lambda X: changed(X, "heat", 400, 800, by=(share - 1) * (X["heat"].iloc[400:800] - 60)),
        lambda found: [one.sensor for one in naming(found, "heat", 400, 800)] == ["heat"],
        least=9,
    )


@pytest.mark.parametrize(("rows_per_day", "n_days"), [(24, 60), (144, 21), (1440, 10)])
def test_a_missing_daily_peak_is_an_incident(rows_per_day, n_days):
    days, caught = np.arange((n_days + 5) * rows_per_day) / rows_per_day, []
    peaks = 30 * np.exp(-(((days % 1 - 0.5) / 0.1) ** 2)) * (days // 1 != n_days + 2)
    for seed in SEEDS:
        load = 20 + peaks + noise(np.random.default_rng(seed), len(days))
        X, n = timed({"load": load}, pd.Timedelta(days=1) / rows_per_day), n_days * rows_per_day
        found = incidents(Monitor().fit(X[:n]), X[n:])
        caught.append(len(naming(found, "load", 2 * rows_per_day, 3 * rows_per_day)))
    assert caught.count(1) >= 9, caught


# How the rows are cut does not blind it.


@pytest.mark.parametrize(("change", "n_rows"), [(500, 1), (500, 100), (2, 200)])
def test_five_rows_every_five_minutes_hide_no_fault(change, n_rows):
    in_every_seed(
        machines.bursts_of_rows,
        lambda X: changed(X, "heat", 400, 400 + n_rows, by=change),
        lambda found: len(naming(found, "heat", 400, 400 + n_rows)) == 1,
    )


def test_a_meter_that_is_read_twice_as_often_as_in_training_is_no_fault():
    X = machines.meter(np.random.default_rng(0), 2500)[["heat", "energy"]]
    assert not naming(incidents(Monitor().fit(X[:2000:2]), X[2000:]), "energy", 0, 500)


@pytest.mark.parametrize("hours_apart", [1, 24])
@pytest.mark.parametrize("how", ["recording", "partial_fit"])
def test_training_on_hourly_files_still_finds_a_frozen_sensor(how, hours_apart):
    X, hours = pump(np.random.default_rng(0), 1700), np.arange(1200) // 60
    training = machines.at_seconds(X[:1200], hours * hours_apart * 3600 + np.arange(1200) % 60 * 60)
    monitor = Monitor()
    if how == "recording":
        monitor.fit(training, recording=hours)
    else:
        for _, rows in training.groupby(hours):
            monitor.partial_fit(rows)
    [one] = incidents(monitor, changed(X[1200:], "heat", 200, 300, to=60.1))
    assert (one.sensor, one.kind, one.start, one.end) == ("heat", "frozen", 200, 299)
