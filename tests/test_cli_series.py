"""The commands on time series: recordings, incidents, formats and pipes."""

import json
import select
import shlex
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from commonspace import Monitor, __version__, load, save
from commonspace.cli.app import app
from commonspace.io.tables import piped
from test_cli import CliRunner, commonspace
from test_monitor import rig

PROGRAM = Path(sys.executable).with_name("commonspace")
SENSORS = list("abcdef")


def day(number, n=1000):
    times = pd.date_range(f"2026-03-{number:02}", periods=n, freq="s", name="time")
    return rig(number, n).round(4).set_axis(times)


@pytest.fixture(scope="module")
def monitor():
    return Monitor({"all": SENSORS}).fit(pd.concat([day(1), day(2)]))


@pytest.fixture
def today(monitor, tmp_path, monkeypatch):
    """Its sensor d reads too high from 00:10:00 to 00:11:39."""
    monkeypatch.chdir(tmp_path)
    save(monitor, "pump.model")
    Path("normal").mkdir()
    day(1).to_csv("normal/mon.csv")
    day(2).to_csv("normal/tue.csv")
    today = day(3).assign(anomaly=(np.arange(1000) // 100 == 6).astype(int))
    today["d"] += 8 * today["anomaly"]
    today.to_csv("today.csv")
    return today


def summary(line):
    return json.loads(commonspace(f"score {line} --json"))


def process(line):
    return subprocess.run([PROGRAM, *shlex.split(line)], capture_output=True, text=True)


def test_each_command_works_as_a_process(today):
    assert process("--version").stdout == f"commonspace {__version__}\n"
    assert "The model is a Monitor, because" in process("fit normal -o new.model").stdout
    assert "Left out 100 row(s)" in process("update new.model today.csv -o newer.model").stdout
    done = process("score new.model today.csv --fail-on-incident")
    assert done.returncode == 3 and "1. 2026-03-03 00:10:00 to 2026-03-03 00:11:" in done.stdout


@pytest.mark.parametrize("files", ["normal", "normal/mon.csv normal/tue.csv"])
def test_files_of_different_times_are_recordings(today, monitor, files):
    Path("normal/README.txt").write_text("Two good days.")
    pd.read_csv("normal/tue.csv").iloc[::-1, ::-1].rename(columns=str.upper).to_csv(
        "normal/tue.csv", sep=";", index=False
    )
    said = commonspace(f"fit {files} -o new.model")
    assert "2,000 rows of 2 recordings" in said
    assert "Time: 2026-03-01 00:00:00 to 2026-03-02 00:16:39, a row every 1 s." in said
    X = today[SENSORS]
    assert load("new.model").score_samples(X) == pytest.approx(monitor.score_samples(X))


def test_files_that_could_be_either_get_both_ways_to_say_it(today):
    for number in 1, 2:
        day(number).to_csv(f"{number}.csv", index=False)
    said = commonspace("fit 1.csv 2.csv -o m", succeeds=False)
    assert "--recordings" in said and "--view 1=1.csv --view 2=2.csv" in said
    assert "2,000 rows" in commonspace("fit 1.csv 2.csv --recordings -o m")
    assert "1,000 rows" in commonspace("fit --view 1=1.csv --view 2=2.csv -o m")
    assert "a Monitor, because of --method" in commonspace("fit 1.csv --method monitor -o m")


def test_views_at_different_rates_never_use_a_later_reading(today):
    X = day(1)
    X[["a", "b"]].to_csv("fast.csv")
    slow = X[["c"]][3::7]
    slow.set_axis(slow.index + pd.Timedelta("200ms")).to_csv("slow.csv")
    commonspace("fit slow.csv fast.csv -o m")
    kept = load("m").model_.sample
    expected = X["c"].where(np.arange(1000) % 7 == 3).shift(1).ffill()
    assert np.array_equal(kept.table[np.argsort(kept.positions), 0], expected, equal_nan=True)
    assert summary("m fast.csv slow.csv")["rows"] == 1000


def test_fit_tells_what_it_found(today):
    X = day(1, 3000).assign(valve=1.5, spare=np.nan, label="ok")
    X.iloc[2000:2060, 2] += 4
    X.iloc[500:550, -1] = "leak"
    X.drop(X.index[1000:1100]).to_csv("week.csv")
    said = commonspace("fit week.csv -o m")
    assert "Fitted on 2,850 rows" in said and "Left out 50 row(s) that 'label' marks" in said
    assert "2026-03-01 00:16:39 to 2026-03-01 00:18:20" in said
    assert "Constant: valve" in said and "empty: spare" in said
    start = said.split("1 training stretch(es) look faulty: ")[1].split(" to ")[0]
    assert abs(pd.Timestamp(start) - X.index[2000]) < pd.Timedelta("5s") and "(c)" in said
    assert "2,900 rows" in commonspace("fit week.csv --keep-faults -o m")


def test_update_equals_partial_fit_and_leaves_the_old_model(today):
    day(4).to_csv("thu.csv")
    before, X = Path("pump.model").read_bytes(), today[SENSORS]
    commonspace("update pump.model thu.csv -o new.model")
    assert Path("pump.model").read_bytes() == before
    expected = load("pump.model").partial_fit(day(4)).score_samples(X)
    commonspace("update pump.model thu.csv -o pump.model")
    for path in "new.model", "pump.model":
        assert load(path).score_samples(X) == pytest.approx(expected)


def test_rows_are_judged_in_time_order_and_written_in_the_files(today, monitor):
    shuffled = today.sample(frac=1, random_state=0)
    shuffled.to_csv("today.csv")
    found = summary("pump.model today.csv -o s.csv --incidents i.csv --labels Anomaly")
    expected = monitor.assess(today[SENSORS]).loc[shuffled.index]
    assert pd.read_csv("s.csv")["score"].to_numpy() == pytest.approx(expected["score"])
    written = pd.read_csv("i.csv", parse_dates=["start", "end", "raised"])
    empty = ["others", "recording"]
    assert written[empty].isna().all(axis=None)
    incidents = monitor.incidents(today[SENSORS]).drop(columns=empty)
    pd.testing.assert_frame_equal(written.drop(columns=empty), incidents, check_dtype=False)
    assert found["labels"] == {
        **{"faults": 1, "caught": 1, "missed": 0},
        **{"false_incidents": 0, "median_delay_rows": 0},
    }


def test_a_folder_is_scored_with_the_worst_incident_first(today):
    for name, number, rows in ("mon", 4, 60), ("tue", 5, 200):
        X = day(number)
        X.iloc[300 : 300 + rows, 4] -= 6
        X.to_csv(f"normal/{name}.csv")
    found = summary("pump.model normal -o s.csv --report r.html")["incidents"]
    assert [Path(own["file"]).stem for own in found] == ["tue", "mon"]
    assert pd.read_csv("s.csv")["file"].value_counts().tolist() == [1000, 1000]


def test_a_dead_logger_is_an_incident_and_a_healthy_day_has_none(today):
    X = day(4)
    X.to_csv("thu.csv")
    assert "No incident." in commonspace("score pump.model thu.csv --fail-on-incident")
    X.iloc[300:400] = np.nan
    X.to_csv("thu.csv")
    [outage] = summary("pump.model thu.csv")["incidents"]
    assert (outage["kind"], outage["rows"], len(outage["others"])) == ("outage", 100, 5)


def test_a_detector_has_incidents_too(today):
    rig(0, 2000, memory=0).to_csv("rows.csv", index=False)
    assert "because the rows have no times" in commonspace("fit rows.csv -o m")
    X = rig(1, 5000, memory=0)
    X.loc[3000:3019, "e"] += 7
    X.to_csv("rows.csv", index=False)
    [found] = summary("m rows.csv")["incidents"]
    assert (found["start"], found["end"]) == pytest.approx((3002, 3021), abs=2)
    assert found["sensor"] == "e" and found["reading"] > 6 and abs(found["expected"]) < 1


@pytest.mark.parametrize("name", ["s.parquet", "s.jsonl", "s.xlsx", "s.tsv", "s.csv.gz"])
def test_the_extension_chooses_the_format_and_text_stays_text(today, monitor, name):
    notes = ["=1+1", "{=A1}", "007", "http://example.org"] * 250
    today.assign(id=notes).to_csv("today.csv")
    for _ in range(2):  # Scores may replace scores.
        commonspace(f"score pump.model today.csv -o {name} --incidents i{name}")
    readers = {
        "s.parquet": pd.read_parquet,
        "s.jsonl": lambda path: pd.read_json(path, lines=True, dtype=False),
        "s.xlsx": partial(pd.read_excel, engine="openpyxl"),
        "s.tsv": lambda path: pd.read_csv(path, sep="\t"),
    }
    written = readers.get(name, pd.read_csv)(name)
    assert written["score"].to_numpy() == pytest.approx(monitor.score_samples(today[SENSORS]))
    assert written["id"][:4].tolist() == ["'=1+1" if "sv" in name else "=1+1", *notes[1:4]]
    assert readers.get(name, pd.read_csv)(f"i{name}")["sensor"].tolist() == ["d"]
    if name == "s.xlsx":
        assert {row[2].data_type for row in openpyxl.load_workbook(name).active} == {"s"}


def piped_in(text, line):
    return CliRunner().invoke(app, shlex.split(line), input=text, catch_exceptions=False)


def test_a_pipe_gives_what_the_file_gives_in_any_pieces(today, monkeypatch):
    today.iloc[650:, 4] = 0.25
    today["note"] = ["one\ntwo", *[""] * 9] * 100
    text = "Pump 7\n\n" + today.to_csv(sep=";", decimal=",")
    Path("today.csv").write_text(text)
    expected = summary("pump.model today.csv -o s.csv --labels anomaly")
    monkeypatch.setattr(piped, "_READ_BYTES", 3001)
    monkeypatch.setattr(piped, "_READS_AHEAD", 1)
    done = piped_in(text, "score pump.model - -o - --json --labels anomaly")
    Path("piped.csv").write_text(done.stdout)
    pd.testing.assert_frame_equal(pd.read_csv("piped.csv"), pd.read_csv("s.csv"))
    found = json.loads(done.stderr)
    for key in "start", "end", "raised", "rows", "sensor", "others", "kind", "ongoing":
        assert [i[key] for i in found["incidents"]] == [i[key] for i in expected["incidents"]]
    assert found["labels"] == expected["labels"] and not Path("-").exists()


def test_a_pipes_errors_name_the_cause_and_the_row(today, monkeypatch):
    monkeypatch.setattr(piped, "_READ_BYTES", 9001)
    monkeypatch.setattr(piped, "_READS_AHEAD", 1)
    lines = today.to_csv().splitlines(keepends=True)
    assert "tail -n +1 -f" in piped_in("".join(lines[-10:]), "score pump.model -").output
    for bad in lines[700].replace(",", ",x", 1), lines[700][:30] + "\n":
        text = "".join([*lines[:700], bad, *lines[701:]])
        assert "standard input, row 701" in piped_in(text, "score pump.model -").output


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals, and select on a pipe")
def test_a_live_pipe_is_answered_row_by_row_and_ends_with_a_summary(today):
    header, *rows = today.to_csv().encode().splitlines(keepends=True)
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        [PROGRAM, "score", "pump.model", "-", "-o", "-"], bufsize=0, **pipes
    ) as live:
        live.stdin.write(header)
        for row in rows[:3]:
            live.stdin.write(row)
            assert select.select([live.stdout], [], [], 120)[0]
            if row is rows[0]:
                assert b"p_value" in live.stdout.readline()
            assert row[:19] in live.stdout.readline()
        live.send_signal(signal.SIGINT)
        assert live.wait(60) == 0 and b"in 3 rows" in live.stderr.read()


def test_a_folder_of_pump_recordings_finds_a_closed_valve(mirror, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("normal").mkdir()
    paths = sorted((mirror / "extra/skab/valve1").glob("*.csv"))
    for path in paths:
        Path("normal", path.name).write_bytes(b"".join(path.read_bytes().splitlines(True)[:401]))
    commonspace("fit normal -o pump.model")
    found = summary(f"pump.model {shlex.quote(str(paths[0].parent))} --labels anomaly")
    assert found["labels"]["caught"] >= 14 and found["labels"]["false_incidents"] <= 2
    assert [own["sensor"] for own in found["incidents"]].count("Volume Flow RateRMS") >= 13


@pytest.mark.parametrize("read_bytes", [70, 10**6])
def test_a_pipe_that_runs_back_in_time_is_refused(today, monkeypatch, read_bytes):
    monkeypatch.setattr(piped, "_READ_BYTES", read_bytes)
    monkeypatch.setattr(piped, "_READS_AHEAD", 1)
    done = piped_in(today[::-1].to_csv(), "score pump.model - -o s.csv")
    assert done.exit_code == 1 and "go back in time" in done.output
    assert not Path("s.csv").exists()
    one_late_row = today.iloc[[1, 0, *range(2, 20)]]
    assert "in 20 rows" in piped_in(one_late_row.to_csv(), "score pump.model -").output


def test_a_recording_in_a_format_that_is_not_read_is_not_passed_over(today):
    today.reset_index().to_feather("normal/wed.feather")
    done = CliRunner().invoke(app, ["score", "pump.model", "normal"])
    assert done.exit_code == 1 and "wed.feather" in done.output


@pytest.mark.parametrize(
    ("long_rows", "short_rows"),
    [
        (np.r_[:500], np.r_[:1000:5]),
        (np.r_[720:1000], np.r_[:1000:5]),
        (np.r_[:500, 800:1000], np.r_[:1000:5]),
        (np.r_[:1000:4], np.r_[560:760]),
    ],
    ids=["after its end", "before its start", "in its gap", "between its rows"],
)
@pytest.mark.parametrize("time", ["time", "stamp"])
def test_readings_are_judged_where_the_longest_file_has_no_row(today, long_rows, short_rows, time):
    files = "--view long=long.csv --view short=short.csv"
    day(1)[list("abc")].to_csv("long.csv")
    day(1)[list("def")].to_csv("short.csv")
    commonspace(f"fit {files} --method detector -o views.model")
    today.iloc[long_rows][list("abc")].to_csv("long.csv")
    short = today.iloc[short_rows]
    short[list("def")].rename_axis(time).to_csv("short.csv")
    found = summary(f"views.model {files} -o s.csv")["incidents"]
    scores = pd.read_csv("s.csv", index_col="time", parse_dates=True)
    assert scores.index[: len(long_rows)].equals(today.index[long_rows])
    faulty = scores.loc[short.index[short["anomaly"] == 1]]
    assert faulty["alarm"].eq(1).all()
    [fault] = [incident for incident in found if incident["kind"] != "dead"]
    assert fault["sensor"] == "short/d" and fault["start"] <= "2026-03-03 00:10:00"


def test_a_monitor_calls_the_longest_file_dead_if_another_goes_on(today):
    files = "--view long=long.csv --view short=short.csv"
    day(1)[list("abc")].to_csv("long.csv")
    day(1)[list("def")].to_csv("short.csv")
    commonspace(f"fit {files} -o views.model")
    today[:500][list("abc")].to_csv("long.csv")
    today[::5][list("def")].to_csv("short.csv")
    found = summary(f"views.model {files}")["incidents"]
    [dead] = [incident for incident in found if incident["kind"] == "dead"]
    assert {dead["sensor"], *dead["others"]} == {f"long/{name}" for name in "abc"}
    assert dead["end"] == "2026-03-03 00:16:35"
