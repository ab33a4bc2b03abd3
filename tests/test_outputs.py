"""What the commands write: nothing of a person's is replaced, and nothing is lost in silence."""

import gzip
import json
import os
import shlex
import subprocess
import sys
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

from commonspace import CFA, SVDD, Detector, MvDA, SupCFA, load, save
from commonspace.cli import fitting
from commonspace.cli.app import app
from commonspace.cli.arguments import Input
from commonspace.core.errors import InputError
from commonspace.io.locking import taking_turns
from commonspace.io.outputs import table_writer
from commonspace.io.overwriting import check_outputs
from commonspace.io.tables.formats import Options
from conftest import ROOT, correlated_views

SENSORS = ["a", "b", "c", "d"]
FORMATS = ["csv", "tsv", "csv.gz", "jsonl", "jsonl.gz", "parquet", "xlsx"]
SCORES = "score,p_value,alarm,blame,empty_cells,sensor"
INCIDENTS_OF_0_3 = "start,end,rows,p_value,view,sensor,reading,expected,kind"
INCIDENTS = f"{INCIDENTS_OF_0_3},raised,severity,others,episodes,ongoing,recording"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files and limits")


def commonspace(line, exit_code=0):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


@pytest.fixture
def rows(rng, tmp_path, monkeypatch):
    """The rows of `today.csv`, on which `pump.model` was fitted."""
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(correlated_views(rng, 200, [2, 2]).round(4), columns=SENSORS)
    save(Detector().fit(table), "pump.model")
    table.insert(0, "id", [f"part {i}" for i in range(len(table))])
    table.to_csv("today.csv", index=False)
    return table


def table_headed(header):
    names = header.split(",")
    return pd.DataFrame([range(len(names))], columns=names)


def write_as_a_person(table, path):
    if path.suffix == ".xlsx":
        table.to_excel(path, index=False)
    elif path.suffix == ".parquet":
        table.to_parquet(path)
    elif ".jsonl" in path.suffixes:
        table.to_json(path, orient="records", lines=True)
    else:
        table.to_csv(path, index=False, sep="\t" if path.suffix == ".tsv" else ",")


def write_as_we_do(table, path):
    with table_writer(path) as write:
        write(table)


def assert_is_kept(path, line):
    before = path.read_bytes()
    assert "so it is not replaced" in commonspace(line, exit_code=1)
    assert path.read_bytes() == before


# Replacing files


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    ("option", "header"),
    [
        ("-o", "time,predicted flow,measured flow"),
        ("-o", "time,predicted,measured"),
        ("-o", "id,predicted"),
        ("-o", "id,predicted,score"),
        ("-o", "id,component_1"),
        ("-o", "alarm,p_value,score"),
        ("-o", f"id,{SCORES},my remark"),
        ("-o", INCIDENTS),
        ("--incidents", "start time,end time,sensor id,kind of work"),
        ("--incidents", "start,end,sensor,kind"),
        ("--incidents", f"{INCIDENTS_OF_0_3},my remark"),
        ("--incidents", f"id,{SCORES}"),
    ],
)
def test_a_persons_table_is_not_replaced(rows, suffix, option, header):
    write_as_a_person(table_headed(header), path := Path(f"mine.{suffix}"))
    assert_is_kept(path, f"score pump.model today.csv {option} {path}")


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    ("option", "header"),
    [
        ("-o", SCORES),
        ("-o", f'time,two\nlines,"ΔP",=sum,{SCORES},file'),
        ("--incidents", INCIDENTS_OF_0_3),
        ("--incidents", f"file,{INCIDENTS_OF_0_3}"),
        ("--incidents", f"file,{INCIDENTS},a later column"),
    ],
)
def test_a_table_of_this_or_another_release_is_replaced(rows, suffix, option, header):
    write_as_we_do(table_headed(header), path := Path(f"ours.{suffix}"))
    before = path.read_bytes()
    commonspace(f"score pump.model today.csv {option} {path}")
    assert path.read_bytes() != before


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_command_that_finds_no_incident_can_be_repeated(rows, suffix):
    line = f"score pump.model today.csv -o s.{suffix} --incidents i.{suffix} --json"
    assert [json.loads(commonspace(line))["incidents"] for _ in range(2)] == [[], []]


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    "model", [SVDD(), SupCFA([2, 2], 2), MvDA([2, 2]), CFA([2, 2], 2)], ids=repr
)
def test_predictions_replace_only_a_table_with_the_same_columns(rows, suffix, model):
    save(model.fit(rows[SENSORS], rows["a"] > rows["a"].median()), "other.model")
    rows = rows.assign(**{"=note": "x", "NA": "y"})
    path, contents = Path(f"out.{suffix}"), set()
    for n_rows in 200, 100:  # A job that is repeated usually has new rows.
        rows[:n_rows].to_csv("today.csv", index=False)
        commonspace(f"score other.model today.csv -o {path}")
        contents.add(path.read_bytes())
    assert len(contents) == 2
    for header in "day,predicted", "day,predicted,score", "day,component_1":
        path.unlink()
        write_as_we_do(table_headed(header), path)
        assert_is_kept(path, f"score other.model today.csv -o {path}")


