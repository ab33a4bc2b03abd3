"""The tables that set `Detector` beside its peers."""

import pandas as pd

from commonspace.reporting.items import Cell, Section, Table, number
from commonspace.reporting.results import PUBLISHED, Results, title

_RATES = {
    "false_alarms": ("false alarms", "all views"),
    "false_alarms_lacking": ("false alarms", "one lacking"),
    "detected": ("alarms", "outliers"),
    "blame_noisy": ("right view blamed", "noisy"),
    "blame_swapped": ("right view blamed", "swapped"),
}


def _with_models(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(model=rows["variant"].where(rows["variant"] != "", rows["method"]))


def _means(rows: pd.DataFrame, index: str, metric: str) -> pd.DataFrame:
    return rows.pivot_table(metric, index, "model", sort=False)


def _contest(name: str, heading: str, note: str, values: pd.DataFrame, lower: bool) -> Table:
    """A column for each detector, and how ours stands to the best of the others."""
    rows = []
    for label, row in values.iterrows():
        best, peers = row.min() if lower else row.max(), row.drop("detector")
        cells = [number(v, ".3f", bold=round(v, 3) == round(best, 3)) for v in row]
        ours = row["detector"]
        margin = number(ours / peers.min()) if lower else number(ours - peers.max(), "+.3f")
        rows.append([Cell(title(str(label))), *cells, margin])
    labels = ["data set", *map(title, values), "ratio to best peer" if lower else "Δ best peer"]
    return Table(name, heading, note, [("", label) for label in labels], rows)


def _adbench(results: Results) -> Section:
    rows, note = _with_models(results.table("splits")), results.profile_note
    rows["dataset"] = rows["dataset"].str.removeprefix("adbench_")
    published = pd.read_csv(PUBLISHED / "adbench_auc.csv", index_col="dataset")
    auc = _means(rows, "dataset", "auc").join(published.add_suffix("*"))
    ours = rows[rows["model"] == "detector"].groupby("dataset", sort=False)
    ours = ours[["false_alarms", "auc", "faulty_auc"]].mean()
    ours["lost"] = ours["auc"] - ours["faulty_auc"]
    for table in auc, ours:
        table.index = table.index.str.partition("_").get_level_values(2)
        table.loc["mean"] = table.mean()
    labels = "table", "false alarms", "AUC", "with faulty training rows", "lost"
    items = [
        _contest(
            "auc",
            "AUC on ADBench, defaults against defaults",
            "Each model is fitted on a random half of the normal rows, and tested on at most 4,000 "
            "of the rest and 2,000 anomalies. Means of three splits, or one above 12,000 rows. "
            "OneClassSVM is fitted on at most 4,000 rows, the mixture on 6,000, and LOF and "
            "Detector on 12,000. * marks figures that we did not run: those of the repository "
            "jose-melo/kernel-contraction-matching at 8d6e1add, on splits of its own. Detector's "
            f"design was chosen on these tables, with other splits. {note}",
            auc,
            lower=False,
        ),
        Table(
            "faulty",
            "Detector on ADBench: false alarms, and faulty training rows",
            "The rate asked for is 0.05. The faulty rows are anomalies, as many as 2% of the "
            f"training rows or else half of all the table has. {note}",
            [("", label) for label in labels],
            [[Cell(name), *(number(v, ".3f") for v in row)] for name, row in ours.iterrows()],
        ),
    ]
    return Section("Detector on ADBench", "Tables without views, from many fields.", items)


def _mismatches(rows: pd.DataFrame, is_all: pd.Series) -> pd.DataFrame:
    blocks = []
    for own, ending in (rows[~is_all], ""), (rows[is_all], ", all digits normal"):
        errors = 1 - _means(own[own["dataset"].str.startswith("mfeat")], "dataset", "swapped_auc")
        errors.loc["mean"] = errors.mean()
        blocks.append(errors.rename(index={name: title(name) + ending for name in errors.index}))
    return pd.concat(blocks)


def section(results: Results) -> Section:
    if results.part == "adbench":
        return _adbench(results)
    rows, note = _with_models(results.table("splits")), results.profile_note
    swapped = _mismatches(rows, rows["target"] == "all")
    halves = results.table("halves").set_index("dataset")["half"]
    auc = _means(rows, "dataset", "auc").loc[halves.index]
    blocks = [
        pd.concat([part, part.mean().to_frame(f"mean, {half} sets").T])
        for half, part in auc.groupby(halves)
    ]
    ranking = pd.concat([*blocks, auc.mean().to_frame("mean, all").T])

    ours = (
        rows[rows["model"] == "detector"].groupby("dataset")[list(_RATES)].mean().loc[halves.index]
    )
    ours.loc["mean"] = ours.mean()
    rates = [[Cell(title(str(k))), *(number(v, ".3f") for v in row)] for k, row in ours.iterrows()]

    items = [
        _contest(
            "auc",
            "AUC, defaults against defaults",
            "The design was chosen on the first group of sets, with other splits. Rows are "
            f"distinct. Sets of many classes take each in turn as normal. {note}",
            ranking,
            lower=False,
        ),
        _contest(
            "swapped",
            "1 - AUC on rows with one view taken from another class",
            f"Lower is better. These sets are among the design sets. {note}",
            swapped,
            lower=True,
        ),
        Table(
            "alarms",
            "Detector's alarms at a false-alarm rate of 0.05",
            "Shares of unseen rows. Blame is the share of alarms that name the one view that was "
            f"given noise of three standard deviations, or taken from another class. {note}",
            [("", "data set"), *_RATES.values()],
            rates,
        ),
    ]
    text = (
        "Every detector sees normal rows only. The peers get the standardised views side by side."
    )
    return Section("Detector", text, items)
