"""The tables that set `Monitor` beside its peers and the published figures."""

import pandas as pd

from commonspace.reporting.items import Cell, Section, Table, number
from commonspace.reporting.results import Results, title
from commonspace.studies.monitor.overview import method_titles, overview
from commonspace.studies.monitor.published import published

# Each metric's group, label and format, and whether its highest value is bold. The lowest never is:
# a method that raises no alarm would win.
_COLUMNS = {
    "auc": ("by row", "AUC", ".3f", True),
    "f1": ("by row", "F1", ".3f", True),
    "false_alarms": ("by row", "false alarms", ".3f", False),
    "detected": ("by row", "detected", ".3f", True),
    "caught": ("incidents", "caught of {faults:.0f}", ".0f", True),
    "false_incidents": ("incidents", "false", ".0f", False),
    "delay": ("incidents", "delay", ".0f", False),
    "healthy_alarms": ("fault-free", "false alarms", ".3f", False),
    "healthy_incidents": ("fault-free", "incidents", ".0f", False),
}
_ORDER = ("monitor", "range_check", "detector", "peers", "pca", "windows")
_RULES = ("built-in", "run")  # The detailed tables show each method under one rule.
_TEXT = (
    "Every method has one set of defaults and sees normal rows only. All but the range check are "
    "asked for 1% false alarms. Each peer, Detector among them, runs with and without a mean of "
    "its last 15 scores. Unless a table says otherwise, its threshold comes from three consecutive "
    "folds of the training rows, each scored by a model fitted on the other two. Under the run "
    "rule, which the detailed tables show, its alarms up to 30 rows apart are joined, and an alert "
    "is raised once a run has more alarms than any run in the rows that set the threshold. The "
    "record rule alerts at a score below all of those rows', and the double rule at one twice as "
    "far below their median. The range check alerts when a reading leaves its training range. "
    "These last three join crossings up to 64 rows apart, which the range check does for all "
    "sensors together or, as its second rule, for each apart. PCA keeps 90% of the variance, and "
    "dynamic PCA adds the two rows before. The window peers take the distance to the nearest of at "
    "most 3,000 training windows. Detector, OneClassSVM, IsolationForest, LOF and ECOD run on "
    "SKAB, Tennessee Eastman and BATADAL only. ECOD alone looks ahead in its alerts, since it "
    "ranks a row among all those that it scores, which also hides a long fault from it."
)
_READING = (
    "Each row counts for itself, with no point adjustment. A fault is caught if an incident "
    "overlaps it, and an incident that overlaps none is false. Delay is the median number of rows "
    "from a fault's first row to the start of the first incident that overlaps it, or 0 if that is "
    "earlier. Monitor estimates a start in hindsight, so this is not the time until it tells."
)


def _measured(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, ours first, under the names that the tables give them."""
    rows = pd.concat([rows[rows["method"] == method] for method in _ORDER])
    rows = rows[rows["rule"].isin(_RULES)]
    return rows.set_index(method_titles(rows))


def _table(name: str, note: str, rows: pd.DataFrame) -> Table:
    values = pd.concat([rows, published(name).rename(index="{}*".format)])
    cells = [[Cell(str(label))] for label in values.index]
    columns = [("", "method")]
    for metric, (group, label, spec, marks_highest) in _COLUMNS.items():
        if values[metric].notna().any():
            top = round(values[metric].max(), 3) if marks_highest else None
            columns.append((group, label.format(faults=rows["faults"].iloc[0])))
            for row, value in zip(cells, values[metric], strict=True):
                row.append(number(value, spec, bold=round(value, 3) == top))
    return Table(name, f"Monitor and its peers on {title(name)}", note, columns, cells)


def _named(rows: pd.DataFrame) -> str:
    ours = rows.loc[title("monitor")]
    return f"{ours['named']:.0f} of the {ours['nameable']:.0f}"


def _skab(rows: pd.DataFrame, ending: str) -> Table:
    note = (
        "Each recording is fitted on its first 400 rows and scored on the rest. AUC is the mean "
        "over recordings, and the other figures by row pool them. The fault-free recording is "
        "fitted on its first half, and counts in its own columns only. Monitor names the flow "
        f"meter in {_named(rows)} valve faults, by the incident that overlaps each most. * marks "
        f"the leaderboard of waico/SKAB at b2c0d46c, which we did not run. {ending}"
    )
    return _table("skab", note, rows)


def _tep(rows: pd.DataFrame, ending: str) -> Table:
    note = (
        "Each method is fitted on d00, and all but the range check have their threshold for rows "
        "set to 1% on d00_te. Faults start at row 160. "
        f"Monitor names a nearby column in {_named(rows)} faults for which "
        "such columns are model-labelled, by the first incident that overlaps each. * marks the "
        "means over 21 faults of Rato and Reis (2013), which we did not run, and took from a third "
        f"party's transcription and not from the paper. {ending}"
    )
    return _table("tep", note, rows)


def _batadal(rows: pd.DataFrame, ending: str) -> Table:
    note = (
        "Each method is fitted on the normal year, rounded to two decimals as the test months "
        f"are. The faults are attacks. We have no published figures for this protocol. {ending}"
    )
    return _table("batadal", note, rows)


def section(results: Results) -> Section:
    rows, ending = _measured(results.table("splits")), f"{_READING} {results.profile_note}"
    tables = {"skab": _skab, "tep": _tep, "batadal": _batadal}
    items = [table(rows[rows["dataset"] == name], ending) for name, table in tables.items()]
    return Section(
        "Monitor", _TEXT, [overview(results.table("families"), results.profile_note), *items]
    )
