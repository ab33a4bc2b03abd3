"""Every form of a table gives the same rows: to `fit`, to `score` and to `dataset=file`."""

import os
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import forms
from commonspace import Detector, load
from commonspace.core.errors import InputError
from commonspace.datasets.labelled import from_file
from commonspace.io.tables.formats import Options
from commonspace.io.tables.selection import Selection
from commonspace.recordings.matching import match_files
from forms import SENSORS, lines_of, text
from test_cli import commonspace

TABLE = forms.readings()
VALUES = TABLE[SENSORS].to_numpy()
BINARY = ["packed.zip", "arrays.npz", "array.npy", "narrow_view.mat", "v73.mat"]
BINARY += ["decimals.parquet", "parts", "hidden_sheet.xlsx"]
COLUMNS = {
    "wavelengths.csv": {"all": ["400", "410", "420"]},
    "aligned.dat": {"all": ["1", "2", "3"]},
    "array.npy": {"all": ["1", "2", "3"]},
    "windows.csv": {"all": ["flow", "heat °C", "speed"]},
    "arrays.npz": {"X": ["X_1", "X_2", "X_3"]},
    "narrow_view.mat": {"shake": ["shake_1", "shake_2"], "speed": ["speed"]},
    "v73.mat": {"force": ["force_1", "force_2"], "torque": ["torque"]},
}
NOTES = {
    "units_row.csv": "skipped row 2 ",
    "logger.dat": "skipped row 3, 4 ",
    "footer.csv": "skipped row 122 ",
    "padded_footer.csv": "skipped row 123 ",
    "joined.csv": "skipped row 72 ",
    "record_counter.csv": "a counter: RECORD",
    "clock_parts.csv": "a time: Day, Hour",
}


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return forms.write_forms(TABLE, tmp_path_factory.mktemp("forms"))


