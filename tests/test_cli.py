"""`commonspace fit` and `commonspace score`."""

import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from commonspace import Detector, load
from commonspace.cli.app import app
from conftest import correlated_views

NAMES = ["Accel x", "Accel y", "Inlet", "Outlet"]
FIT = "fit normal.csv --view 'vibration=Accel*' --view heat=inlet,outlet -o pump.model"
SCORE = "score pump.model today.csv -o scores.csv"


def commonspace(line, succeeds=True):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert (result.exit_code == 0) == succeeds, result.output
    return result.output


@pytest.fixture
def tables(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(correlated_views(rng, 160, [2, 2]).round(4), columns=NAMES)
    table.insert(0, "time", pd.date_range("2024-01-02", periods=160, freq="min").astype(str))
    table.insert(1, "id", [f"{i:04}" for i in range(160)])
    normal, today = table[:100], table[100:].reset_index(drop=True)
    today.loc[40:, "Inlet"] += 100
    normal.to_csv("normal.csv", index=False)
    today.to_csv("today.csv", index=False)
    return normal, today


def scores():
    return pd.read_csv("scores.csv", dtype={"id": str})


def test_fit_and_score_give_what_the_library_gives(tables):
    normal, today = tables
    said = commonspace(FIT)
    assert (
        "View heat: Inlet, Outlet" in said
        and "a Detector, because the rows have times, but" in said
    )
    commonspace(f"{SCORE} --report today.html")
    expected = Detector([2, 2]).fit(normal[NAMES]).assess(today[NAMES])
    assert scores()[["time", "id"]].equals(today[["time", "id"]])
    for column in "score", "p_value", "alarm":
        assert scores()[column].to_numpy() == pytest.approx(expected[column].to_numpy(float))
    assert (scores()["blame"][40:] == "heat").all()
    assert today["time"][40] in Path("today.html").read_text()


def test_a_commands_model_is_a_whole_detector(tables):
    normal, today = tables
    commonspace(FIT)
    loaded = load("pump.model")
    expected = Detector({"vibration": NAMES[:2], "heat": NAMES[2:]}).fit(normal[NAMES])
    assert type(loaded) is Detector
    assert vars(loaded).keys() == {*vars(expected), "file_options_"}
    assert loaded.get_params() == expected.get_params()
    assert loaded.p_values(today[NAMES]) == pytest.approx(expected.p_values(today[NAMES]))


@pytest.mark.parametrize("line", [FIT, SCORE])
def test_the_commands_import_nothing_of_the_experiments(tables, line):
    commonspace(FIT)
    program = [sys.executable, "-X", "importtime", Path(sys.executable).with_name("commonspace")]
    done = subprocess.run([*program, *shlex.split(line)], capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and imported & {"pandas", "hydra", "mlflow", "matplotlib"} == {
        "pandas"
    }


def test_without_views_it_says_which_columns_it_took(tables):
    output = commonspace("fit normal.csv --ignore outlet -o pump.model")
    assert "View all: Accel x, Accel y, Inlet\nNot used: time, id, Outlet" in output


def test_column_order_letter_case_and_format_do_not_matter(tables):
    commonspace(FIT)
    commonspace(SCORE)
    expected, other = scores()["score"], tables[1].iloc[:, ::-1].rename(columns=str.upper)
    other.to_csv("other.csv", sep=";", decimal=",", index=False)
    other.to_excel("other.xlsx", index=False)
    other.to_parquet("other.parquet")
    for suffix in "csv", "xlsx", "parquet":
        commonspace(f"score pump.model other.{suffix} -o scores.csv")
        assert scores()["score"].equals(expected)


def test_one_file_for_each_view(tables):
    commonspace(FIT)
    commonspace(SCORE)
    expected = scores()
    for table, prefix in zip(tables, ("", "new_"), strict=True):
        for view, names in ("vibration", NAMES[:2]), ("heat", NAMES[2:]):
            part = table[["time", "id", *names]].set_axis(["time", "id", "x", "y"], axis=1)
            part.to_csv(f"{prefix}{view}.csv", index=False)
    commonspace("fit vibration.csv heat.csv -o pump.model")
    named = "--view heat=new_heat.csv --view vibration=new_vibration.csv"
    for files in named, "new_heat.csv new_vibration.csv":
        commonspace(f"score pump.model {files} -o scores.csv")
        assert scores().drop(columns="sensor").equals(expected.drop(columns="sensor"))
        assert set(scores()["sensor"][40:]) == {"heat/x"}
    assert "a file for each view" in commonspace("score pump.model heat.csv -o s.csv", False)


def test_every_row_is_kept_and_empty_cells_are_counted(tables):
    today = tables[1]
    today.loc[1, "Inlet"], today.loc[2, NAMES[2:]], today.loc[3, NAMES] = np.nan, np.nan, np.nan
    today.to_csv("today.csv", index=False)
    commonspace(FIT)
    assert "7 empty cell(s); 1 row(s) had no" in commonspace(f"{SCORE} --report r.html")
    assert scores()["empty_cells"][:5].tolist() == [0, 1, 2, 4, 0]
    assert scores()["score"].isna().tolist() == [i == 3 for i in range(60)]


def test_a_text_column_that_a_view_names_is_an_operating_mode(tables):
    normal, today = (table.assign(Mode=np.resize(["Idle", "run"], len(table))) for table in tables)
    normal.loc[normal["Mode"] == "run", "Outlet"] += 50
    normal.loc[7, "Inlet"] = -9999
    today = normal[8:].assign(Mode=normal["Mode"].str.upper()).reset_index(drop=True)
    today.loc[:1, "Mode"] = "RUN", "cleaning"
    normal.to_csv("normal.csv", index=False)
    today.to_csv("today.csv", index=False)
    said = commonspace("fit normal.csv --view heat=Inlet,Outlet,mode -o pump.model")
    assert "1 training row(s) look faulty: 9." in said
    commonspace(SCORE)
    assert scores()["sensor"][:2].tolist() == ["Outlet", "Mode"]
    assert scores()["alarm"][2:].mean() < 0.1


def test_the_rate_can_be_changed_when_scoring(tables):
    commonspace(FIT)
    commonspace(f"{SCORE} --false-alarm-rate 0.5")
    assert scores()["alarm"].tolist() == (scores()["p_value"] < 0.5).tolist()


def test_a_persons_text_stays_text(tables):
    notes = ["=1+1", "@SUM(A1)", "-2.5", "<b>bold</b> $\\x$"] * 15
    tables[1].assign(**{"+note": notes, "score": 3}).to_csv("today.csv", index=False)
    commonspace("fit normal.csv --view '-<i>$\\x$=Inlet' -o pump.model")
    commonspace(f"{SCORE} --report today.html")
    assert scores()["'+note"][:4].tolist() == ["'=1+1", "'@SUM(A1)", "-2.5", notes[3]]
    assert scores()["blame"][50] == "'-<i>$\\x$" and (scores()["score_input"] == 3).all()
    page = Path("today.html").read_text()
    assert "<b>bold" not in page and "<i>$" not in page


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit normal.csv -o normal.csv", "would overwrite normal.csv"),
        ("fit normal.csv -o today.csv", "today.csv exists and holds no model"),
        ("score pump.model today.csv -o normal.csv", "normal.csv exists and holds no scores"),
        ("score pump.model today.csv --incidents normal.csv", "holds no incidents"),
        ("score pump.model today.csv --report normal.csv", "holds no report"),
        ("update pump.model today.csv -o normal.csv", "holds no model"),
        ("score pump.model today.csv -o s.xls", "Use .csv, .parquet, .jsonl or .xlsx"),
        ("score pump.model today.csv -o - --incidents -", "Only one output"),
        ("score pump.model - --report r.html", "A report needs all the rows"),
        ("score pump.model today.csv --labels fault", "no column of labels 'fault'"),
        ("fit normal.csv normal.csv -o m", "given twice"),
        ("score pump.model today.csv -o ./today.csv", "would overwrite today.csv"),
        ("score pump.model today.csv -o s.csv --report pump.model", "would overwrite pump.model"),
        ("score pump.model today.csv -o s.csv --report s.csv", "would overwrite s.csv"),
        ("score pump.model today.csv -o s.csv --report no/r.html", "folder no does not exist"),
        ("fit missing.csv -o m", "missing.csv does not exist"),
        ("fit normal.csv --view 'a=Pres*' -o m", "no column of measurements that matches 'Pres*'"),
        ("fit normal.csv --view a -o m", "should be NAME=COLUMNS"),
        ("fit normal.csv --ignore Inlt -o m", "no column 'Inlt'"),
        ("fit normal.csv --false-alarm-rate 0.001 -o m", "normal.csv: A false-alarm rate of 0.001"),
        ("score pump.model today.csv -o s.csv --false-alarm-rate 5", "false_alarm_rate"),
        ("score today.csv today.csv -o s.csv", "not a commonspace model"),
        ("score pump.model narrow.csv -o s.csv", "narrow.csv has no column 'Outlet'"),
        ("score pump.model wrong.csv -o s.csv", "wrong.csv, row 9, column 'Inlet': 'ERR'"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(tables, line, message):
    commonspace(FIT)
    tables[1].drop(columns="Outlet").to_csv("narrow.csv", index=False)
    wrong = tables[1].astype(object)
    wrong.loc[7, "Inlet"] = "ERR"
    wrong.to_csv("wrong.csv", index=False)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    output = commonspace(line, succeeds=False)
    assert message in output and output.count("\n") == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_help_loads_no_numerical_library():
    code = "import sys, commonspace.cli.app; print(*sys.modules)"
    assert "numpy" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
