"""The report, as a browser shows it."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from commonspace import Detector, Monitor
from commonspace.cli.judging import incidents_table, scores_table, worst_first
from commonspace.cli.report.expectation import Expectation
from commonspace.cli.report.health import health_of
from commonspace.cli.report.page import MOST_LISTED, report_page
from commonspace.cli.scored import Scored
from commonspace.detection.incidents.table import INCIDENT_COLUMNS, ROW_COLUMNS
from commonspace.io.models.archive import load
from commonspace.io.tables.clock import Clock

pytestmark = pytest.mark.xdist_group("report")  # so that one browser serves them all

STORED = Path(__file__).parent / "stored"
VIEWS = {"water": ["flow", "pressure"], "motor": ["current", "heat"]}
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


def plant(n_rows, seed):
    rng = np.random.default_rng(seed)
    demand = np.convolve(rng.normal(size=n_rows + 3), np.full(4, 0.5), "valid")
    values = [30, 5, 12, 70] + demand[:, None] + 0.3 * rng.normal(size=(n_rows, 4))
    times = pd.date_range("2026-03-01", periods=n_rows, freq="s")
    return pd.DataFrame(values, times, ["flow", "pressure", "current", "heat"])


def scored_by(detector, table, runs=()):
    """What `score` hands over. Any `runs` that are given replace the incidents."""
    numbers, clock = np.arange(len(table)) + 2, None
    if isinstance(table.index, pd.DatetimeIndex):
        times = pd.Series(table.index)
        clock = Clock(("time",), times.astype("string"), times)
    review = detector.review(table, positions=True)
    incidents = review.incidents
    if runs:
        blank = dict.fromkeys(INCIDENT_COLUMNS) | {
            "kind": "deviation",
            "episodes": 1,
            "severity": 1.0,
            "raised": 0,
        }
        incidents = pd.DataFrame([blank | run for run in runs])
    labels = np.asarray(clock.text) if clock else numbers
    as_typed = pd.DataFrame({name: labels[incidents[name].to_numpy(int)] for name in ROW_COLUMNS})
    incidents = worst_first(incidents_table(incidents, as_typed, clock is not None))
    scores = scores_table(detector, table, review.rows)
    carried = pd.DataFrame(index=scores.index)
    return Scored(
        "today.csv",
        detector,
        table,
        scores,
        incidents,
        clock,
        [0],
        numbers,
        carried,
        review.expected,
    )


@pytest.fixture(scope="module")
def monitor():
    return Monitor(VIEWS).fit(plant(3000, seed=0))


@pytest.fixture(scope="module")
def faulty(monitor):
    """Low flow from 00:10 to 00:17, a dead sensor from 00:25, and a gap of an hour at 00:40."""
    table = plant(3000, seed=1)
    table.iloc[600:1020, 0] -= 4
    table.iloc[1500:1700, 3] = np.nan
    table.index += pd.to_timedelta((np.arange(3000) >= 2400).astype(int), "h")
    return scored_by(monitor, table)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("There is no Chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report far from Greenwich. It must raise no error and make no request."""
    page, file = browser.new_page(timezone_id="Asia/Tokyo"), tmp_path / "report.html"
    page.set_default_timeout(15_000)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("console", lambda note: note.type == "error" and errors.append(note.text))

    def open_report(scored, width=1200):
        file.write_text(report_page(scored), encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(file.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_report
    page.close()
    assert (set(requests), errors) == ({file.as_uri()}, [])


def drawn(page, chart, name):
    """The data of one of a chart's glyphs."""
    script = "(chart, name) => chart.figure.renderers.find(r => r.name == name).data_source.data"
    return pd.DataFrame(page.locator(chart).evaluate(script, name))


def as_times(milliseconds):
    return pd.to_datetime(list(milliseconds), unit="ms")


def series(page, name):
    line = drawn(page, "#readings", name)
    return line["y"].set_axis(as_times(line["x"]))


def sensor_shown(page):
    return page.locator("#readings").evaluate("chart => chart.figure.left[0].axis_label.text")


def shown_range(page):
    script = "({figure}) => [figure.x_range.start, figure.x_range.end]"
    return page.locator("#timeline").evaluate(script)


def inked_share(page):
    """How much of the timeline its bars cover."""
    bars, (start, end) = drawn(page, "#timeline", "bars"), shown_range(page)
    return np.dot(bars["top"] - bars["bottom"], bars["right"] - bars["left"]) / (end - start)


def pixel(page, time, height):
    """Where a point of the timeline is on the screen."""
    script = """async (chart, [x, y]) => {
        chart.scrollIntoView();
        const {frame} = await chart.view, box = chart.getBoundingClientRect();
        return [box.x + frame.x_scale.compute(x), box.y + frame.y_scale.compute(y)];
    }"""
    x = pd.Timestamp(f"2026-03-01 {time}").timestamp() * 1000
    return page.locator("#timeline").evaluate(script, [x, height])


def test_a_click_on_an_incident_shows_its_readings_against_the_expected(show, faulty):
    page = show(faulty)
    line = page.locator("#incidents tbody tr", has_text="flow")
    line.click()
    expect(page.locator("#sentence")).to_contain_text(re.compile(r"flow read 2[2-4]\."))
    start, end = pd.to_datetime(line.locator("td").all_inner_texts()[:2])
    assert abs(start - pd.Timestamp("2026-03-01 00:10")).total_seconds() < 10
    assert abs(end - pd.Timestamp("2026-03-01 00:17")).total_seconds() < 10

    readings, expected = series(page, "reading"), series(page, "expected")
    assert np.allclose(readings, faulty.table["flow"][readings.index])
    assert (readings - expected)[start:end].median() == pytest.approx(-4, abs=0.2)
    assert (readings - expected)[:start].median() == pytest.approx(0, abs=0.2)

    following = page.locator("#sensors button").nth(1)
    following.click()
    assert sensor_shown(page) == (name := following.inner_text())
    assert np.allclose(series(page, "reading"), faulty.table[name][readings.index])


def test_the_timeline_marks_gaps_and_dead_sensors_and_zooms(show, faulty):
    page = show(faulty)
    gap, dead = (drawn(page, "#timeline", name).iloc[0] for name in ("gaps", "dead, frozen"))
    assert list(as_times(gap[["x0", "x1"]]).strftime("%T")) == ["00:40:00", "01:40:00"]
    assert list(as_times(dead[["x0", "x1"]]).strftime("%T")) == ["00:25:00", "00:28:20"]
    assert dead["label"] == "heat: dead"

    page.mouse.click(*pixel(page, "00:13:30", drawn(page, "#timeline", "incidents")["y0"][0]))
    expect(page.locator("#sentence")).to_contain_text("flow read")

    page.mouse.move(*pixel(page, "00:11", 0.5))
    page.mouse.down()
    page.mouse.move(*pixel(page, "00:16", 0.5), steps=3)
    page.mouse.up()
    assert inked_share(page) == pytest.approx(1, abs=0.02)


def test_a_healthy_file_looks_healthy_at_every_zoom_and_says_so(show):
    scored = scored_by(Monitor(VIEWS).fit(plant(50_000, seed=0)), plant(200_000, seed=2))
    page, alarms = show(scored), scored.scores["alarm"].set_axis(scored.table.index)
    expect(page.locator("#health")).to_contain_text("Looks healthy")
    assert drawn(page, "#timeline", "bars")["top"].max() < 0.15
    for _ in range(3):
        start, end = as_times(map(round, shown_range(page)))
        assert inked_share(page) == pytest.approx(alarms[start:end].mean(), rel=0.05)
        page.click("#zoom-in")


def test_text_stays_text_and_fits_a_phone(show):
    name, view, mode = "</script><b>flow</b> $$x$$", "<a href='x'>water</a>", "<i>new</i>"
    normal, table = (
        plant(600, seed).rename(columns={"flow": name}).assign(mode="on") for seed in (0, 1)
    )
    table.iloc[100:200, 0] += 6
    table.iloc[400:500, 4] = mode
    views = {view: [name, "pressure"], "motor": ["current", "heat", "mode"]}
    scored = scored_by(Monitor(views).fit(normal), table)
    page = show(replace(scored, source="<u>day</u>.csv"), width=390)
    expect(page.locator("h1")).to_have_text("<u>day</u>.csv")
    page.locator("#incidents tbody tr", has_text=mode).click()
    assert drawn(page, "#readings", "reading")["label"].str.endswith(mode).sum() == 100
    page.locator("#incidents tbody tr", has_text=view).first.click()
    assert sensor_shown(page) == name
    page.mouse.move(*pixel(page, "00:02:30", 0.5))
    expect(page.locator(".bk-tooltip-row-value").first).to_contain_text(view)
    assert page.locator("a, u").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_rows_with_no_time_are_listed_with_their_expected_values(show):
    normal, table = (plant(500, seed).reset_index(drop=True) for seed in (0, 1))
    true = table.loc[40, "current"]
    table.loc[40, "current"] = 25
    page = show(scored_by(Detector(VIEWS).fit(normal), table))
    row, sensor, reading, expected, *_ = page.locator("#rows tbody td").all_inner_texts()
    assert (row, sensor, reading) == ("42", "current", "25")
    assert float(expected) == pytest.approx(true, abs=1)
    expect(page.locator("#health")).to_contain_text("current read 25")


@pytest.mark.parametrize("kind", [Detector, Monitor])
def test_the_expected_range_holds_nearly_all_normal_readings(kind):
    table = plant(2000, seed=1)
    detector = kind(VIEWS).fit(plant(1000, seed=0))
    expectation = Expectation(detector, table, detector.review(table).expected)
    distances = np.abs(table - expectation.at(np.arange(2000), [0, 1, 2, 3], range(0)))
    margins = [expectation.margin(column) for column in range(4)]
    assert (distances <= margins).mean().between(0.975, 0.998).all()
    assert min(margins) > 2.5 * 0.3  # No other sensor can tell a reading's own noise.


@pytest.mark.parametrize("columns", [["heat"], ["flow", "heat", "mode"]])
def test_a_detector_has_closeups_and_is_not_healthy_with_a_dead_sensor(columns):
    normal, table = (plant(300, seed).assign(mode="on")[columns] for seed in (0, 1))
    table.iloc[7] = table.iloc[100:200, 0] = np.nan
    detector = Detector().fit(normal)
    assert "a sensor stopped giving readings" in report_page(scored_by(detector, table))
    run = {"start": 5, "end": 9, "view": detector.views_.names[0], "sensor": columns[-1]}
    assert f'"curves":[{{"sensor":"{columns[-1]}"' in report_page(scored_by(detector, table, [run]))


def test_many_alarms_without_an_incident_are_not_called_healthy(faulty):
    assert health_of(replace(faulty, incidents=faulty.incidents[:0])).level == "doubtful"


def test_a_view_keeps_its_colour_whatever_is_blamed(faulty):
    def colour_of_motor(scored):
        return report_page(scored).split("</i>motor</td>")[0].rsplit("background: ")[-1]

    alone = faulty.incidents[faulty.incidents["view"] == "motor"]
    reordered = replace(faulty, incidents=faulty.incidents[::-1])
    assert colour_of_motor(replace(faulty, incidents=alone)) == colour_of_motor(reordered)


def test_thousands_of_incidents_make_a_small_page_that_says_what_it_leaves_out(faulty):
    many = faulty.incidents.sample(5000, replace=True, random_state=0, ignore_index=True)
    page = report_page(replace(faulty, incidents=many))
    assert f"Only the worst {MOST_LISTED} of 5,000" in page and len(page) < 10e6
    assert '<meta name="generator" content="commonspace">' in page[:500]


@pytest.mark.parametrize(
    ("times", "shown"),
    [
        (pd.to_timedelta(np.arange(3000), "s"), '"kind":"time of day"'),
        (pd.to_timedelta(np.arange(3000), "h"), "time (hours)"),
        (np.arange(3000) / 4, '"kind":"number","title":"time"'),
        (np.arange(3000.0) % 2000, "one recording after another"),
    ],
)
def test_any_clock_gives_an_axis(faulty, times, shown):
    clock = replace(faulty.clock, times=pd.Series(times))
    assert shown in report_page(replace(faulty, clock=clock))


@pytest.mark.filterwarnings("ignore:X has feature names")
def test_an_old_detector_shows_its_view_and_asks_for_a_new_fit():
    detector = load(STORED / "format2" / "detector.model")
    names = getattr(detector, "feature_names_in_", None)
    table = pd.DataFrame(np.load(STORED / "answers.npz")["X"], columns=names)
    view = detector.views_.names[0]
    run = {"start": 2, "end": 4, "view": view, "kind": "deviation"}
    page = report_page(scored_by(detector, table, [run]))
    assert f"view {view} was out of the ordinary" in page and "Fit it again" in page