@pytest.fixture
def written(tmp_path):
    def write(content, name="log.csv"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


def select(path, **options):
    return Selection.from_table(path, {}, options=Options(**options))


@pytest.mark.parametrize("name", [*forms.text_forms(TABLE), *BINARY])
def test_every_form_gives_the_clean_result(paths, name, tmp_path):
    path, model, output = paths[name], tmp_path / "model", tmp_path / "scores.csv"
    label = {"aligned.dat": "4", "array.npy": "4"}.get(name)
    options = "--method detector --keep-faults" + (f" --ignore {label}" if label else "")
    said = commonspace(f"fit {path} -o {model} {options}")
    assert NOTES.get(name, "") in said
    columns = COLUMNS.get(name, {"all": SENSORS})
    assert load(model).views == columns

    commonspace(f"score {model} {path} -o {output}")
    widths = [len(own) for own in columns.values()]
    expected = Detector(widths).fit(VALUES).score_samples(VALUES)
    scores = pd.read_csv(output)["score"].to_numpy()
    assert scores == pytest.approx(expected[::-1] if name == "newest_first.csv" else expected)

    with warnings.catch_warnings(action="ignore"):
        data = from_file(
            str(path),
            label=label or (None if path.suffix in (".npz", ".mat", ".arff") else "label"),
        )
    assert np.array_equal(data.X, VALUES)
    assert np.array_equal(np.isin(data.y, ["ok", "1"]), TABLE["label"] == "ok")


@pytest.mark.parametrize(
    ("notes", "line"),
    [
        ({100: '"5 inch valve'}, 102),
        ({30: '"', 80: '"'}, 32),
        ({30: '"', 31: '"'}, 32),
        ({118: '"'}, 120),
        ({3: '"two\nlines"', 40: '"'}, 43),
    ],
)
def test_a_stray_quote_is_refused_at_its_line(written, notes, line):
    with pytest.raises(InputError, match=f"line {line}: a quote opens"):
        select(written(forms.with_notes(TABLE, notes)))


def test_a_stray_quote_is_found_in_a_file_of_many_blocks(written):
    rows = [f"{i},1.5,ok" for i in range(600_000)]
    rows[300] = '300,1.5,"ok'
    with pytest.raises(InputError, match="line 302: a quote opens"):
        select(written(text("a,b,note", *rows)))


@pytest.mark.parametrize("lines", [["id,a", "1,5.5,x", "2,6.5,y"], ["a,b", "1.5,2,3", "2.5,4,5"]])
def test_a_short_header_is_refused_where_the_names_could_shift(written, lines):
    with pytest.raises(InputError, match="header has 2 cells, but the rows have 3"):
        select(written(text(*lines)))


def test_thousands_are_not_scored_as_decimals(paths, written, tmp_path):
    rows = (f"{a:.0f};{b:.0f};{c / 1000:.3f}" for a, b, c in VALUES)
    path = written(text("flow;heat;speed", *rows))
    commonspace(f"fit {paths['clean.csv']} -o {tmp_path}/m")
    said = commonspace(f"score {tmp_path}/m {path} -o {tmp_path}/s.csv", succeeds=False)
    assert "row 2, column 'speed'" in said and "thousands" in said
    assert "read as decimals in: speed" in commonspace(f"fit {path} -o {tmp_path}/m")
    with pytest.raises(InputError, match=r"'1.002' seems to have a thousands separator"):
        select(written(text("a;b", "998;5", "1.002;7", "985;6"))).arrays()


def test_a_workbooks_own_numbers_keep_their_points_and_a_sheet_can_be_chosen(paths, tmp_path):
    table = pd.DataFrame({"a": [5.125, 4.375, 6.625], "b": ["60,3", "59,55", "61,34"]})
    table.to_excel(tmp_path / "a.xlsx", index=False)
    assert select(tmp_path / "a.xlsx").arrays()["all"][0].tolist() == [5.125, 60.3]
    hidden = select(paths["hidden_sheet.xlsx"], sheet="Lookup")
    assert hidden.arrays()["all"] == pytest.approx(3 * VALUES)
    with pytest.raises(InputError, match=r"no sheet 'x'. It has: 'lookup', 'readings'"):
        select(paths["hidden_sheet.xlsx"], sheet="x")


def test_the_views_order_does_not_follow_the_hash_seed(tmp_path):
    forms.save_v73(tmp_path / "v.mat", y=np.eye(4)[:, :1], **dict.fromkeys("fedcba", np.eye(4)))
    code = "from commonspace.datasets.labelled import *; print(*from_file('v.mat').views)"
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    said = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    assert said.split() == b"a b c d e f".split()


STEPS = np.arange(200)
NOISE = np.random.default_rng(0).random(200)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("RecNo", np.delete(np.arange(260), np.s_[::5])[:200], "a counter"),
        ("Zeile", 7000 - STEPS, "a counter"),
        ("n", STEPS % 128, "a counter"),
        ("x", STEPS * 0.02, "a counter"),
        ("Day", np.full(200, 14), "a time"),
        ("Hour", (STEPS // 4 + 20) % 24, "a time"),
        ("Minute", STEPS * 30 % 60, "a time"),
        ("Stunde", STEPS // 2 % 24, "a time"),
        ("Elapsed", STEPS + NOISE / 9, "a time"),
        ("secs", STEPS + NOISE / 9, "a time"),
        ("logged", 1.9e9 + 60 * STEPS, "a time"),
        ("spare", np.full(200, np.nan), "empty"),
        ("level", 20 + NOISE.cumsum(), None),
        ("T", 20 + NOISE.cumsum(), None),
        ("T", (20 + STEPS / 9).round(), None),
        ("NO", 20 + NOISE.cumsum(), None),
        ("pulses", (40 * NOISE).round().cumsum(), None),
        ("energy", 1.5e9 + (4000 * NOISE).round().cumsum(), None),
        ("setpoint", np.linspace(20, 80, 200), None),
        ("min", (50 * NOISE).round(), None),
        ("cycle time", NOISE, None),
        ("down time", np.where(NOISE > 0.96, NOISE, 0), None),
    ],
)
def test_counters_and_clocks_are_told_from_sensors_that_rise(written, name, values, reason):
    table = pd.DataFrame({"flow": NOISE[::-1], name: values})
    assert select(written(text(*lines_of(table)))).reasons() == ({reason: [name]} if reason else {})


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y/%m/%d %H:%M",
        "%d.%m.%Y %H:%M:%S,000",
        "%d/%m/%y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d-%b-%Y %H:%M:%S",
        "%b %d, %Y %H:%M",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y%m%d_%H%M%S",
    ],
)
def test_times_are_found_by_their_values_in_any_spelling(written, spelling):
    typed = TABLE["time"].dt.strftime(spelling)
    table = TABLE[SENSORS].assign(calibrated="2030-01-05 10:00", logged=typed)
    clock = select(written(text(*lines_of(table)))).clock
    assert clock.times.tolist() == TABLE["time"].tolist() and clock.text.tolist() == typed.tolist()


