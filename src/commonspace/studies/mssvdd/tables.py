"""The MS-SVDD paper's tables and figures for one data set."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from commonspace.reporting.items import Cell, Figure, Note, Section, Table, amount, number
from commonspace.reporting.results import Results, title
from commonspace.studies.mssvdd.paper import METRICS, ROW, TIMES, PaperTables

_SYMBOLS = {"C": "C", "beta": "β", "n_components": "d", "eta": "η"}
_BESIDE = "pub. is the published gm, and Δ is ours less that."
_GREY = "The grey numbers under each other score are the published value, and ours less that."
_RECOMPUTED = "The features are recomputed from the images, and are not the published ones."
_LARGE = 0.1  # a difference in one cell's gm

EXPLANATIONS = [
    Note(
        "kernel_variant",
        "Why the kernel variant scores above the paper's",
        "Our kernel variant centres its kernel matrix. An uncentred one has a constant feature "
        "that makes the step overshoot and drives the views apart. On SPECTF, centring is worth "
        "0.15 of mean gm. The published kernel columns may suffer from the same cause; we cannot "
        "check that. See The kernel variant, in docs/reproduction.md.",
    ),
    Note(
        "handwritten_linear",
        "Why linear MS-SVDD falls short on Handwritten",
        "Under the rules that look at the MOR view, cross-validation picks C=0.01. C bounds each "
        "point's weight, so it does not carry over from a fold to the larger training part: the "
        "refitted sphere can be five times as wide, and lets in more of the other digits. See "
        "Where we fall short, in docs/reproduction.md.",
    ),
    Note(
        "recomputed_features",
        "Why Caltech-7 differs",
        f"{_RECOMPUTED} Results on them are not a reproduction. See Caltech-7, in "
        "docs/reproduction.md.",
    ),
    Note(
        "other_differences",
        "Other large differences",
        "We know no particular cause for these. The paper's splits are unpublished, so ours are "
        "different ones, and some settings are chaotic: rounding alone changes their scores. See "
        "Stability and the defaults, in docs/mssvdd.md.",
    ),
]


def explained(cell: Cell, dataset: str, method: str, variant: str, difference: float) -> Cell:
    """The cell of a large difference from the paper, linked to one of `EXPLANATIONS`."""
    kernel, handwritten, recomputed, note = EXPLANATIONS
    if dataset == "caltech7":
        note = recomputed
    elif (method, variant) == ("mssvdd", "kernel") and difference > 0:
        note = kernel
    elif (dataset, method, variant) == ("handwritten", "mssvdd", "linear") and difference < 0:
        note = handwritten
    return replace(cell, explained_by=note.name)


def _scores(dataset: str, row: pd.Series, best: float) -> list[Cell]:
    cells = []
    for metric in METRICS:
        ours, theirs = row[metric], row[f"{metric}_published"]
        published, difference = number(theirs), number(round(ours, 2) - theirs, "+.2f")
        if metric == "gm":
            cells.append(number(ours, bold=round(ours, 2) == round(best, 2)))
            if round(abs(round(ours, 2) - theirs), 2) >= _LARGE:
                method, variant = row["method"], str(row.name)
                difference = explained(difference, dataset, method, variant, ours - theirs)
            if "comparable" in row:
                cells += [published, difference]
        else:
            aside = "" if pd.isna(theirs) else f"{published.text}\n{difference.text}"
            cells.append(Cell(number(ours).text, aside=aside))
    return cells


def _times(row: pd.Series, _: float) -> list[Cell]:
    cells = []
    for name in TIMES:
        ours, theirs = row[name], row[f"{name}_published"]
        cells.append(amount(ours))
        if "comparable" in row:
            cells += [amount(theirs), amount(ours - theirs, "+")]
    return cells


def _side_by_side(
    rows: pd.DataFrame,
    keys: list[str],
    labels: list[str],
    fill: Callable[[pd.Series, float], list[Cell]],
) -> tuple[list[tuple[str, str]], list[list[Cell]], int]:
    """A table's columns and rows, with one group of `labels` for each variant."""
    variants, best, body = list(rows["variant"].unique()), rows.groupby("variant")["gm"].max(), []
    for names, group in rows.groupby(keys, sort=False):
        cells = [Cell(title(name)) for name in names]
        if "ours_best" in group and group["ours_best"].any():
            cells[0] = Cell(f"{cells[0].text} †")
        by_variant = group.set_index("variant").reindex(variants)
        body.append(cells + [c for v, row in by_variant.iterrows() for c in fill(row, best[v])])
    columns = [("", key) for key in keys] + [(v, label) for v in variants for label in labels]
    return columns, body, len(keys)


