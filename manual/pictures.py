"""`python -m manual.pictures` draws the pictures in `docs/images`. It needs Chromium."""

import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from matplotlib.patches import Circle
from playwright.sync_api import sync_playwright

from commonspace import MSSVDD
from commonspace.reporting.items import Figure
from commonspace.reporting.render import COLOURS, save_figure
from manual.pages import ROOT

IMAGES = ROOT / "docs" / "images"
_REPORTS = {  # the example, the arguments of `fit`, the file to score, and the height in pixels
    "report": ("pump", "normal.csv", "today.csv", 715),
    "cycles": ("screws", "good_runs.csv --cycle run --false-alarm-rate 0.01", "new_runs.csv", 665),
}


def _draw_method(canvas: Any) -> None:
    """A real fit, on made-up moves of a robot whose two views have three columns each."""
    rng = np.random.default_rng(0)
    causes = np.vstack([rng.normal(size=(80, 2)), [[4.5, 2.5]]])
    X = causes @ rng.normal(size=(2, 6)) + rng.normal(0, 0.2, (81, 6))
    model = MSSVDD([3, 3], n_components=2, boundary="sphere").fit(X[:-1])
    points = np.hsplit(model.transform(X), 2)
    *of_views, common = canvas.subplots(1, 3)
    for view, (axes, name) in enumerate(zip(of_views, ["force", "torque"], strict=True)):
        for target, rows in (axes, X[:, 3 * view : 3 * view + 2]), (common, points[view]):
            target.scatter(*rows[:-1].T, s=12, color=COLOURS[view])
            target.scatter(*rows[-1], s=90, color=COLOURS[view], marker="X", edgecolor="black")
        axes.set_title(f"View {view + 1}: the {name} of each move")
        axes.annotate(
            "a faulty move",
            X[-1, 3 * view : 3 * view + 2],
            (0, 9),
            textcoords="offset points",
            ha="center",
        )
    common.add_patch(Circle(tuple(model.center_), model.radius_, fill=False, linestyle="--"))
    common.set(title="Both in one space, with a boundary")
    common.set_aspect("equal", "box")
    for axes in *of_views, common:
        axes.set(xticks=[], yticks=[])
        axes.margins(0.2)


def _commonspace(line: str) -> None:
    subprocess.run([Path(sys.executable).with_name("commonspace"), *line.split()], check=True)


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    save_figure(Figure("method", "", _draw_method, (8.4, 2.7)), IMAGES / "method.png")
    with TemporaryDirectory() as folder, chdir(folder), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, (example, training, new, height) in _REPORTS.items():
            _commonspace(f"example {example}")
            _commonspace(f"fit {training} -o {name}.model")
            _commonspace(f"score {name}.model {new} --report {name}.html")
            page = browser.new_page(viewport={"width": 1000, "height": height})
            page.goto(Path(f"{name}.html").resolve().as_uri())
            page.wait_for_timeout(2000)
            page.screenshot(path=IMAGES / f"{name}.png")


if __name__ == "__main__":
    main()
