"""The report, as a browser shows it."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from commonspace import Detector, Monitor, read_recordings
from commonspace.incident_report.page import MOST_LISTED, report_page
from commonspace.io.models.archive import load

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


def with_incidents(review, incidents):
    return replace(review, summary=replace(review.summary, incidents=incidents))


def table_of(review):
    return review.details.sources[0].table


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
    return monitor.review(table)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("There is no Chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def show(browser, tmp_path, request):
    """Opens a report far from Greenwich. It must raise no error and make no request."""
    is_touched = "touch" in request.node.name
    page, file = (
        browser.new_page(timezone_id="Asia/Tokyo", has_touch=is_touched),
        tmp_path / "report.html",
    )
    page.set_default_timeout(15_000)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("console", lambda note: note.type == "error" and errors.append(note.text))

    def open_report(review, width=1200):
        review.to_html(file)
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
    expect(page.locator("#sentence")).to_contain_text(re.compile(r"flow reads 2[2-4]\."))
    start, end = pd.to_datetime(line.locator("td").all_inner_texts()[:2])
    assert abs(start - pd.Timestamp("2026-03-01 00:10")).total_seconds() < 10
    assert abs(end - pd.Timestamp("2026-03-01 00:17")).total_seconds() < 10

    readings, expected = series(page, "reading"), series(page, "expected")
    assert np.allclose(readings, table_of(faulty)["flow"][readings.index])
    assert (readings - expected)[start:end].median() == pytest.approx(-4, abs=0.2)
    assert (readings - expected)[:start].median() == pytest.approx(0, abs=0.2)
    assert page.locator("#sensors button").all_inner_texts() == ["flow"]


def test_the_sensors_that_are_off_are_next_to_blame(show, monitor):
    table = plant(1000, seed=1)
    table.iloc[400:600, [0, 2]] += [40, 20]
    page = show(monitor.review(table))
    assert page.locator("#sensors button").all_inner_texts() == ["flow", "current"]
    page.locator("#sensors button").nth(1).click()
    assert sensor_shown(page) == "current"
    readings = series(page, "reading")
    assert np.allclose(readings, table["current"][readings.index])


def test_the_timeline_marks_gaps_and_dead_sensors_and_zooms(show, faulty):
    page = show(faulty)
    gap, dead = (drawn(page, "#timeline", name).iloc[0] for name in ("gaps", "dead, frozen"))
    assert list(as_times(gap[["x0", "x1"]]).strftime("%T")) == ["00:40:00", "01:40:00"]
    assert list(as_times(dead[["x0", "x1"]]).strftime("%T")) == ["00:25:00", "00:28:20"]
    assert dead["label"] == "heat: dead"

    page.mouse.click(*pixel(page, "00:13:30", drawn(page, "#timeline", "incidents")["y0"][0]))
    expect(page.locator("#sentence")).to_contain_text("flow reads")

    page.mouse.move(*pixel(page, "00:11", 0.5))
    page.mouse.down()
    page.mouse.move(*pixel(page, "00:16", 0.5), steps=3)
    page.mouse.up()
    assert inked_share(page) == pytest.approx(1, abs=0.02)


def test_a_healthy_file_looks_healthy_at_every_zoom_and_says_so(show):
    review = Monitor(VIEWS).fit(plant(50_000, seed=0)).review(plant(200_000, seed=2))
    page, alarms = show(review), review.rows["alarm"]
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
    table.attrs["source"] = "<u>day.csv"
    page = show(Monitor(views).fit(normal).review(table), width=390)
    expect(page.locator("h1")).to_have_text("<u>day.csv")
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
    page = show(Detector(VIEWS).fit(normal).review(table))
    row, sensor, reading, expected, *_ = page.locator("#rows tbody td").all_inner_texts()
    assert (row, sensor, reading) == ("40", "current", "25")
    assert float(expected) == pytest.approx(true, abs=1)
    expect(page.locator("#health")).to_contain_text("current reads 25")


@pytest.mark.parametrize("kind", [Detector, Monitor])
def test_the_expected_range_holds_nearly_all_normal_readings(kind):
    table = plant(2000, seed=1)
    review = kind(VIEWS).fit(plant(1000, seed=0)).review(table)
    margins = review.details.normal.margins
    assert (np.abs(table - review.expected) <= margins).mean().between(0.975, 1, "left").all()
    assert min(margins) > 2.5 * 0.3 and max(margins) < 4 * 0.3  # Each reading's noise is 0.3.


@pytest.mark.parametrize("columns", [["heat"], ["flow", "heat", "mode"]])
def test_a_detector_has_closeups_and_is_not_healthy_with_a_dead_sensor(columns):
    normal, table = (plant(300, seed).assign(mode="on")[columns] for seed in (0, 1))
    table.iloc[7] = table.iloc[100:200, 0] = np.nan
    page = report_page(Detector().fit(normal).review(table))
    assert f"{columns[0]} is dead" in page and "Looks healthy" not in page
    assert f'"curves":[{{"sensor":"{columns[0]}"' in page


def test_many_alarms_without_an_incident_are_not_called_healthy(faulty):
    page = report_page(with_incidents(faulty, faulty.summary.incidents[:0]))
    assert 'class="doubtful"' in page and "Looks healthy" not in page


def test_a_view_keeps_its_colour_whatever_is_blamed(faulty):
    def colour_of_motor(incidents):
        page = report_page(with_incidents(faulty, incidents))
        return page.split("</i>motor</td>")[0].rsplit("background: ")[-1]

    incidents = faulty.summary.incidents
    assert colour_of_motor(incidents[incidents["view"] == "motor"]) == colour_of_motor(incidents)


def test_thousands_of_incidents_make_a_small_page_that_says_what_it_leaves_out(faulty):
    many = faulty.summary.incidents.sample(5000, replace=True, random_state=0, ignore_index=True)
    page = report_page(with_incidents(faulty, many))
    assert f"Only the worst {MOST_LISTED} of 5,000" in page and len(page) < 10e6
    assert '<meta name="generator" content="commonspace">' in page[:500]


@pytest.mark.parametrize(
    ("times", "shown"),
    [
        ([f"00:{n // 60:02}:{n % 60:02}" for n in range(300)], '"kind":"time of day"'),
        (pd.to_timedelta(np.arange(300), "h"), "time (hours)"),
        (np.arange(300) / 4, '"kind":"number","title":"time"'),
        (1772323200 + np.arange(300), "2026-03-01 00:01:40+00:00 to 2026-03-01 00:03:19"),
    ],
)
def test_any_clock_gives_an_axis(monitor, tmp_path, times, shown):
    table = plant(300, seed=1).assign(time=times)
    table.iloc[100:200, 0] += 50
    table.to_parquet(tmp_path / "today.parquet", index=False)
    assert shown in report_page(monitor.review(read_recordings(tmp_path / "today.parquet")))


def test_incidents_name_their_files_and_say_if_they_go_on(show, monitor, tmp_path):
    for seed, rows in (1, slice(100, 200)), (2, slice(250, None)):
        table = plant(300, seed).rename_axis("time")
        table.iloc[rows, 0] += 50
        table.to_csv(tmp_path / f"pump {seed}.csv")
    page = show(monitor.review(read_recordings(tmp_path)))
    first, second = page.locator("#incidents tbody tr").all_inner_texts()
    assert "pump 1.csv" in first and "still going on" not in first
    assert "pump 2.csv" in second and "still going on" in second
    title = page.locator("#timeline").evaluate("chart => chart.figure.below[0].axis_label.text")
    assert "one recording after another" in title


@pytest.mark.filterwarnings("ignore:X has feature names")
def test_an_old_detector_shows_its_view_and_asks_for_a_new_fit(show):
    detector = load(STORED / "format2" / "detector.model")
    names = getattr(detector, "feature_names_in_", None)
    table = pd.DataFrame(np.tile(np.load(STORED / "answers.npz")["X"], (5, 1)), columns=names)
    table.iloc[10:40, 0] += 100
    said = show(detector.review(table)).locator("#health").inner_text()
    assert f"view {detector.views_.names[0]} is off" in said and "Fit it again" in said


def test_an_extreme_reading_stays_in_sight_and_flattens_no_chart(show, monitor):
    table = plant(3000, seed=1)
    table.iloc[600:1020, 0] -= 4
    table.iloc[800, 0] = table.iloc[2000, 2] = -9999
    page = show(monitor.review(table))
    for sensor in "flow", "current":
        expect(
            page.locator("tr, li", has_text=re.compile(f"{sensor}.*-9999", re.S))
        ).to_be_visible()
    page.locator("#incidents tbody tr", has_text="flow").first.click()
    page.select_option("#sensor-menu", "current")
    page.wait_for_function("() => byId('sensor').figure.y_range.end < 20")
    for chart, least in ("#readings", 20), ("#sensor", 5):
        assert page.locator(chart).evaluate("chart => chart.figure.y_range.start") > least
        assert drawn(page, chart, "far")["label"].str.contains("-9999").sum() == 1
    expect(page.locator("#sensor-legend [data-key=far]")).to_be_visible()


def test_any_sensor_of_a_healthy_file_can_be_seen_whole(show, monitor):
    page = show(monitor.review(table := plant(500, seed=3)))
    page.select_option("#sensor-menu", "heat")
    page.wait_for_function("() => byId('sensor').figure.y_range.start > 50")
    line = drawn(page, "#sensor", "reading").dropna()
    assert as_times(line["x"]).equals(table.index) and np.allclose(line["y"], table["heat"])


def test_a_pattern_is_told_as_one_and_drawn_beside_the_nearest_normal_one(show, rng):
    wave = 2 + 0.3 * np.sin(np.arange(4000) / 8) + 0.02 * rng.normal(size=4000)
    wave[3400:3550] = 2.2 + 1.6 * np.sin(np.arange(150))
    table = plant(4000, seed=0).assign(wave=wave)[["wave"]]
    page = show(Monitor().fit(table[:3000]).review(table[3000:]))
    expect(page.locator("#health")).to_contain_text(
        re.compile(r"pattern, between 0\.6\d* and 3\.8")
    )
    nearest = series(page, "nearest").dropna().to_numpy()
    assert len(nearest) >= 150 and np.isin(nearest.round(5), wave[:3000].round(5)).mean() > 0.99
    keys = page.locator("#closeup .legend > span:visible").all_inner_texts()
    assert keys == ["reading", "the most similar stretch in training", "incident"]


def test_charts_and_text_keep_the_clock_across_a_change_of_offset(show, tmp_path):
    times = pd.date_range("2026-03-28 20:00", periods=900, freq="min", tz="Europe/Berlin")
    table = plant(900, seed=1).set_axis(times.rename("time"))
    table.loc["2026-03-29 07:00":"2026-03-29 07:59", "flow"] += 50
    table.to_csv(tmp_path / "today.csv")
    monitor = Monitor().fit(plant(900, seed=0).set_axis(times))
    page = show(monitor.review(read_recordings(tmp_path / "today.csv")))
    expect(page.locator("#health")).to_contain_text("07:00:00+02:00 to 2026-03-29 07:59:00+02:00")
    line = drawn(page, "#readings", "reading")
    assert line["label"][line["y"] > 60].iloc[0].startswith("2026-03-29 07:00:00")
    script = """({figure}) => {
        const [axis, {start, end}] = [figure.below[0], figure.x_range];
        const {major} = axis.ticker.get_ticks_no_defaults(start, end, NaN, 8);
        return [major, axis.formatter.doFormat(major, {})];
    }"""
    ticks, labels = page.locator("#timeline").evaluate(script)
    local = as_times(ticks).tz_localize("UTC").tz_convert("Europe/Berlin")
    assert len({time.utcoffset() for time in local}) == 2
    for time, label in zip(local, labels, strict=True):
        assert label.startswith(time.strftime("%H:%M" if time.hour else "%Y-%m-%d"))


def test_the_keyboard_zooms_and_moves_the_timeline(show, faulty):
    page = show(faulty)
    whole = start, end = shown_range(page)
    page.focus("#zoom-all")
    page.keyboard.press("Tab")
    outline = "() => getComputedStyle(document.activeElement).outlineStyle"
    assert page.evaluate("document.activeElement.id") == "timeline"
    assert page.evaluate(outline) == "solid"
    for key in "+", "ArrowRight", "ArrowRight", "ArrowRight":
        page.keyboard.press(key)
    assert shown_range(page) == pytest.approx([(start + end) / 2, end], abs=1)
    page.keyboard.press("Home")
    assert shown_range(page) == whole


def test_touch_zooms_and_moves_the_timeline(show, faulty):
    page = show(faulty, width=390)
    height, session = pixel(page, "00:10", 0.5)[1], page.context.new_cdp_session(page)

    def swipe(*paths):
        for step, xs in enumerate(zip(*(np.linspace(*path, 6) for path in paths), strict=True)):
            points = [{"x": x, "y": height, "id": finger} for finger, x in enumerate(xs)]
            kind = "touchMove" if step else "touchStart"
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        return shown_range(page)

    whole, zoomed = shown_range(page), swipe((190, 110), (250, 330))
    assert np.diff(zoomed) < np.diff(whole) / 2
    moved = swipe((300, 150))
    assert moved[0] > zoomed[0] and np.diff(moved) == pytest.approx(np.diff(zoomed))


def test_a_list_that_scrolls_says_so(show, faulty):
    expect(show(faulty).locator(".more")).to_be_hidden()
    many = faulty.summary.incidents.sample(30, replace=True, random_state=0, ignore_index=True)
    expect(show(with_incidents(faulty, many)).locator(".more")).to_be_visible()
