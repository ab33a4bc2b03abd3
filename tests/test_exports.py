"""What historians and dashboards export: the long form, local times, and untidy columns."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import forms
from commonspace import Monitor, load, read_recordings
from commonspace.cli.app import app
from commonspace.core.errors import InputError
from commonspace.datasets.labelled import from_file
from commonspace.io.tables import piped
from forms import SENSORS, lines_of, long_of, text
from test_cli import CliRunner, commonspace

TABLE = forms.readings().drop(columns="label")
LONG = forms.long_forms(TABLE)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(table, name="log.csv", **options):
    content = table if isinstance(table, bytes) else text(*lines_of(table, **options))
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content)
    return name


def loop(n, start="2031-03-01", seed=0, freq="min"):
    """Three sensors that follow one slow wave."""
    noise = np.random.default_rng(seed).normal(size=(n, 3))
    wave = np.sin(np.arange(n) * 2 * np.pi / 50)[:, None]
    table = pd.DataFrame(([20, 4, 60] + wave * [2, 0.4, 5] + 0.1 * noise).round(3), columns=SENSORS)
    table.insert(0, "time", pd.date_range(start, periods=n, freq=freq))
    return table


def incidents(line, content=None):
    done = CliRunner().invoke(app, [*line.split(), "--json"], input=content, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return [(one["sensor"], one["start"]) for one in json.loads(done.stdout)["incidents"]]


@pytest.mark.parametrize("name", LONG)
def test_every_long_form_gives_the_wide_table(name):
    recordings = read_recordings(written(LONG[name], name))
    assert "is in long form" in " ".join(recordings.notes)
    np.testing.assert_array_equal(recordings[0][SENSORS], TABLE[SENSORS])
    assert recordings[0].shape == (120, 3)
    assert recordings[0].index.tz_localize(None).tolist() == TABLE["time"].tolist()


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from(",;\t"), st.booleans())
def test_sensors_with_times_of_their_own_get_their_latest_readings(
    tmp_path_factory, seed, is_grouped, separator, is_polled
):
    rng = np.random.default_rng(seed)
    n, start = rng.integers(30, 90), pd.Timestamp("2031-03-01")
    seconds = {"lead": 60 * np.arange(n), "valve": np.sort(rng.choice(60 * n - 60, 5, False))}
    seconds["heat"] = 60 * np.arange(n - 10 * is_polled - 1) + rng.integers(1, 50)
    parts = {
        name: pd.Series(rng.normal(size=len(at)).round(3), start + pd.to_timedelta(at, "s"))
        for name, at in seconds.items()
    }
    long = pd.concat(parts, names=["tag", "time"]).rename("value").reset_index()
    path = tmp_path_factory.mktemp("long") / "log.csv"
    written(long if is_grouped else long.sort_values("time"), path, sep=separator)
    [frame] = read_recordings(path)
    for name, hold in ("lead", "0s"), ("heat", "150s"), ("valve", None):
        expected = parts[name].reindex(parts["lead"].index, method="ffill", tolerance=hold)
        np.testing.assert_array_equal(frame[name], expected)


def test_the_others_go_on_when_the_leading_sensor_stops():
    long = long_of(loop(100))
    long = long[(long["tag"] != "flow") | (long.index < 60)]
    written(long_of(loop(300)), "normal.csv")
    commonspace("fit normal.csv -o m.model")
    [frame] = read_recordings(written(long), model=load("m.model"))
    assert len(frame) == 98 and frame["flow"].count() == 60 and frame["heat"].count() == 98
    [frame] = read_recordings(written(long[long["tag"] != "flow"]), model=load("m.model"))
    assert frame["flow"].isna().all() and frame["heat"].count() == 100


def test_a_fault_is_found_alike_in_a_file_a_pipe_and_the_wide_form(monkeypatch):
    today = loop(200, "2031-03-02", seed=1)
    today.loc[90:139, "heat"] += 30
    names = "Ort", "Zahl"
    written(long_of(loop(600), names).assign(Roh=np.arange(1800) % 7), "normal.csv")
    assert "is in long form" in commonspace("fit normal.csv --long ort,zahl -o m.model")
    grouped = long_of(today, names).assign(Roh=np.arange(600) % 7)
    expected = [("heat", "2031-03-02 01:30:00")]
    assert incidents(f"score m.model {written(today)} -o wide.csv") == expected
    assert incidents(f"score m.model {written(grouped)}") == expected

    monkeypatch.setattr(piped, "_READ_BYTES", 700)
    monkeypatch.setattr(piped, "_READS_AHEAD", 1)
    in_order = text(*lines_of(grouped.sort_values("time", kind="stable")))
    assert incidents("score m.model - -o piped.csv", in_order) == expected
    pd.testing.assert_frame_equal(pd.read_csv("piped.csv"), pd.read_csv("wide.csv"), atol=1e-5)
    refused = CliRunner().invoke(app, ["score", "m.model", "-"], input=text(*lines_of(grouped)))
    assert refused.exit_code == 1 and "grouped by sensor" in refused.output


def test_bad_quality_states_and_words_are_no_readings():
    long = long_of(TABLE).astype({"value": object}).assign(quality="Good", anomaly=0)
    long.loc[3, ["value", "quality"]] = 0, "Bad (not connected)"
    long.loc[[5, 6], "value"] = "unavailable", "Unknown"
    long.loc[130, "anomaly"] = 1
    door = long[:9].assign(tag="door", value=["on", "off", "on"] * 3, quality="Good")
    recordings = read_recordings(written(pd.concat([long, door])))
    assert list(recordings[0]) == SENSORS and "door" in recordings.as_read[0].carried
    assert np.flatnonzero(recordings[0].isna().any(axis=1)).tolist() == [3, 5, 6]
    assert np.flatnonzero(recordings.as_read[0].faults("anomaly")).tolist() == [10]
    notes = " ".join(recordings.notes)
    assert "1 reading(s) of bad quality" in notes and "2 cell(s) such as 'unavailable'" in notes
    long.loc[200, "value"] = "5 bar?"
    with pytest.raises(InputError, match=r"row 202, column 'value': '5 bar\?' is not a number"):
        read_recordings(written(long))


def test_two_columns_can_name_a_sensor():
    hosts = [long_of(TABLE, ("_field", "_value")).assign(host=host) for host in "ab"]
    [frame] = read_recordings(written(pd.concat(hosts)))
    assert list(frame) == [f"{name} {host}" for host in "ab" for name in SENSORS]


def test_wide_tables_with_a_column_of_text_stay_wide():
    modes = np.where(np.arange(120) % 40 < 20, "idle", "running")
    for table in (
        TABLE[["time", "flow"]].assign(mode=modes),
        TABLE.assign(name=np.tile(["a", "b"], 60)),
        TABLE.rename(columns={"flow": "value"}).assign(sensor="pump"),
    ):
        assert read_recordings(written(table))[0].shape == table.select_dtypes("number").shape
    assert len(read_recordings(written(long_of(TABLE)), views={"all": "value"})[0]) == 360


def test_an_experiment_refuses_the_long_form():
    with pytest.raises(InputError, match="a row for each sensor and time"):
        from_file(written(long_of(TABLE).assign(label="ok")), label="label")


@pytest.mark.parametrize("form", ["wide", "newest first", "grouped", "interleaved"])
@pytest.mark.parametrize(
    ("zone", "start", "freq"),
    [
        ("Europe/Berlin", "2025-10-25 23:00", "min"),
        ("America/New_York", "2025-11-01 23:00", "5min"),
        ("America/Santiago", "2025-04-05 21:00", "15min"),
        ("Australia/Lord_Howe", "2025-04-05 23:30", "min"),
        ("Pacific/Chatham", "2025-04-05 20:00", "30min"),
    ],
)
def test_the_hour_that_repeats_keeps_the_order_of_the_file(zone, start, freq, form):
    table = loop(400, pd.Timestamp(start, tz=zone), freq=freq)
    table["time"] = table["time"].dt.tz_localize(None)
    assert not table["time"].is_monotonic_increasing
    long = long_of(table)
    saved = {"wide": table, "newest first": table[::-1], "grouped": long}
    saved["interleaved"] = long.iloc[np.argsort(np.arange(1200) % 400, kind="stable")]
    [frame] = read_recordings(written(saved[form]))
    np.testing.assert_array_equal(frame, table[SENSORS])
    assert frame.index.tolist() == table["time"].tolist()


def test_the_hour_that_repeats_is_no_incident_and_no_gap():
    table = loop(1200, pd.Timestamp("2025-10-25 10:00", tz="Europe/Berlin"))
    table["time"] = table["time"].dt.tz_localize(None)
    monitor = Monitor().fit(read_recordings(written(table[:800])))
    review = monitor.review(read_recordings(written(table[800:])))
    assert review.healthy and review.gaps.empty
    steady = table[800:].set_index(pd.date_range("2025-01-01", periods=400, freq="min"))[SENSORS]
    np.testing.assert_allclose(review.rows["score"], monitor.score_samples(steady))
    review.to_html("today.html")
    assert "one recording after another" not in Path("today.html").read_text()


def test_rows_that_are_merely_out_of_order_are_sorted():
    table = loop(300, "2031-03-01 00:00")
    for rows in np.r_[0:100, 130:200, 100:130, 200:300], np.r_[0:50, 51, 50, 52:300]:
        np.testing.assert_array_equal(read_recordings(written(table.iloc[rows]))[0], table[SENSORS])


def test_unclear_dates_are_asked_about_and_the_answer_is_kept():
    days = pd.to_datetime(["2031-01-02", "2031-02-01", "2031-03-05", "2031-04-04", "2031-05-03"])
    table = loop(50).assign(time=days.repeat(10) + pd.to_timedelta(np.arange(50) % 10, "min"))
    written(table, date_format="%m/%d/%Y %H:%M")
    assert "--dates" in commonspace("fit log.csv -o m.model", succeeds=False)
    commonspace("fit log.csv --dates mdy -o m.model")
    [frame] = read_recordings("log.csv", model=load("m.model"))
    assert frame.index.tolist() == table["time"].tolist()


def test_the_time_column_and_the_encoding_are_kept_in_the_model():
    table = loop(100).rename(columns={"flow": "Größe"})
    table["logged"] = table["time"] + pd.Timedelta(days=1)
    written(text(*lines_of(table.rename(columns={"heat": "Kühlung"})), encoding="cp850"))
    assert "--encoding" in commonspace("fit log.csv -o m.model", succeeds=False)
    commonspace("fit log.csv --encoding cp850 --time logged -o m.model")
    commonspace("update m.model log.csv -o m.model")
    [frame] = read_recordings("log.csv", model=load("m.model"))
    assert list(frame) == ["Größe", "Kühlung", "speed"] and frame.index.name == "logged"


def test_a_stray_byte_garbles_nothing_else():
    content = text(*lines_of(TABLE.rename(columns={"heat": "Δ heat °C"}).assign(note="ok")))
    [frame] = read_recordings(written(content.replace(b"ok", b"5\xb0", 1)))
    assert list(frame) == ["flow", "Δ heat °C", "speed"]


def test_a_folder_with_a_file_for_each_sensor_is_read_as_views():
    today = loop(200, "2031-03-02", seed=1)
    today.loc[90:139, "heat"] += 30
    for folder, table in ("normal", loop(600)), ("today", today):
        for name in SENSORS:
            written(table[["time", name]].rename(columns={name: "value"}), f"{folder}/{name}.csv")
    assert "each is a view" in commonspace("fit normal -o m.model")
    assert incidents("score m.model today") == [("heat/value", "2031-03-02 01:30:00")]
    assert "3 recordings" in commonspace("fit normal --recordings -o m.model")
    for number in range(3):
        written(loop(100, seed=number), f"fleet/{number}.csv")
    assert "cover the same times, and are taken as recordings" in commonspace(
        "fit fleet -o m.model"
    )


def test_untidy_columns_are_sensors_or_are_carried_as_they_should_be():
    odd = {
        r"\\BOX\Disk(1)\% Idle Time": np.where(np.arange(120) < 119, 100, 98.5),
        "Runtime (h)": 4000 + np.arange(120) // 6,
        "status": np.where(np.arange(120) % 25, "", "131,131,132,131,131"),
        "bytes": [f"{n:,}" for n in 131_000_000_000 + np.arange(120) ** 3],
    }
    table = TABLE.assign(**odd, twin=TABLE["heat"] + 1).rename(columns={"twin": "heat"})
    recordings = read_recordings(written(table))
    assert list(recordings[0]) == [*SENSORS, next(iter(odd)), "bytes", "heat_2"]
    assert "suffix _2" in " ".join(recordings.notes)


def test_arff_text_keeps_its_quotes_commas_and_percent_signs():
    recordings = read_recordings(written(forms.text_forms(forms.readings())["weka.arff"], "a.arff"))
    assert recordings.as_read[0].carried["it's"][:4].tolist() == ["a, 'b' %", 'say "5"', "?", "x"]