def test_a_persons_csv_is_kept_even_if_it_has_the_columns_of_our_predictions(rows):
    save(SVDD().fit(rows[SENSORS]), "other.model")
    write_as_a_person(table_headed("id,predicted,score"), path := Path("mine.csv"))
    assert_is_kept(path, f"score other.model today.csv -o {path}")


def test_a_workbook_to_which_a_person_added_a_sheet_is_kept(rows):
    commonspace(line := "score pump.model today.csv -o s.xlsx")
    book = openpyxl.load_workbook("s.xlsx")
    book.create_sheet("My analysis")
    book.save("s.xlsx")
    assert_is_kept(Path("s.xlsx"), line)


def test_a_page_or_an_archive_that_only_resembles_ours_is_kept(rows):
    Path("mine.html").write_text("<!doctype html><title>Alarms in March</title>")
    assert_is_kept(Path("mine.html"), "score pump.model today.csv --report mine.html")
    with zipfile.ZipFile("mine.zip", "w") as archive:
        archive.writestr("model.json", '{"format": "layers-model"}')
    assert_is_kept(Path("mine.zip"), "fit today.csv -o mine.zip")


def test_models_of_earlier_releases_may_be_replaced():
    models = sorted((ROOT / "tests/stored").rglob("*.model"))
    assert models and all(check_outputs({"model": path}, []) is None for path in models)


# Losing nothing


@pytest.mark.parametrize("where", ["cell", "name"])
def test_text_too_long_for_excel_is_an_error(rows, where):
    long = "x" * 32_768
    rows = rows.rename(columns={"id": long}) if where == "name" else rows.replace("part 5", long)
    rows.to_csv("today.csv", index=False)
    said = commonspace("score pump.model today.csv -o s.xlsx", exit_code=1)
    assert "32,767 characters" in said and len(said) < 300 and not Path("s.xlsx").exists()
    assert ("row 1," if where == "name" else "row 7, column 'id'") in said


def test_excel_is_filled_to_its_limits_and_no_further(tmp_path):
    table = pd.DataFrame([["x" * 32_767, *range(16_383)]]).rename(columns="c{}".format)
    write_as_we_do(table, tmp_path / "full.xlsx")
    assert pd.read_excel(tmp_path / "full.xlsx", engine="calamine").equals(table)
    with pytest.raises(InputError, match="16,384 columns"):
        write_as_we_do(table.assign(score=1), tmp_path / "over.xlsx")
    assert [path.name for path in tmp_path.iterdir()] == ["full.xlsx"]


def times(*text):
    return pd.to_datetime(list(text), format="ISO8601")


EXACT = pd.DataFrame(
    {
        "nanoseconds": times("2024-01-02 03:04:05.123456789", "2024-01-02", None),
        "microseconds": times("2024-01-02 03:04:05.000001", "2024-01-02", None),
        "offset": times("2024-10-27 00:30Z", "2024-10-27 01:30Z", None).tz_convert("Europe/Paris"),
        "early": times("1850-01-02", "2024-01-02", None),
        "elapsed": pd.to_timedelta([1, -(10**9), None], unit="ns"),
        "arrow": times("2024-01-02 03:04Z", "2024-01-02 00:00Z", None).astype(
            "timestamp[us, tz=UTC][pyarrow]"
        ),
        "serial": pd.array([2**63 - 1, 1, None], "Int64"),
    }
)


@pytest.mark.parametrize("suffix", ["jsonl", "xlsx"])
def test_times_and_long_integers_keep_every_digit(tmp_path, suffix):
    write_as_we_do(EXACT.assign(row=range(3)), path := tmp_path / f"out.{suffix}")
    if suffix == "xlsx":
        names, *lines = openpyxl.load_workbook(path).active.values
        found = [dict(zip(names, line, strict=True)) for line in lines]
    else:
        found = list(map(json.loads, path.read_text().splitlines()))
    for name, cells in EXACT.items():
        parse = {"M": pd.Timestamp, "m": pd.Timedelta, "i": int}[cells.dtype.kind]
        assert [parse(line[name]) for line in found[:2]] == cells[:2].tolist(), name
        assert found[2][name] is None
    assert [line["offset"][-6:] for line in found[:2]] == ["+02:00", "+01:00"]


def test_times_that_excel_can_hold_stay_times(tmp_path):
    table = pd.DataFrame({"time": times("2024-01-02 03:04:05.250")})
    write_as_we_do(table, tmp_path / "out.xlsx")
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"].value == table["time"][0]


def test_excel_takes_dates_periods_and_infinities(tmp_path):
    day = pd.Timestamp("2024-01-02")
    columns = {"date": pd.array([day.date()], "date32[pyarrow]"), "month": [day.to_period("M")]}
    write_as_we_do(pd.DataFrame(columns | {"x": -np.inf, "n": 3}), tmp_path / "out.xlsx")
    _, row = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert row == (day, "2024-01", "-Infinity", 3)


