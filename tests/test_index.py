"""The index of the committed results, as a browser shows it."""

import pytest
from playwright.sync_api import expect

from commonspace.pipeline.report import section
from commonspace.reporting.index import index_page
from commonspace.reporting.results import Results
from commonspace.studies.mssvdd.headline import summarise
from conftest import ROOT
from test_report import browser  # noqa: F401

pytestmark = pytest.mark.xdist_group("report")


def test_a_reader_finds_their_way_round_the_widest_tables(browser, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(ROOT)
    results = ROOT / "results/standard"
    sections = {"headline": summarise([Results(results / "mssvdd/spectf")], [], tmp_path)}
    sections |= {name: section(results / name) for name in ("mssvdd/spectf", "fair/spectf")}
    (file := tmp_path / "index.html").write_text(index_page("Index", sections), encoding="utf-8")
    page = browser.new_page(viewport={"width": 1280, "height": 600})
    page.goto(file.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    targets = "links => links.every(link => document.getElementById(link.hash.slice(1)))"
    assert page.locator("a[href^='#']").evaluate_all(targets)
    ids = page.locator("[id]").evaluate_all("found => found.map(element => element.id)")
    assert len(ids) == len(set(ids))

    page.click("nav >> text=Table 11")
    page.evaluate("scrollBy(0, 400)")
    table = page.locator("h3:target ~ .scroll").first
    assert table.locator("thead").bounding_box()["y"] == pytest.approx(0, abs=1)
    page.set_viewport_size({"width": 390, "height": 600})
    label = table.locator("tbody .text").first
    before = label.bounding_box()["x"]
    table.evaluate("box => box.scrollTo(300, 0)")
    assert label.bounding_box()["x"] == pytest.approx(before, abs=1)
    assert label.bounding_box()["width"] < 390 / 3
    assert "ds1" in label.evaluate("cell => getComputedStyle(cell, '::after').content")

    table.locator("a[href='#kernel_variant']").first.click()
    expect(page.locator("h3:target")).to_contain_text("Why the kernel variant")
    page.click("nav >> text=Sensitivity")
    page.locator(".series a").first.click()
    assert page.locator("dialog img").bounding_box()["width"] > 2 * 390
    address = page.url
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()
    assert page.url == address
    page.close()
