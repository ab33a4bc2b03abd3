"""The MS-SVDD results of all data sets at a glance."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from commonspace.io.atomic import write_csv
from commonspace.reporting.items import Cell, Figure, Item, Section, Table, number
from commonspace.reporting.render import write_text
from commonspace.reporting.results import Results, title
from commonspace.studies.mssvdd.paper import METRICS, TIMES, PaperTables
from commonspace.studies.mssvdd.tables import EXPLANATIONS, explained

_VARIANTS = ("linear", "kernel", "npt")
_LEGEND_BELOW = {
    "loc": "upper center",
    "bbox_to_anchor": (0.5, -0.16),
    "handletextpad": 0,
    "columnspacing": 0.8,
}
_GM = ["gm_published", "gm"]
_LARGE = 0.04  # a difference in a gm that sums up many cells


def _metrics(paper: PaperTables) -> dict[str, float]:
    """The figures that `dvc metrics show` lists."""
    values = paper.variants.groupby("variant")["gm"].mean().add_suffix("_mean_gm").to_dict()
    values["best_gm"] = paper.variants["gm"].max()
    return {name: round(float(value), 4) for name, value in values.items()}


def _headline(papers: dict[str, PaperTables], note: str) -> Table:
    rows = [
        [Cell(title(name)), *map(number, paper.variants[_GM].max())]
        for name, paper in papers.items()
    ]
    columns = [("", "data set"), ("best MS-SVDD", "published"), ("best MS-SVDD", "ours")]
    note = (
        "As in the paper, this is the best of all regularizers, rules and variants, picked on the "
        f"test data. {note}"
    )
    return Table("headline", "Test gm", note, columns, rows)


def _agreement(papers: dict[str, PaperTables], note: str) -> Table:
    rows = []
    for name, paper in papers.items():
        groups = paper.variants.groupby("variant")[_GM]
        pairs = [groups.mean().loc[variant] for variant in _VARIANTS] + [groups.max().loc["linear"]]
        cells = []
        for variant, (theirs, ours) in zip([*_VARIANTS, "linear"], pairs, strict=True):
            difference = number(ours - theirs, "+.3f")
            if abs(ours - theirs) >= _LARGE:
                difference = explained(difference, name, "mssvdd", variant, ours - theirs)
            cells += [number(ours, ".3f"), number(theirs, ".3f"), difference]
        if paper.first:
            rows.append([Cell(title(name)), *cells])
    groups = [f"{variant} mean" for variant in _VARIANTS] + ["linear best"]
    columns = [("", "data set")] + [(g, label) for g in groups for label in ("ours", "pub.", "Δ")]
    note = f"Test gm over the 28 cells of each variant in Tables 7 to 11. {note}"
    return Table("agreement", "Agreement with the paper", note, columns, rows)


def _draw(papers: dict[str, PaperTables], canvas: Any) -> None:
    axes = canvas.subplots()
    for name, paper in papers.items():
        cells = paper.variants[paper.variants["variant"] == "linear"]
        if paper.first:
            label = title(name).replace(" features", "")
            axes.scatter(cells["gm_published"], cells["gm"], s=12, alpha=0.8, label=label)
    axes.axline((0, 0), slope=1, color="#777777", linewidth=0.8, zorder=0)
    axes.set(xlim=(0.3, 1), ylim=(0.3, 1), xlabel="published gm", ylabel="our gm")
    axes.set_title("Linear MS-SVDD, each regularizer and rule")
    if axes.collections:
        axes.legend(**_LEGEND_BELOW, ncols=3)


def _section(parts: Sequence[Results], papers: dict[str, PaperTables]) -> Section:
    note = parts[0].profile_note
    caption = "Our cells against the published ones."
    figure = Figure("headline", caption, partial(_draw, papers), (5.5, 4.6))
    counted = [part for part in parts if papers[part.part].first] or parts
    runs = pd.DataFrame([part.run for part in counted]).sum(numeric_only=True)
    text = (
        "The results of Sohrab, Raitoharju, Iosifidis and Gabbouj, Multimodal Subspace Support "
        "Vector Data Description, beside ours. The paper's splits are unpublished, so agreement is "
        f"statistical. On {', '.join(title(part.part) for part in counted)}, our search covered "
        f"{runs['settings_covered']:,.0f} settings and folds with "
        f"{runs['fits_computed']:,.0f} fits, in {runs['wall_seconds'] / 60:.1f} minutes on "
        f"{parts[0].run['hardware']}."
    )
    items: list[Item] = [_headline(papers, note), figure, _agreement(papers, note), *EXPLANATIONS]
    return Section("The MS-SVDD paper", text, items)


def summarise(parts: Sequence[Results], fair: Sequence[Results], folder: Path) -> Section:
    """Write all data sets' scores, times and metrics to `folder`, and give their headline."""
    papers = {part.part: PaperTables.of(part) for part in parts}
    for kind, values in ("scores", METRICS), ("times", TIMES):
        rows = pd.concat(paper.export(name, values) for name, paper in papers.items())
        write_csv(rows.sort_values("table", kind="stable"), folder / f"mssvdd_{kind}.csv")
    metrics = {name: _metrics(paper) for name, paper in papers.items()}
    for part in fair:
        gm = part.table("splits").query("method == 'mssvdd'")["gm"].mean()
        metrics.setdefault(part.part, {})["fair_gm"] = round(float(gm), 4)
    write_text(json.dumps(metrics, indent=2) + "\n", folder / "metrics.json")
    return _section(parts, papers)
