"""Generated healthy machines, and real series to put faults into.

A generator takes a random generator and a number of rows, and returns a frame indexed by time.
"""

from functools import cache

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from commonspace.datasets.pickles import read_array

START = pd.Timestamp("2025-03-03")


def noise(rng, n, memory=0.5):
    """Gaussian noise of unit deviation, in which each row keeps a share of the one before."""
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=n + 500))[500:]


def timed(columns, step="1min"):
    X = pd.DataFrame(columns)
    return X.set_axis(pd.date_range(START, periods=len(X), freq=step))


def at_seconds(X, seconds):
    return X.set_axis(START + pd.to_timedelta(np.round(seconds, 3), unit="s"))


def spells(rng, n, shortest, longest):
    """For each row, the number of its spell. The spells have random lengths."""
    lengths = rng.integers(shortest, longest, n // shortest + 1)
    return np.repeat(np.arange(len(lengths)), lengths)[:n]


def pump(rng, n, step="1min"):
    """The pressure follows the flow, and the heat is independent of both."""
    flow = noise(rng, n, 0.87)
    pressure, heat = 4 + 0.3 * flow + 0.08 * rng.normal(size=n), 60 + 0.5 * noise(rng, n, 0.8)
    return timed({"flow": 20 + flow, "pressure": pressure, "heat": heat}, step)


def daily_cycle(rng, n, rows_per_day=144):
    day = np.sin(2 * np.pi * (np.arange(n) / rows_per_day + rng.random()))
    columns = {"load": 50 + 20 * day + noise(rng, n), "heat": 30 + 5 * day + noise(rng, n, 0.9)}
    return timed(columns, pd.Timedelta(days=1) / rows_per_day)


def daily_cycle_by_the_minute(rng, n):
    return daily_cycle(rng, n, 1440)


def weekly_cycle(rng, n, rows_per_day=24):
    days = np.arange(n) / rows_per_day + rng.integers(7)
    work = np.maximum(np.sin(2 * np.pi * days), 0) * np.where(days % 7 < 5, 1, 0.2)
    columns = {"load": 10 + 40 * work + noise(rng, n), "air": 20 + 3 * work + noise(rng, n, 0.9)}
    return timed(columns, pd.Timedelta(days=1) / rows_per_day)


def weekly_cycle_by_ten_minutes(rng, n):
    return weekly_cycle(rng, n, 144)


def on_and_off(rng, n):
    on = spells(rng, n, 40, 250) % 2
    heat = 20 + 40 * lfilter([0.05], [1, -0.95], on) + 0.3 * noise(rng, n)
    return timed({"on": on * 1.0, "current": on * (12 + 0.4 * noise(rng, n)), "heat": heat})


def set_points(rng, n):
    target = rng.choice([40.0, 55.0, 60.0, 80.0], n)[spells(rng, n, 50, 200)]
    actual = target[0] + lfilter([0.2], [1, -0.8], target - target[0]) + 0.3 * noise(rng, n)
    return timed({"target": target, "actual": actual, "valve": actual / 2 + noise(rng, n)})


def meter(rng, n):
    X = pump(rng, n)
    return X.assign(energy=5000 + X["flow"].cumsum() / 60).round(3)


def coarse_meter(rng, n):
    """It counts whole units, about one in three rows."""
    X = meter(rng, n)
    return X.assign(energy=np.floor(X["energy"]))


def hour_meter(rng, n):
    """Its increments differ only by rounding."""
    return pump(rng, n).assign(hours=rng.uniform(0, 9000) + np.arange(n) / 60)


def meter_that_rests(rng, n):
    X = on_and_off(rng, n)
    return X.assign(energy=900 + X["current"].cumsum() / 60)


def counter_that_resets_each_shift(rng, n):
    made = pd.Series(rng.poisson(5, n)).groupby((np.arange(n) + rng.integers(480)) // 480).cumsum()
    return pump(rng, n).assign(made=made.to_numpy(float))


def counter_that_resets_each_day(rng, n):
    days = (np.arange(n) + rng.integers(1440)) // 1440
    made = pd.Series(rng.poisson(5, n)).groupby(days).cumsum()
    return pump(rng, n).assign(made=made.to_numpy(float))


def counter_that_resets_at_random(rng, n):
    made = pd.Series(rng.poisson(5, n)).groupby(spells(rng, n, 100, 600)).cumsum()
    return pump(rng, n).assign(made=made.to_numpy(float))


def heavy_tails(rng, n):
    return timed({"shock": rng.standard_t(3, n), "latency": rng.lognormal(0, 0.8, n)})


def bursts_of_errors(rng, n):
    bursts = np.convolve(rng.random(n) < 0.005, np.ones(8))[:n] > 0
    return pump(rng, n).assign(errors=rng.poisson(np.where(bursts, 6, 0.02)) * 1.0)


def coarse_sensors(rng, n):
    columns = {"room": 21 + 0.6 * noise(rng, n, 0.98), "level": 5 + 0.3 * noise(rng, n, 0.9)}
    return timed(columns).round()


def irregular_times(rng, n):
    seconds = np.cumsum(1 + rng.exponential(60, n))
    X = at_seconds(pump(rng, n), seconds)
    return X.assign(energy=np.cumsum(X["flow"] * np.diff(seconds, prepend=0)) / 3600)


def _reported(values, band):
    """What a logger shows that reports a value only once it has moved by `band`."""
    shown = values.copy()
    for row in range(1, len(values)):
        if abs(values[row] - shown[row - 1]) < band:
            shown[row] = shown[row - 1]
    return shown


def changes_held(rng, n):
    return timed({name: _reported(noise(rng, n, 0.97), 0.5) for name in ("a", "b", "c")})


def changes_in_empty_cells(rng, n):
    X = changes_held(rng, n)
    return X.mask(X.diff() == 0)


def changes_as_rows(rng, n):
    return changes_in_empty_cells(rng, 4 * n).dropna(how="all")[:n]


def random_walk(rng, n):
    return pump(rng, n).assign(level=np.cumsum(rng.normal(size=n)))


def bursts_of_rows(rng, n):
    """Five rows, a second apart, every five minutes."""
    return at_seconds(pump(rng, n), np.arange(n) // 5 * 300 + np.arange(n) % 5)


# Each with its number of training rows, which holds several of its cycles.
HEALTHY = {
    pump: 3000,
    daily_cycle: 3000,
    daily_cycle_by_the_minute: 7200,
    weekly_cycle: 1500,
    weekly_cycle_by_ten_minutes: 4200,
    on_and_off: 3000,
    set_points: 3000,
    meter: 1000,
    coarse_meter: 3000,
    hour_meter: 1000,
    meter_that_rests: 3000,
    counter_that_resets_each_shift: 3000,
    counter_that_resets_each_day: 3000,
    counter_that_resets_at_random: 3000,
    heavy_tails: 3000,
    bursts_of_errors: 3000,
    coarse_sensors: 3000,
    irregular_times: 3000,
    changes_held: 3000,
    changes_in_empty_cells: 3000,
    changes_as_rows: 3000,
    bursts_of_rows: 3000,
}

REAL = ["transformer", "skab_pump", "machine_temperature", "server", "water_network"]


@cache
def real_series(mirror, name):
    """The training rows, and those that follow. Callers must not change them."""
    extra, by_time = mirror / "extra", {"index_col": 0, "parse_dates": True}
    if name == "transformer":
        X, n_training = pd.read_csv(extra / "ett/ETTh2.csv", **by_time), 8760
    elif name == "skab_pump":
        X = pd.read_csv(extra / "skab/anomaly-free/anomaly-free.csv", sep=";", **by_time)
        n_training = len(X) // 2
    elif name == "machine_temperature":
        path = extra / "nab/data/realKnownCause/machine_temperature_system_failure.csv"
        X = pd.read_csv(path, **by_time)
        n_training = int(0.15 * len(X))  # as in the benchmark
    elif name == "server":
        values = read_array(extra / "servers/processed/omi-1_train.pkl")
        X, n_training = timed(values, "5min").add_prefix("metric "), 5000
    else:
        X = pd.read_csv(extra / "batadal/BATADAL_dataset03.csv").iloc[:, 1:-1]
        X, n_training = timed(X, "1h"), 4000
    return X[:n_training].astype(float), X[n_training:].astype(float)
