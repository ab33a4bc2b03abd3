"""Live monitoring."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from commonspace import Monitor, save
from commonspace.studies.monitor.families import load_families
from commonspace.studies.monitor.measuring import measure_family

PROGRAM = Path(sys.executable).with_name("commonspace")
LOADS = list(range(6))  # the transformer's columns before its oil temperature


def _noise(n_rows, n_sensors):
    values = np.random.default_rng(0).normal(size=(n_rows, n_sensors)).round(3)
    times = pd.date_range("2026-01-01", periods=n_rows, freq="min", name="time")
    return pd.DataFrame(values, times).add_prefix("s")


def _timed(folder, *words):
    start = time.perf_counter()
    subprocess.run([PROGRAM, *words], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def _cron(folder):
    X = _noise(3240, 100)
    save(Monitor().fit(X.iloc[:3000]), folder / "wide.model")
    times = []
    for start in range(3000, 3240, 60):
        X.iloc[start : start + 60].to_csv(folder / "hour.csv")
        times.append(
            _timed(folder, "score", "wide.model", "hour.csv", "--state=cron", "--events=cron.jsonl")
        )
    return min(times[1:])


def _latency(folder):
    """Each of five gross readings is piped alone, after healthy rows have been scored."""
    X = _noise(4000, 10)
    save(Monitor().fit(X.iloc[:3000]), folder / "narrow.model")
    command = [PROGRAM, "score", "narrow.model", "-", "--events", "-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    times = []
    with subprocess.Popen(command, cwd=folder, text=True, bufsize=1, **pipes) as process:
        for sensor, start in enumerate(range(3000, 3900, 150)):
            X.iloc[start + 149, sensor] = 100
            *healthy, gross = X.iloc[start : start + 150].to_csv(header=not sensor).splitlines(True)
            process.stdin.write("".join(healthy))
            time.sleep(0.5)
            sent = time.perf_counter()
            process.stdin.write(gross)
            while json.loads(process.stdout.readline())["event"] != "raised":
                pass
            times.append(time.perf_counter() - sent)
        process.stdin.close()
    return np.median(times[1:])


def _fleet(folder, n_units):
    X = _noise(100, 5)
    pd.concat(X.sample(frac=1).set_axis(X.index).assign(unit=k) for k in range(n_units)).to_csv(
        folder / "fleet.csv"
    )
    if not (folder / "fleet.model").exists():
        _timed(folder, "fit", "fleet.csv", "--unit=unit", "-o", "fleet.model")
    seconds = _timed(folder, "score", "fleet.model", "fleet.csv", f"--state=units{n_units}")
    megabytes = (folder / f"units{n_units}").stat().st_size / 1e6
    return f"{seconds:.1f} s, with a state of {megabytes:.0f} MB"


def waits():
    """Whole commands, on noise. `--version` shows how long Python itself takes here."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield {"job": "`--version`", "wait": f"{_timed(folder, '--version'):.2f} s"}
        yield {"job": "a cron run on 60 rows of 100 sensors", "wait": f"{_cron(folder):.1f} s"}
        yield {"job": "from a piped row to its event", "wait": f"{1000 * _latency(folder):.0f} ms"}
        for n_units in 100, 1000:
            yield {"job": f"100 rows of each of {n_units:,} units", "wait": _fleet(folder, n_units)}


def transformer():
    """The transformer's study, with and without its six loads as inputs."""
    family = load_families()["ett"]
    for name, inputs in ("as sensors", None), ("as inputs", LOADS):
        figures = measure_family(Monitor(inputs=inputs), family)
        yield {"the loads": name} | {one.figure: f"{one.value:.3g}" for one in figures.itertuples()}


TABLES = [waits, transformer]
