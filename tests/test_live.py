"""Events and state: the guide's cron job and pipe, and what a restart must not change."""

import json
import os
import signal
import subprocess
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from commonspace import Detector, Monitor, load, save
from commonspace.cli import watching
from commonspace.cli.app import app
from conftest import ROOT
from machines import noise, pump
from test_cli import CliRunner, commonspace
from test_docs import blocks

FIT, CRON, PIPE, FIT_WITH_INPUTS, FIT_FLEET, FINE = blocks(ROOT / "docs/live.md", "bash")


def follow(block):
    return commonspace(block.removeprefix("commonspace "))


def refusal(line):
    result = CliRunner().invoke(app, line)
    assert result.exit_code == 1
    return str(result.exception)


def events(path="alerts.jsonl"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def raised(path="alerts.jsonl"):
    return [(e["id"], e["at"], e["sensor"]) for e in events(path) if e["event"] == "raised"]


@pytest.fixture
def later(rng, tmp_path, monkeypatch):
    """Twenty hours after the training. The heat is high from 10:00, and later the pressure low."""
    monkeypatch.chdir(tmp_path)
    X = pump(rng, 4200).round(3).rename_axis("time")
    X.iloc[:3000].to_csv("normal.csv")
    follow(FIT)
    X.loc["2025-03-05 10:00":"2025-03-05 11:40", "heat"] += 5
    X.loc["2025-03-05 17:00":"2025-03-05 17:30", "pressure"] -= 2
    return X.iloc[3000:]


def test_the_cron_job_tells_of_each_fault_once_while_it_goes_on(later):
    for stop in range(60, len(later) + 1, 60):
        later.iloc[max(0, stop - 150) : stop].to_csv("export.csv")
        follow(CRON)
        if later.index[stop - 1] == pd.Timestamp("2025-03-05 10:59"):
            assert [(e["event"], e["sensor"]) for e in events()] == [("raised", "heat")]
    assert "No new rows" in follow(CRON)
    assert [(e["event"], e["sensor"]) for e in events()] == [
        (event, sensor) for sensor in ("heat", "pressure") for event in ("raised", "ended")
    ]
    later.to_csv("whole.csv")
    commonspace("score pump.model whole.csv --events whole.jsonl")
    assert raised() == raised("whole.jsonl")
    assert len({event["id"] for event in events()}) == 2


@pytest.mark.parametrize("method", ["monitor", "detector"])
def test_any_cutting_gives_the_whole_even_if_runs_die(later, rng, monkeypatch, method):
    commonspace(f"fit normal.csv --method {method} -o pump.model")
    later.to_csv("whole.csv")
    commonspace("score pump.model whole.csv -o whole_scores.csv")
    commonspace("score pump.model whole.csv --events whole.jsonl")
    scores = []
    for start, stop in pairwise([0, 1, *np.unique(rng.integers(2, 1200, 8)), 1200]):
        later.iloc[start:stop].to_csv("export.csv")
        with monkeypatch.context() as patch:  # The worst moment is just before the state is saved.
            patch.setattr(watching, "save_state", lambda *_: 1 / 0)
            assert CliRunner().invoke(app, CRON.removeprefix("commonspace ")).exit_code == 1
        follow(f"{CRON} -o scores.csv")
        scores.append(pd.read_csv("scores.csv"))
    follow(f"{CRON} -o scores.csv")
    assert pd.read_csv("scores.csv").equals(scores[-1])
    whole = pd.read_csv("whole_scores.csv")
    np.testing.assert_allclose(pd.concat(scores)["score"], whole["score"], atol=1e-4)
    assert raised() == raised("whole.jsonl") != []


def test_the_pipe_tells_at_once_and_survives_a_kill(later, programs):
    def run_until(n_events):
        options = {"env": os.environ | {"PATH": programs}, "start_new_session": True}
        with subprocess.Popen(["bash", "-c", PIPE], **options) as process:
            deadline = time.monotonic() + 120
            while time.monotonic() < deadline and process.poll() is None:
                if Path("alerts.jsonl").exists() and len(events()) >= n_events:
                    break
                time.sleep(0.02)
            os.killpg(process.pid, signal.SIGKILL)

    later.loc[:"2025-03-05 10:30"].to_csv("live.csv")
    run_until(1)
    later.loc[:"2025-03-05 17:10"].to_csv("live.csv")
    run_until(3)
    told = [(event["event"], event["sensor"]) for event in events()]
    assert told == [("raised", "heat"), ("ended", "heat"), ("raised", "pressure")]


def test_a_state_survives_an_update_and_refuses_another_model(later):
    later.loc[:"2025-03-05 10:30"].to_csv("export.csv")
    follow(CRON)
    later.iloc[:300].to_csv("more.csv")
    commonspace("update pump.model more.csv -o pump.model")
    later.loc[:"2025-03-05 14:00"].to_csv("export.csv")
    follow(CRON)
    assert [event["event"] for event in events()] == ["raised", "ended"]
    commonspace("fit more.csv -o pump.model")
    assert "another model" in refusal(CRON.removeprefix("commonspace "))
    assert "no model" in refusal("score pump.state export.csv")
    assert "not replaced" in refusal("score pump.model export.csv --events normal.csv")
    assert "not replaced" in refusal("score pump.model export.csv --state normal.csv")


def test_the_repeated_autumn_hour_and_rows_without_times_are_not_skipped(later):
    times = pd.date_range("2025-10-26 01:00", periods=240, freq="min", tz="Europe/Berlin")
    night = later.iloc[:240].set_axis(times.tz_localize(None).rename("time"))
    for hour in range(4):
        night.iloc[60 * hour : 60 * hour + 60].to_csv("export.csv")
        assert json.loads(follow(f"{CRON} --json"))["rows"] == 60
        assert json.loads(follow(f"{CRON} --json"))["rows"] == 0
    later.iloc[:60].to_csv("export.csv", index=False)
    assert [json.loads(follow(f"{CRON} --json"))["rows"] for _ in range(2)] == [60, 60]


def test_a_sensor_that_is_logged_on_change_keeps_its_reading_from_file_to_file(later, rng):
    X = pump(rng, 3400).round(3).rename_axis("time")
    X["setpoint"] = pd.Series(rng.integers(3, size=3400) * 1.0, X.index).iloc[::150]
    long = X.stack().dropna().rename_axis(["time", "tag"]).rename("value").reset_index()
    parts = np.digitize(X.index.get_indexer(long["time"]), range(3000, 3400, 50))
    long[parts == 0].to_csv("normal.csv", index=False)
    follow(FIT)
    for part in range(1, 5):
        long[parts == part].to_csv("export.csv", index=False)
        assert json.loads(follow(f"{CRON} --json"))["empty_cells"] == 0


@pytest.mark.parametrize("kind", [Monitor, Detector])
def test_a_saved_stream_goes_on_as_if_it_had_not_stopped(kind, rng, tmp_path):
    X = pump(rng, 3000).tz_localize("Europe/Berlin")
    X.iloc[2300:2700, 2] += np.r_[np.full(200, 5), np.full(200, 40)]
    model = kind().fit(X.iloc[:2000])
    stream, told = model.stream(), []
    for start in range(2000, 3000, 100):
        stream.assess(X.iloc[start : start + 100])
        told += stream.events()["event"].tolist()
        save(stream, tmp_path / "stream")
        stream = load(tmp_path / "stream")
    assert told[0] == "raised" and told[-1] == "ended" and len(told) > 2
    whole, columns = model.incidents(X.iloc[2000:]), ["start", "end", "raised", "sensor", "kind"]
    assert told.count("raised") == len(whole)
    assert stream.incidents()[columns].to_numpy().tolist() == whole[columns].to_numpy().tolist()


def test_a_stored_stream_goes_on_with_its_open_incident():
    """It was saved ten rows into a gross fault of `heat`, which it had raised at row 40."""
    stream = load(ROOT / "tests/stored/format4.stream")
    assert stream.events().empty
    stream.assess(pd.DataFrame(np.random.default_rng(1).normal(size=(100, 1)), columns=["heat"]))
    [event] = stream.events().itertuples()
    assert (event.event, event.start, event.end, event.sensor) == ("ended", 40, 49, "heat")


def test_a_fine_stretch_raises_nothing_afterwards_but_other_faults_do(later, rng):
    later.to_csv("export.csv")
    commonspace("score pump.model export.csv --report page.html")
    assert "update MODEL export.csv --from &#39;2025-03-05 10:00" in Path("page.html").read_text()
    assert "Added 101 rows" in follow(FINE)
    X = pump(rng, 3000)
    X.iloc[300:500, 2] += 5
    X.iloc[1200:1300, 2] -= 5
    X.iloc[2000:2100, 2] += 15
    starts = load("pump.model").review(X, positions=True).incidents["start"]
    np.testing.assert_allclose(starts, [1200, 2000], atol=5)
    assert "no rows from" in refusal(
        "update pump.model export.csv --from 2020-01-01 --to 2020-01-02 -o pump.model"
    )


def test_inputs_and_angles_are_named_in_the_command(later, rng):
    X = pump(rng, 3000).rename(columns={"flow": "Load"}).rename_axis("time")
    X["wind_dir"] = (330 + 6 * noise(rng, 3000, 0.95)) % 360
    X.to_csv("normal.csv")
    assert "--angle wind_dir" in follow(FIT)
    said = follow(FIT_WITH_INPUTS)
    assert "Inputs: Load. They explain pressure." in said and "--angle" not in said
    X.iloc[1000:1100, :2] += [30, 9]
    X.to_csv("export.csv")
    said = commonspace("score pump.model export.csv")
    assert "Unfamiliar conditions" in said and "No incident" in said
    assert "matches none" in refusal("fit normal.csv --input speed -o pump.model")


def fleet(rng, numbers):
    units = [pump(rng, 400).round(3).assign(engine=number) for number in numbers]
    for unit in units:
        unit["heat"] += 3 * rng.normal()
    return pd.concat(units).rename_axis("time")


@pytest.mark.parametrize("order", ["engine", "time"])
def test_one_model_serves_a_fleet(order, rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fleet(rng, range(1, 13)).sort_values(order, kind="stable").to_csv("fleet.csv")
    said = commonspace("fit fleet.csv -o fleet.model")
    assert "--unit engine" in said and "View all: flow, pressure, heat\n" in said
    follow(FIT_FLEET)
    new = fleet(rng, range(20, 25))
    new.iloc[1050:1150, 2] += 4
    new = new.sort_values(order, kind="stable")
    new.to_csv("new.csv")
    found = json.loads(commonspace("score fleet.model new.csv --json -o s.csv --report r.html"))
    assert [(one["recording"], one["sensor"]) for one in found["incidents"]] == [("22", "heat")]
    assert found["units"][0]["unit"] == "22" and found["alarms"] < 0.15 * len(new)
    assert pd.read_csv("s.csv")["engine"].tolist() == new["engine"].tolist()
    assert 'id="units"' in Path("r.html").read_text()
    for part in new.iloc[:1100], new.iloc[1000:]:
        part.to_csv("part.csv")
        commonspace("score fleet.model part.csv --state fleet.state --events alerts.jsonl")
    assert [(e["unit"], e["at"]) for e in events() if e["event"] == "raised"] == [
        ("22", found["incidents"][0]["raised"])
    ]


def test_a_row_from_the_far_future_does_not_hide_the_rows_after_it(later):
    first = later[:200].rename(index={later.index[100]: pd.Timestamp("2200-01-01")})
    first.to_csv("export.csv")
    commonspace("score pump.model export.csv --state pump.state")
    later[150:300].to_csv("export.csv")
    assert (
        json.loads(commonspace("score pump.model export.csv --state pump.state --json"))["rows"]
        == 100
    )
