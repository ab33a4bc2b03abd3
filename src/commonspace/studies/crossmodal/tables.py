"""The SupCFA paper's box plot and convergence curve, with a table."""

from functools import partial
from typing import Any

import pandas as pd

from commonspace.reporting.items import Cell, Figure, Section, Table, number, with_spread
from commonspace.reporting.results import Results, title

_MODELS = {
    ("cfa", "linear"): "CFA + SVM",
    ("cfa", "kernel"): "kernel CFA + SVM",
    ("cca", ""): "CCA + SVM",
    ("supcfa", "published"): "SupCFA, paper's loss",
    ("supcfa", "published_kernel"): "kernel SupCFA, paper's loss",
    ("supcfa", "linear"): "SupCFA, ours",
    ("supcfa", "kernel"): "kernel SupCFA, ours",
    ("supcfa_untuned", ""): "SupCFA, ours, untuned",
    ("logistic", ""): "separate logistic regressions",
    ("svm", ""): "separate RBF SVMs",
}
_RIVALS = ["CFA + SVM", "kernel CFA + SVM"]
_STAND_IN = "TVGraz, the paper's second data set, is no longer available, so mfeat stands in. "


def _table(rows: pd.DataFrame, name: str, note: str) -> Table:
    queries = list(rows["query"].unique())
    groups = rows.groupby(["model", "query"], observed=True)[["rate", "map"]]
    mean, deviation = groups.mean(), groups.std()
    best, body = mean.groupby("query").max().round(3), []
    for model in mean.index.unique("model"):
        cells = [Cell(model)]
        for metric, shown in ("rate", queries), ("map", queries[:2]):
            for query in shown:
                value, spread = (table.at[(model, query), metric] for table in (mean, deviation))
                cells.append(
                    with_spread(value, spread, bold=round(value, 3) == best.at[query, metric])
                )
        body.append(cells)
    columns = [("", "method"), *(("rate", query) for query in queries)]
    columns += [("mAP", f"{a} to {b}") for a, b in zip(queries[:2], queries[1::-1], strict=True)]
    note = (
        "Mean ± standard deviation over the folds. The rate is the share of test rows classified "
        "right from one view alone, and 'both' pools those. 'Together' has both views present, and "
        "the separate classifiers then have a third on the joined views. Retrieval ranks a fold's "
        "other view: SupCFA by its similarity, separate classifiers by the chance that two items "
        "share a class, and CFA and CCA by cosine in the common space. Every figure is from our "
        f"own runs. {note}"
    )
    return Table("rates", f"{name}: classification and retrieval", note, columns, body)


def _claim(pooled: pd.DataFrame, name: str, note: str) -> Table:
    rates = pooled.groupby("model", observed=True)["rate"]
    lower, upper = rates.quantile(0.25), rates.quantile(0.75)[_RIVALS]
    body = [
        [Cell(model), number(value, ".3f"), *(Cell("yes" if value > u else "no") for u in upper)]
        for model, value in lower.items()
        if "SupCFA" in model
    ]
    columns = [("", "method"), ("", "lower quartile")]
    columns += [("above the upper quartile of", f"{m} ({u:.3f})") for m, u in upper.items()]
    note = f"The paper claims that linear SupCFA's lower quartile is above both. {note}"
    return Table("quartiles", f"{name}: the claim about the quartiles", note, columns, body)


def _draw_boxes(pooled: pd.DataFrame, canvas: Any) -> None:
    axes, rates = canvas.subplots(), dict(list(pooled.groupby("model", observed=True)["rate"]))
    axes.boxplot(list(rates.values()), tick_labels=list(rates), orientation="horizontal")
    axes.invert_yaxis()
    axes.set_xlabel("classification rate from one view, pooled over both")


def _draw_convergence(curves: pd.DataFrame, canvas: Any) -> None:
    groups = curves.groupby("variant", sort=False)
    for axes, (variant, curve) in zip(canvas.subplots(1, len(groups)), groups, strict=True):
        axes.plot(curve["iteration"], curve["objective"], marker=".", markersize=3)
        axes.set(title=_MODELS["supcfa", variant].replace(", ", ",\n"), xlabel="iteration")
        axes.ticklabel_format(useOffset=False)
        axes.locator_params(axis="x", integer=True)
    canvas.supylabel("objective", fontsize=9)


def section(results: Results) -> Section:
    rows, name = results.table("splits"), title(results.part)
    models = [_MODELS[key] for key in zip(rows["method"], rows["variant"], strict=True)]
    rows["model"] = pd.Categorical(models, list(_MODELS.values()))
    pooled = rows[rows["query"] == rows["query"].iloc[-1]]
    stand_in = _STAND_IN if results.part == "mfeat_pair" else ""
    note, curves = stand_in + results.profile_note, results.table("convergence")
    boxes = f"{name}: box plot of the rate on each fold."
    objective = f"{name}: the objective of the models selected on the first fold."
    if not stand_in:
        boxes, objective = f"Figure 1 of SupCFA. {boxes}", f"Figure 2 of SupCFA. {objective}"
    items: list[Table | Figure] = [
        _table(rows, name, note),
        Figure("boxes", boxes, partial(_draw_boxes, pooled), (8, 3.6)),
        _claim(pooled, name, note),
        Figure("convergence", objective, partial(_draw_convergence, curves), (10, 2.9)),
    ]
    text = f"{stand_in}Settings are chosen by cross-validation inside each training part."
    return Section(f"SupCFA on {name}", text, items)
