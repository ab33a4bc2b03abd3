"""One HTML file that shows when the alarms came, and which view raised them."""

import base64
import io
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from commonspace.io.tables.selection import Selection
from commonspace.reporting.items import Cell, Figure, Table
from commonspace.reporting.render import COLOURS, html, save_figure

_MOST_POINTS = 4000
_BINS = 80
_WORST_ROWS = 20


def _draw(
    scores: pd.DataFrame, threshold: float, views: list[str], clock: pd.Series, canvas: Any
) -> None:
    top, bottom = canvas.subplots(2, sharex=True, height_ratios=[2, 1])
    n = len(scores)
    # A long file shows the worst row of each stretch, so that no alarm is hidden.
    stretch = np.arange(n) * min(n, _MOST_POINTS) // n
    shown = scores.loc[scores["score"].fillna(np.inf).groupby(stretch).idxmin()]
    calm = shown["score"][shown["blame"].isna()]
    top.scatter(calm.index, calm, s=5, color="#aab1b9")
    edges = np.unique(np.linspace(0, n, _BINS + 1).round()) - 0.5
    below, handles = np.zeros(len(edges) - 1), []
    for k, view in enumerate(views):
        colour, own = COLOURS[k % len(COLOURS)], shown[shown["blame"].eq(view).fillna(False)]
        top.scatter(own.index, own["score"], s=8, color=colour)
        blamed = np.flatnonzero(scores["blame"].eq(view).fillna(False))
        share = 100 * np.histogram(blamed, edges)[0] / np.diff(edges)
        handles.append(bottom.stairs(below + share, edges, baseline=below, fill=True, color=colour))
        below = below + share
    handles.append(top.axhline(threshold, color="#1c2127", linestyle="--", linewidth=0.9))
    top.set_yscale("symlog", linthresh=3, linscale=2)
    ticks = [t for t in (0, -1, -2, -3, -5, -10, -30, -100, -300) if t > 1.5 * shown["score"].min()]
    top.set_yticks(ticks, list(map(str, ticks)))
    top.set(
        ylabel="score (lower is stranger)", ylim=(1.15 * min(threshold, shown["score"].min()), 0.1)
    )
    positions = np.unique(np.linspace(0, n - 1, 6).astype(int))
    bottom.set_xticks(positions, [text[:26] for text in clock.iloc[positions]])
    bottom.set(xlabel=str(clock.name)[:60], ylabel="rows in alarm (%)", ylim=(0, 102))
    labels = [*(view[:30] for view in views), "alarm threshold"]
    canvas.legend(handles, labels, loc="outside upper center", ncols=min(len(labels), 7))


def _table(title: str, note: str, frame: pd.DataFrame, text_columns: int) -> Table:
    rows = [[Cell(text) for text in row] for row in frame.astype("string").fillna("").to_numpy()]
    return Table("", title, note, [("", str(name)) for name in frame], rows, text_columns)


def alarm_report(selection: Selection, scores: pd.DataFrame, threshold: float) -> str:
    sheet, carried = selection.files[0], selection.carried()
    numbers = pd.Series(sheet.cells.index, name="row of the file")
    clock = numbers.astype("string")
    if selection.clock:
        clock = selection.clock.text.rename(" ".join(selection.clock.columns))
    carried, numbers, clock, scores = (
        part.iloc[selection.time_order].reset_index(drop=True)
        for part in (carried, numbers, clock, scores)
    )

    counts = scores["blame"].value_counts()
    blamed = [view for view in selection.columns if view in counts]
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The tables spell out what the font lacks.
        draw = partial(_draw, scores, threshold, blamed, clock)
        save_figure(Figure("", "", draw, (11, 5)), image)

    shares = []
    for view in sorted(selection.columns, key=lambda view: -counts.get(view, 0)):
        when, count = clock[scores["blame"].eq(view).fillna(False)].tolist(), counts.get(view, 0)
        shares.append(
            {
                "view": view,
                "first alarm": when[0] if when else "",
                "last alarm": when[-1] if when else "",
                "alarms": f"{count:,}",
                "share": f"{count / max(1, counts.sum()):.0%}",
            }
        )
    worst = scores.dropna(subset="score").nsmallest(_WORST_ROWS, "score")
    context = [numbers, carried.iloc[:, :6], worst[["blame", "sensor"]]]
    figures = [worst["score"].map("{:.2f}".format), worst["p_value"].map("{:.2g}".format)]
    lowest = pd.concat([part.loc[worst.index] for part in context + figures], axis=1)
    tables = [
        _table(
            "The views' shares", "The view most to blame for each alarm.", pd.DataFrame(shares), 3
        ),
        _table("The worst rows", "The lowest scores first.", lowest, lowest.shape[1] - 2),
    ]
    return html(
        "alarms.html",
        title=f"Alarms in {', '.join(sheet.path.name for sheet in selection.files)}",
        alarms=int(counts.sum()),
        rows=int(scores["alarm"].count()),
        rate=10**threshold,
        empty=int(scores["empty_cells"].sum()),
        image=base64.b64encode(image.getvalue()).decode(),
        tables=tables,
    )