def test_json_lines_hold_every_float_exactly_and_are_strict_json(rng, tmp_path):
    values = (rng.normal(size=600) * 10.0 ** np.arange(-300, 300)).tolist()
    table = pd.DataFrame({"x": [*values, np.inf, -np.inf, np.nan]})
    write_as_we_do(table, path := tmp_path / "out.jsonl.gz")
    lines = gzip.decompress(path.read_bytes()).splitlines()
    found = [json.loads(line, parse_constant=pytest.fail)["x"] for line in lines]
    assert found == [*values, "Infinity", "-Infinity", None]


# A full disk

# Past this limit on a file's size, a write fails as it does on a full disk.
WITH_LITTLE_ROOM = """
import resource, sys
from commonspace.cli.app import app
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
app(sys.argv[2:])
"""


@posix_only
@pytest.mark.parametrize(
    "line",
    [
        *(f"score pump.model today.csv -o out.{suffix}" for suffix in FORMATS),
        "score pump.model today.csv --incidents out.xlsx",  # It fails only as it is closed.
        "score pump.model today.csv --report out.html",
        "update pump.model today.csv -o pump.model",
    ],
)
def test_a_full_disk_is_one_line_and_leaves_no_file(rows, python, tmp_path, line):
    (temporary := tmp_path / "temporary").mkdir()
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    done = subprocess.run(
        [python, "-c", WITH_LITTLE_ROOM, "2000", *line.split()],
        env=os.environ | {"TMPDIR": str(temporary)},
        capture_output=True,
        text=True,
    )
    *steps, error = done.stderr.splitlines()
    assert done.returncode == 1 and all(step.endswith(" s)") for step in steps), done.stderr
    assert error.startswith("Error: ") and "too large" in error and line.split()[-1] in error
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


# No cache folder

DOUBLING = """
import os, pwd, resource, sys

if "no home" in sys.argv:
    del os.environ["HOME"]
    pwd.getpwuid = {}.__getitem__
from commonspace.solvers.compilation import compiled

if "full disk" in sys.argv:
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

@compiled
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


@pytest.fixture
def doubling(tmp_path):
    """Run a compiled function in a new process. Gives its answer, and the hits in the cache.

    Files stand where Numba would make its folders. Unlike permissions, they stop root too.
    """
    (tmp_path / "doubling.py").write_text(DOUBLING)
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    (tmp_path / "temporary").mkdir()
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "NUMBA_"))}
    environment |= {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "temporary")}

    def call(*arguments):
        command = [sys.executable, "doubling.py", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
        assert done.returncode == 0 and not done.stderr, done.stderr.decode()
        return tuple(map(int, done.stdout.split()))

    return call


@posix_only
def test_without_a_home_the_cache_is_in_the_temporary_folder(doubling, tmp_path):
    assert [doubling(), doubling("no home")] == [(42, 0), (42, 1)]
    assert not (tmp_path / "~").exists()


@posix_only
def test_a_temporary_folder_that_others_can_write_to_is_no_cache(doubling, tmp_path):
    (shared := tmp_path / f"temporary/commonspace-cache-{os.geteuid()}").mkdir()
    shared.chmod(0o777)
    assert doubling() == (42, 0) and not list(shared.iterdir())


@posix_only
def test_a_full_cache_folder_stops_nothing(doubling):
    assert doubling("full disk") == (42, 0)


# Updates at the same time


@pytest.mark.parametrize("second", ["pump.model", pytest.param("links/now", marks=posix_only)])
def test_two_updates_at_once_both_count(rows, monkeypatch, second):
    Path("links").mkdir()
    if second != "pump.model":
        Path(second).symlink_to("../pump.model")
    before, both_have_read = set(Path().rglob("*")), threading.Barrier(2)

    def save_late(model, path):
        with pytest.raises(threading.BrokenBarrierError):  # They must never be here together.
            both_have_read.wait(timeout=1)
        save(model, path)

    def update(name):
        given = Input([Path("today.csv")], Options(), None)
        fitting.update(Path(name), given, Path(name), keep_faults=False, stretch=None)

    monkeypatch.setattr(fitting, "save", save_late)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(update, ["pump.model", second]))
    assert load("pump.model").model_.sample.n_seen == 3 * len(rows)
    assert set(Path().rglob("*")) == before


def test_many_writers_take_turns_although_the_lock_file_comes_and_goes(tmp_path):
    (counter := tmp_path / ("long name " * 25).strip()).write_text("0")

    def add_one(_):
        with taking_turns(counter):
            count = int(counter.read_text())
            time.sleep(0.001)
            counter.write_text(str(count + 1))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add_one, range(120)))
    assert counter.read_text() == "120" and list(tmp_path.iterdir()) == [counter]


def test_an_update_that_was_killed_or_failed_holds_up_no_other(rows, python):
    before = set(Path().iterdir())
    dying = (
        "import os, pathlib; from commonspace.io.locking import taking_turns\n"
        "with taking_turns(pathlib.Path('pump.model')): os._exit(9)"
    )
    assert subprocess.run([python, "-c", dying]).returncode == 9
    assert "does not exist" in commonspace("update pump.model no.csv -o pump.model", exit_code=1)
    assert "Added 200 rows" in commonspace("update pump.model today.csv -o pump.model")
    assert set(Path().iterdir()) == before
