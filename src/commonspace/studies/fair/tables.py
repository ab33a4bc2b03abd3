"""The fair protocol's tables: for one data set, and across all."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from commonspace.reporting.items import Cell, Figure, Item, Section, Table, number, with_spread
from commonspace.reporting.results import Results, title
from commonspace.reporting.scores import Comparison, Problem, scores_table
from commonspace.reporting.verdicts import across_data_sets, within_data_set

_METHODS = {
    "mssvdd": "MS-SVDD",
    "ssvdd": "S-SVDD",
    "mssvdd_sphere": "MS-SVDD, sphere",
    "ssvdd_sphere": "S-SVDD, sphere",
    "svdd": "SVDD",
    "ocsvm": "OC-SVM",
    "knn_loo": "kNN",
    "knn_views": "kNN by view",
    "lof_loo": "LOF",
    "mahalanobis": "no subspace",
}
_TERMS = (
    "Cross-validation makes every choice, from as many settings for each method, and no test row "
    "is a copy of a training row. MS-SVDD and S-SVDD use our ellipsoid, unless they say sphere. No "
    "subspace is each view's kernel Mahalanobis distance. It, LOF and both kinds of kNN set their "
    "thresholds on left-out rows. All methods scale their input by the same rules."
)
_TURNS = (
    "Where a set has no given target, its first five classes are the target in turn, with one "
    "split each and a smaller search. Means and spreads are then over those."
)
_DESIGN = (
    "The ellipsoid's form was settled on Robot, Ionosphere and SPECTF, and the scaling and the "
    "pooled rule on NGs, BBCSport, WebKB, HW2sources, Prokaryotic and MSRC, with other splits."
)
_PANELS_ACROSS = 7
TEST_TO_TRAIN = 0.3 / 0.7  # The protocol's test_size is 0.3.


def _short_title(name: str) -> str:
    return title(name).partition(" (")[0].partition(",")[0]


def _comparison(parts: Sequence[Results]) -> Comparison:
    problems = []
    for part in parts:
        rows = part.table("splits")
        repeats = [name for name in ("target", "split") if name in rows]
        gm = rows.pivot_table("gm", repeats, "method", sort=False).rename(columns=_METHODS)
        problems.append(Problem(part.part, _short_title(part.part), gm, TEST_TO_TRAIN))
    methods = list(dict.fromkeys(method for own in problems for method in own.scores))
    return Comparison("gm", False, methods, problems, [_TURNS, parts[0].profile_note])


def section(results: Results) -> Section:
    name, groups = title(results.part), results.table("splits").groupby("method", sort=False)
    mean, deviation = groups[["gm", "auc"]].mean(), groups[["gm", "auc"]].std()
    body = []
    for method, group in groups:
        counts = group["variant"][group["variant"] != ""].value_counts()
        cells = [Cell(_METHODS[method]), Cell(", ".join(f"{v} ({n})" for v, n in counts.items()))]
        for metric in mean:
            value, is_best = mean.at[method, metric], mean[metric].idxmax() == method
            cells.append(with_spread(value, deviation.at[method, metric], bold=is_best))
        body.append(cells)
    takes_turns = "target" in results.table("splits")
    repeats = "target classes" if takes_turns else "splits"
    note = f"Mean ± standard deviation over the {repeats}. {results.profile_note}"
    columns = [("", label) for label in ("method", "variant chosen (times)", "gm", "AUC")]
    table = Table("fair", f"{name}: the fair protocol", note, columns, body, 2)
    if takes_turns:  # The t-test is for splits of one problem.
        return Section(f"Fair: {name}", f"{_TERMS} {_TURNS}", [table])
    comparison = _comparison([results])
    tests = within_data_set(comparison.problems[0], comparison, "tests")
    return Section(f"Fair: {name}", _TERMS, [table, tests])


def _across(rows: pd.DataFrame, metric: str, heading: str, note: str) -> Table:
    means = rows.pivot_table(metric, "dataset", "method", sort=False)
    means.loc["mean"] = means.mean()
    body = [
        [
            Cell(title(name)),
            *(number(v, ".3f", bold=round(v, 3) == round(row.max(), 3)) for v in row),
        ]
        for name, row in means.iterrows()
    ]
    columns = [("", "data set"), *(("", _METHODS[method]) for method in means)]
    return Table(metric, heading, note, columns, body)


def _untuned(parts: Sequence[Results], note: str) -> Table:
    keys, metrics = ["boundary", "variant"], ["auc", "gm", "tpr"]
    by_set = (part.table("untuned").groupby(keys, sort=False)[metrics].mean() for part in parts)
    means = pd.concat(by_set).groupby(keys, sort=False).mean()
    body = [
        [*map(Cell, names), *(number(value, ".3f") for value in (auc, gm, 1 - tpr))]
        for names, (auc, gm, tpr) in means.sort_index(level=0, sort_remaining=False).iterrows()
    ]
    columns = [("", label) for label in ("boundary", "variant", "AUC", "gm", "targets rejected")]
    note = f"Means over the data sets and the fair protocol's splits, with nu=0.1. {note}"
    return Table("untuned", "MS-SVDD with its defaults", note, columns, body, 2)


def _draw(rows: pd.DataFrame, canvas: Any) -> None:
    groups = rows.groupby("dataset", sort=False)
    n_columns = min(len(groups), _PANELS_ACROSS)
    shape = -(-len(groups) // n_columns), n_columns
    panels = canvas.subplots(*shape, sharey=True, squeeze=False).ravel()
    for axes in panels[len(groups) :]:
        axes.remove()
    for axes, (name, results) in zip(panels, groups, strict=False):
        gm = results.groupby("method", sort=False)["gm"]
        for k, (mean, deviation) in enumerate(zip(gm.mean(), gm.std().fillna(0), strict=True)):
            axes.errorbar(mean, k, xerr=deviation, fmt="o", ms=4, color="C0" if k < 2 else "C6")
        axes.set_yticks(range(len(gm)), [_METHODS[method] for method, _ in gm])
        axes.set_title(_short_title(name))
        axes.locator_params(axis="x", nbins=3)
    panels[0].invert_yaxis()
    canvas.supxlabel(
        "test gm, ± one standard deviation over the splits or target classes", fontsize=9
    )


def overview(parts: Sequence[Results]) -> Section:
    rows, note = pd.concat(part.table("splits") for part in parts), parts[0].profile_note
    comparison = _comparison(parts)
    height = 3.2 * -(-len(parts) // _PANELS_ACROSS)
    items: list[Item] = [
        _across(
            rows, "gm", "Test gm under the fair protocol", f"{_TERMS} {_TURNS} {_DESIGN} {note}"
        ),
        Figure(
            "fair", "All methods on equal terms. Ours are blue.", partial(_draw, rows), (11, height)
        ),
        replace(scores_table(comparison), name="ranks", title="Test gm, with spreads and ranks"),
        *across_data_sets(comparison),
        _across(rows, "auc", "Test AUC of the same models", note),
        _untuned(parts, note),
    ]
    return Section("The fair protocol", "All one-class methods on equal terms.", items)