def test_times_may_be_split_counted_from_1970_or_shifted_by_an_offset(paths, written):
    times = TABLE["time"].dt
    seconds = (TABLE["time"] - pd.Timestamp(0)).dt.total_seconds()
    zones = [
        times.tz_localize("UTC").dt.tz_convert(zone).astype(str) for zone in ("+01:00", "+02:00")
    ]
    parts = {
        part: getattr(times, part.lower()) for part in ("Year", "Month", "Day", "Hour", "Minute")
    }
    for columns in (
        {"ts": seconds},
        {"at": 1000 * seconds},
        {"t": zones[0].where(TABLE.index < 50, zones[1])},
        parts,
    ):
        clock = select(written(text(*lines_of(TABLE[SENSORS].assign(**columns))))).clock
        assert clock.times.tolist() == TABLE["time"].tolist()
    for name in "date_and_time.csv", "validated_by.csv", "hidden_sheet.xlsx":
        assert select(paths[name]).clock.times.tolist() == TABLE["time"].tolist()
    clock = select(written(text(*lines_of(TABLE.assign(time=times.time))))).clock
    assert clock.order.tolist() == list(range(120))


def test_day_and_month_are_asked_about_only_if_the_order_depends_on_it(written):
    assert select(written(text("date,a", "01/03/2031,5", "02/03/2031,7"))).clock
    with pytest.raises(InputError, match="day or the month first"):
        _ = select(written(text("date,a", "01/02/2031,5", "02/01/2031,7"))).clock


def test_the_time_can_be_named_and_one_that_is_no_time_is_reported(written):
    path = written(text("time,when,a", "2031-03-01,9.5,5", "soon,3.5,7", "2031-03-03,4.5,6"))
    assert "row 3, column 'time': 'soon' is not a time" in select(path).notes()[0]
    named = select(path, time="When")
    assert named.columns == {"all": ["a"]} and named.time_order.tolist() == [1, 2, 0]
    with pytest.raises(InputError, match="'soon' is not a time"):
        _ = select(path, time="time").clock


def test_incidents_give_the_times_as_typed_and_in_their_order(paths, tmp_path):
    commonspace(f"fit {paths['clean.csv']} -o {tmp_path}/m --method detector")
    faulty = TABLE.assign(heat=TABLE["heat"] + 1000)
    for name, first, last in [
        ("newest_first.csv", "2031-03-01 23:00:00", "2031-03-02 00:59:00"),
        ("validated_by.csv", "2031-03-01 23:00:00", "2031-03-02 00:59:00"),
        ("date_and_time.csv", "01/03/2031 23:00:00", "02/03/2031 00:59:00"),
    ]:
        (tmp_path / name).write_bytes(forms.text_forms(faulty)[name])
        assert f"{first} to {last}" in commonspace(f"score {tmp_path}/m {tmp_path / name}")


def test_spreadsheet_errors_are_missing_and_counted(written):
    selection = select(written(text("a,b", "1.5,#DIV/0!", "#VALUE!,3.5", "2.5,4.5")))
    np.testing.assert_array_equal(selection.arrays()["all"][:2], [[1.5, np.nan], [np.nan, 3.5]])
    assert selection.notes() == ["2 spreadsheet error(s) such as #DIV/0! count as missing values."]


def test_an_encoding_can_be_named(written):
    path = written(text("поток,b", "1.5,2", "3,4.5", encoding="cp1251"))
    assert select(path, encoding="cp1251").columns == {"all": ["поток", "b"]}
    for wrong in "utf-8", "no such thing":
        with pytest.raises(InputError, match=f"cannot be read as {wrong}"):
            select(path, encoding=wrong)


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.json", "is JSON"), ("a.h5", "is HDF5"), ("a.tar.gz", "an archive"), ("a.bin", "not text")],
)
def test_a_format_that_is_not_read_is_named(written, name, message):
    with pytest.raises(InputError, match=message):
        select(written(bytes(9), name))


def test_arrays_of_objects_are_refused_and_unused_ones_named(tmp_path):
    np.savez(tmp_path / "a.npz", X=VALUES, about=np.array([{}]))
    with pytest.raises(InputError, match="only pickle reads"):
        select(tmp_path / "a.npz")
    np.savez(tmp_path / "a.npz", X=VALUES, cube=np.zeros((120, 2, 2)))
    assert "left out cube" in select(tmp_path / "a.npz").notes()[0]


def test_wide_files_are_read_up_to_the_limit(written, rng):
    table = pd.DataFrame(rng.normal(size=(3, 7000))).add_prefix("x")
    assert np.array_equal(select(written(text(*lines_of(table)))).arrays()["all"], table)
    with pytest.raises(InputError, match="limits are 100,000 columns"):
        select(written(text(*[",".join(["1.5"] * 100_001)] * 2)))


