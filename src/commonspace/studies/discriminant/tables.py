"""Incremental MvDA against batch fits, and our form of the thesis's Table 6.2."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from commonspace.reporting.items import Cell, Figure, Section, Table, amount, number, with_spread
from commonspace.reporting.results import PUBLISHED, Results, title

_COMPARED = {
    "accuracy": ("accuracy", "batch_accuracy"),
    "time (ms)": ("update_ms", "batch_ms"),
    "memory (MB)": ("model_mb", "batch_mb"),
}
_METHODS = ("2DMvIDDA", "2DMvDA", "2DLDA", "MvIDDA", "MvIDDA, dense")


def _steps(method: str, rows: pd.DataFrame, name: str, note: str) -> Table:
    body = []
    for _, step in rows.groupby("step"):
        cells = [Cell(step["action"].iloc[0]), Cell(f"{step['angle'].max():.0e}")]
        for label, pair in _COMPARED.items():
            for value in step[list(pair)].mean():
                cells.append(number(value, ".3f") if label == "accuracy" else amount(value))
        body.append(cells)
    columns = [("", "step"), ("", "angle")]
    columns += [(label, side) for label in _COMPARED for side in ("incremental", "batch")]
    note = (
        "Means over the folds. The angle is the largest, in radians, between the incremental and "
        "the batch subspace. Batch is our own fit from the start, whose memory includes the data. "
        f"Times run until the model can predict. {note}"
    )
    return Table(f"steps_{method}", f"{name}: {title(method)}, step by step", note, columns, body)


def _draw(rows: pd.DataFrame, canvas: Any) -> None:
    steps = rows.groupby(["step", "action"]).mean(numeric_only=True)
    for axes, (label, (ours, batch)) in zip(canvas.subplots(1, 3), _COMPARED.items(), strict=True):
        axes.plot(steps[ours].to_numpy(), "o-", markersize=4, label="incremental")
        axes.plot(steps[batch].to_numpy(), "x--", markersize=6, label="batch")
        axes.set_xticks(
            range(len(steps)), steps.index.get_level_values("action"), rotation=50, ha="right"
        )
        axes.set(ylabel=label, ylim=(None if label == "accuracy" else 0, None))
    canvas.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)


def _costs(results: Results) -> Table:
    ours = results.table("costs")
    published = pd.read_csv(PUBLISHED / "mvda_table_6_2.csv")
    ours["data"] = ours["data"].replace(results.part, f"{title(results.part)}, measured")
    body = []
    for name, rows in pd.concat([published, ours]).groupby("data", sort=False):
        values = rows.set_index("method").reindex(_METHODS)[["gb", "seconds"]].to_numpy(float)
        body.append([Cell(str(name)), *map(amount, np.ravel(values)[:-1])])
    columns = [("", "data"), *[(method, unit) for method in _METHODS for unit in ("GB", "s")][:-1]]
    note = (
        "Ours are the arrays held afterwards (for a batch method, with the data as float64), and "
        "the time to absorb new rows until the model can predict: a tenth of ORL, or one generated "
        "sample. Our MvIDDA flattens the images and keeps thin factors. Memory without a time is "
        "computed, not run; dense MvIDDA is two scatter matrices of the flattened images. Stereo, "
        "MSSpoof and IMPART are not at hand, so generated images show that scale. The thesis used "
        f"other hardware, and does not give ORL's views. {results.profile_note}"
    )
    return Table("table6_2", "Table 6.2 of the thesis: memory and time", note, columns, body)


def section(results: Results) -> Section:
    name, note = title(results.part), results.profile_note
    rows = results.rows()
    # A method's accuracy is that of its last step with all the data.
    whole = rows[rows["action"].str.contains("^fit$|back$|add a class")]
    accuracies = [
        [Cell(title(str(method))), with_spread(values.mean(), values.std())]
        for method, values in whole.groupby("method", sort=False)["accuracy"]
    ]
    remark = (
        f"Mean ± standard deviation over {rows['split'].nunique()} folds, with all views and rows. "
        f"ILDA and 2DLDA see the views as one. {note}"
    )
    columns = [("", "method"), ("", "accuracy")]
    items: list[Table | Figure] = [
        Table("accuracy", f"{name}: accuracy", remark, columns, accuracies)
    ]
    for method, own in rows.dropna(subset="angle").groupby("method", sort=False):
        caption = f"{name}: {title(str(method))} against a batch fit, after each step."
        items.append(_steps(str(method), own, name, note))
        items.append(Figure(f"steps_{method}", caption, partial(_draw, own), (10, 3.2)))
    if results.has("costs"):
        items.append(_costs(results))
    text = "After every update the model is compared with a fit from the start on the same data."
    return Section(f"MvDA on {name}", text, items)