def _classes(results: Results) -> Table:
    rows = []
    for part, group in results.table("classes").groupby("part"):
        total, group = (
            group["rows"].sum(),
            group.sort_values("rows", ascending=False, kind="stable"),
        )
        shares = ", ".join(f"{n / total:.0%} {label}" for _, label, n in group.to_numpy())
        rows.append([Cell(str(part)), Cell(str(total)), Cell(shares)])
    columns = [("", "problem"), ("", "rows"), ("", "classes")]
    note = f"The target classes are normal and ok. {results.profile_note}"
    return Table("table01", "Table 1. Robot: the five learning problems", note, columns, rows, 3)


def _draw_sensitivity(rows: pd.DataFrame, heading: str, canvas: Any) -> None:
    panels = canvas.subplots(1, len(_SYMBOLS), sharey=True)
    for axes, (parameter, symbol) in zip(panels, _SYMBOLS.items(), strict=True):
        points = rows[rows["parameter"] == parameter].reset_index()
        for metric in METRICS:
            width = 2.2 if metric == "gm" else 1.1
            axes.plot(points[metric], marker="o", markersize=2.5, linewidth=width, label=metric)
        for position in points.index[points["selected"]]:
            axes.axvline(position, color="#777777", linestyle=":", zorder=1)
        axes.set_xticks(points.index, [f"{value:g}" for value in points["value"]], rotation=60)
        axes.set(xlabel=symbol, ylim=(-0.02, 1.02))
    canvas.align_xlabels()
    panels[0].set_ylabel("test score")
    canvas.suptitle(heading)
    canvas.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")


def _figures(results: Results) -> Iterator[Figure]:
    for names, rows in results.table("sensitivity").groupby(
        ["regularizer", "decision"], sort=False
    ):
        heading = f"Linear MS-SVDD on {title(results.part)}: {', '.join(names)}"
        caption = f"{heading}. One parameter moves; the others keep their selected (dotted) values."
        draw = partial(_draw_sensitivity, rows, heading)
        series = f"Sensitivity to C, β, d and η on {title(results.part)}"
        name = f"sensitivity_{'_'.join(names)}"
        yield Figure(name, caption, draw, (10, 3), series, ", ".join(names))


def section(results: Results) -> Section:
    paper, name, run = PaperTables.of(results), title(results.part), results.run
    note = results.profile_note
    if results.part == "caltech7":
        note = f"{_RECOMPUTED} {note}"
    marks = {"comparable": True} if paper.first else {}
    comparison, variants = paper.comparison.assign(**marks), paper.variants.assign(**marks)
    beside, extra = (f"{_BESIDE} ", ["pub.", "Δ"]) if paper.first else ("", [])

    def table(offset: int, kind: str, heading: str, remark: str, *layout: Any) -> Table:
        n = paper.number(offset)
        file, prefix = (f"table{n:02}", f"Table {n}. ") if n else (kind, "")
        aside = _GREY if paper.first and kind != "times" else ""
        parts = file, f"{prefix}{name}: {heading}", remark + note, *_side_by_side(*layout)
        return Table(*parts, aside=aside)

    best = (
        "† marks our best linear and non-linear MS-SVDD rows, picked on the test data as the "
        "paper's are. Non-linear MS-SVDD is the better of kernel and npt. "
    )
    clock = f"Milliseconds on one of {run['hardware']}. "
    if paper.first:
        clock += "The published times are from MATLAB R2019a at 2.8 GHz, and Δ is ours less those. "
    scores, times = [*METRICS, *extra], ["train", *extra, "test", *extra]
    fill = partial(_scores, results.part)
    items: list[Table | Figure] = [_classes(results)] if results.part == "robot" else []
    items += [
        table(0, "comparison", "test scores", best + beside, comparison, ROW, scores, fill),
        table(5, "variants", "every form of MS-SVDD", beside, variants, ROW[2:], scores, fill),
        table(10, "times", "training and test times", clock, comparison, ROW, times, _times),
        *(_figures(results) if results.has("sensitivity") else ()),
    ]
    text = (
        f"The search covered {run['settings_covered']:,} settings and folds with "
        f"{run['fits_computed']:,} fits, and the evaluation took {run['wall_seconds']:.0f} s. "
        "The best gm of each variant is bold."
    )
    if paper.first:
        text += f" A difference in gm of {_LARGE} or more links to what we know of its cause."
    return Section(name, text, items)