@pytest.mark.parametrize(
    ("views", "files", "order"),
    [
        ("s1 s10", "s10_new s1_new", [1, 0]),
        ("s1 s10", "s1_new s10_new", [0, 1]),
        ("heat heat_out", "heat_out2 heat2", [1, 0]),
        ("force_mon torque_mon", "torque_tue force_tue", [1, 0]),
        ("a b", "first data", [0, 1]),
        ("a b", "b_new other", [1, 0]),
        ("a b c", "c_new one two", None),
        ("left right", "left1 left2", None),
    ],
)
def test_files_are_matched_to_views_or_the_person_is_asked(views, files, order, tmp_path):
    views, files = views.split(), [tmp_path / f"{name}.csv" for name in files.split()]
    if order is None:
        with pytest.raises(InputError, match="--view"):
            match_files(files, views)
    else:
        assert match_files(files, views) == {v: files[i] for v, i in zip(views, order, strict=True)}


@pytest.mark.parametrize(
    ("common", "rare", "warns"),
    [
        ("ok", "ok.", True),
        ("ok", "ｏｋ", True),
        ("normal", "nromal", True),
        ("normal", "abnormal", False),
        ("1", "-1", False),
        ("ok", "nok", False),
    ],
)
def test_a_rare_label_that_resembles_a_common_one_gets_a_warning(written, common, rare, warns):
    path = written(text(*lines_of(TABLE.assign(label=[common] * 119 + [rare]))))
    with warnings.catch_warnings(record=True, action="always") as said:
        from_file(str(path), label="label")
    assert ["row 121" in str(warning.message) for warning in said] == ([True] if warns else [])


def test_a_path_needs_no_quotes(run, written, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    for name in "données.csv", "data (1).csv", "x.csv":
        written(forms.text_forms(TABLE)["units_row.csv"], name)
    paths = "dataset.path=données.csv,data (1).csv,~/x.csv"
    common = "dataset=file", "dataset.label=label", "dataset.target=ok", "tracking=null"
    done = run("-m", paths, *common, "method=ocsvm", "grid=tiny")
    assert done.stdout.count("Wrote") == 3, done.stderr
    assert "Warning: données.csv: skipped row 2" in done.stderr
    assert "in single quotes" in run(*common, "dataset.views={a:[Inlet (°C)]}").stderr


@st.composite
def saved_tables(draw):
    """A random table, and its bytes in a random mixture of forms."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, width = draw(st.integers(12, 260)), draw(st.integers(2, 6))
    values = (rng.normal(size=(n, width)) * 10.0 ** rng.integers(0, 5, width)).round(2)
    table = pd.DataFrame(values, columns=[f"Fühler{j}" for j in range(width)])
    names, separator = list(table), draw(st.sampled_from(",;\t| "))
    if separator != " " and width > 2 and draw(st.booleans()):
        table.iloc[rng.integers(n, size=3), 1] = np.nan
    values = table.to_numpy().copy()
    if draw(st.booleans()):
        table.insert(0, "RecNo", 500 + np.arange(n))
    if spelling := draw(
        st.sampled_from(
            [None, "%Y-%m-%dT%H:%M", "%d.%m.%Y %H:%M", "%m/%d/%y %H:%M", "%y-%m-%d %H:%M"]
        )
    ):
        table.insert(
            0, "ts", pd.date_range("2031-03-01 23:55", periods=n, freq="min").strftime(spelling)
        )
    newest_first = bool(spelling) and draw(st.booleans())
    decimal = "." if separator == "," else draw(st.sampled_from(".,"))
    options = {"sep": separator, "decimal": decimal, "quoting": draw(st.sampled_from([0, 1]))}
    header, *rows = lines_of(table[::-1] if newest_first else table, **options)
    heading = [*draw(st.sampled_from([[], ["Rig log"], ["Export of hall 3", ""]])), header]
    if draw(st.booleans()):
        heading.append(separator.join(["°C"] * table.shape[1]))
    for extra in draw(st.lists(st.sampled_from([[""], heading[-1:], heading]), max_size=2)):
        position = int(rng.integers(1, n))
        rows[position] = "\n".join([*extra, rows[position]])
    lines = "\n".join(
        [*heading, *rows, *draw(st.sampled_from([[], ["finished"], ["", "-- end --"]]))]
    )
    lines = lines.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))
    content = lines.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))
    if draw(st.booleans()):
        return names, values, "log.txt.gz", forms.gzip.compress(content)
    return names, values, "log.txt", content


@settings(max_examples=150)
@given(saved_tables())
def test_a_random_table_in_random_forms_is_read_back_equal(written, saved):
    names, values, name, content = saved
    selection = select(written(content, name))
    assert selection.columns == {"all": names}
    np.testing.assert_array_equal(selection.arrays()["all"][selection.time_order], values)


@pytest.mark.skipif(sys.platform != "linux", reason="caps its time and memory as Linux does")
def test_a_damaged_table_gives_a_table_or_one_line(tmp_path):
    command = [
        sys.executable,
        forms.__file__.replace("forms.py", "fuzz_reader.py"),
        tmp_path,
        "400",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert 50 < int(done.stdout) < 350
