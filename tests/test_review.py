"""The terminal, the JSON, the exit code, the page and Python all show one review."""

import json
import re
import shlex
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import machines
from commonspace import Detector, Monitor, load, read_recordings, save
from commonspace.cli.app import app
from commonspace.detection.rows.terms import RowTerms
from commonspace.detection.series.model import SeriesModel
from test_cli import commonspace


def pump(seed, n_rows=900):
    return machines.pump(np.random.default_rng(seed), n_rows).round(4).rename_axis("time")


def spoiled(table, rng):
    """With up to two of the things that go wrong in real files."""
    for fault in rng.choice(["none", "offset", "spike", "dead", "frozen", "gap", "noise"], 2):
        column, start = rng.integers(3), rng.integers(50, len(table) - 50)
        rows = slice(start, start + rng.integers(30, 300))
        if fault == "offset":
            table.iloc[rows, column] += rng.choice([2, 5, 100]) * table.iloc[:, column].std()
        elif fault == "spike":
            table.iloc[start, column] = rng.choice([-9999, 0])
        elif fault == "dead":
            table.iloc[rows, column] = np.nan
        elif fault == "frozen":
            table.iloc[rows, column] = table.iloc[start, column]
        elif fault == "gap":
            table = table.drop(table.index[rows])
        elif fault == "noise":
            table += 0.3 * table.std().to_numpy() * rng.normal(size=table.shape)
    return table


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module", params=[Detector, Monitor])
def model(request):
    return request.param({"all": ["flow", "pressure", "heat"]}).fit(pump(0, 2000))


def score(line, text=None):
    arguments = shlex.split(f"score pump.model {line} --fail-on-incident")
    return CliRunner().invoke(app, arguments, text, catch_exceptions=False)


def headline_of(page):
    return unescape(re.search('class="headline">(.*?)<', Path(page).read_text("utf-8"))[1])


@pytest.mark.parametrize("seed", range(1, 16))
def test_every_output_agrees_for_a_file_and_for_a_pipe(model, seed):
    save(model, "pump.model")
    spoiled(pump(seed), np.random.default_rng(seed)).to_csv("today.csv", index=seed % 5 > 0)
    review = model.review(read_recordings("today.csv"))
    n_incidents = len(review.incidents)

    printed, facts = score("today.csv --report today.html"), score("today.csv --json").stdout
    piped = score("- --json", Path("today.csv").read_bytes())
    facts, piped_facts = json.loads(facts), json.loads(piped.stdout)
    assert printed.exit_code == piped.exit_code == (3 if n_incidents else 0)
    assert len(re.findall(r"^ +\d+\. ", printed.stdout, re.MULTILINE)) == n_incidents
    assert len(facts["incidents"]) == n_incidents
    assert headline_of("today.html") == facts["headline"]
    assert ("Looks healthy" in printed.stdout) == ("Looks healthy" in facts["headline"])
    assert ("Looks healthy" in printed.stdout) == facts["healthy"] == review.healthy
    assert not (review.healthy and n_incidents)
    assert all(sentence in printed.stdout for sentence in facts["missing_data"])
    assert len(facts.pop("notes")) == len(piped_facts.pop("notes"))
    for table in "incidents", "extremes":
        ours, theirs = (pd.DataFrame(one.pop(table)) for one in (facts, piped_facts))
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-4)
    assert facts == piped_facts


@pytest.mark.parametrize("files", [["a.csv"], ["a.csv", "b.csv"]])
def test_five_lines_of_python_give_the_incidents_and_the_page_of_the_commands(files):
    pump(0, 2000).assign(anomaly=np.arange(2000) // 100 == 7).to_csv("normal.csv")
    for seed, name in enumerate(files, start=1):
        table = pump(seed).shift(seed, "D").assign(batch="x")
        table.iloc[300:400, 2] += 100
        table.to_csv(name)
    commonspace("fit normal.csv -o pump.model")
    score(f"{' '.join(files)} --report command.html --incidents incidents.csv")

    monitor = Monitor().fit(read_recordings("normal.csv"))
    review = monitor.review(read_recordings(files, recordings=True))
    review.to_html("python.html")

    assert Path("python.html").read_bytes() == Path("command.html").read_bytes()
    written = pd.read_csv("incidents.csv", parse_dates=["start"]).sort_values("start")
    assert len(written) == len(files) and written["sensor"].eq("heat").all()
    assert written["start"].tolist() == review.incidents["start"].tolist()
    assert load("pump.model").assess(table).equals(monitor.assess(table))


def test_each_row_is_scored_once(model, monkeypatch):
    save(model, "pump.model")
    (table := pump(1)).iloc[300:400, 2] += 100
    table.to_csv("today.csv")
    kind, name = (SeriesModel, "examine") if isinstance(model, Monitor) else (RowTerms, "__call__")
    original, counts = getattr(kind, name), []

    def counting(self, rows, *more, **options):
        counts.append(len(getattr(rows, "values", rows)))
        return original(self, rows, *more, **options)

    monkeypatch.setattr(kind, name, counting)
    score("today.csv -o scores.csv --incidents incidents.csv --report today.html")
    assert sum(count for count in counts if count != 2000) == len(table)  # 2,000 are the training.


def test_expected_values_have_one_rule(model):
    (table := pump(1)).iloc[300:400, 2] += 100
    pd.testing.assert_frame_equal(model.review(table).expected, model.expected(table))


@pytest.mark.parametrize("deviations", [40, 1e4])
def test_one_reading_far_off_is_never_healthy(model, deviations):
    table = pump(1)
    table.iloc[500, 2] += deviations * table["heat"].std()
    review = model.review(table)
    assert not review.healthy and "heat reads" in str(review)


def test_a_file_that_is_mostly_gap_says_so(model):
    table = pump(1, 1000)
    review = model.review(table.drop(table.index[200:740]))
    assert "no rows for 54% of the time" in str(review)
    assert review.gaps.iloc[0].tolist()[:3] == [table.index[199], table.index[740], 540 * 60]
    review.to_html("today.html")
    assert "no rows for 54% of the time" in Path("today.html").read_text("utf-8")


@pytest.mark.parametrize("machine", [machines.pump, machines.daily_cycle, machines.on_and_off])
def test_a_detector_raises_no_string_of_incidents_on_a_healthy_timed_file(machine):
    n_incidents = 0
    for seed in range(3):
        table = machine(np.random.default_rng(seed), 13_000)
        n_incidents += len(Detector().fit(table[:3000]).incidents(table[3000:]))
    assert n_incidents <= 1
