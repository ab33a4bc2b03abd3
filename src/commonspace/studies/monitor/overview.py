"""One table of all the families: ours, the range check, the best peer and the published figure."""

import math
from typing import NamedTuple

import pandas as pd

from commonspace.reporting.items import Cell, Table, number
from commonspace.reporting.results import title
from commonspace.studies.monitor.published import published


class _Figure(NamedTuple):
    label: str
    spec: str
    higher_is_better: bool


_FIGURES = {
    "alert_f1": _Figure("alert F1", ".2f", True),
    "false_alerts": _Figure("false alerts", ".0f", False),
    "alert_delay": _Figure("median delay", ".0f", False),
    "repeated_alerts": _Figure("repeated alerts", ".0f", False),
    "average_precision": _Figure("average precision in hindsight", ".2f", True),
    "overlap_f1": _Figure("F1 by overlap", ".2f", True),
    "normal_inside": _Figure("share of normal rows inside incidents", ".3f", False),
    "warned": _Figure("engines with an alert, of {engines:.0f}", ".0f", True),
    "warning": _Figure("median warning in cycles", ".0f", True),
    "early_alerts": _Figure("early alerts", ".0f", False),
    "hot_weeks_caught": _Figure("hot weeks caught, of {hot_weeks:.0f}", ".0f", True),
    "healthy_incidents": _Figure("incidents without a fault", ".0f", False),
    "healthy_alarms": _Figure("false-alarm rate", ".3f", False),
    "f1": _Figure("F1 by row", ".2f", True),
    "auc": _Figure("AUC by row", ".3f", True),
    "detected": _Figure("share of faulty rows detected", ".3f", True),
    "false_alarms": _Figure("false-alarm rate", ".3f", False),
}

# A line of the table is a figure, and then those that have to be read with it.
_ALERTS = ["alert_f1", "false_alerts", "alert_delay", "repeated_alerts"]
_HEALTHY = ["healthy_incidents", "healthy_alarms"]
_LINES = {
    "spacecraft": [_ALERTS, ["average_precision"], ["overlap_f1", "normal_inside"]],
    "nab": [_ALERTS, ["average_precision"]],
    "servers": [_ALERTS, ["average_precision"]],
    "tsb_ad": [["average_precision"]],
    "turbofan": [
        ["warned", "early_alerts", "false_alarms", "warning"],
        ["warning", "early_alerts", "warned"],
    ],
    "ett": [["hot_weeks_caught", *_HEALTHY], _HEALTHY],
    "skab": [_ALERTS, ["f1", "detected", "false_alarms"], _HEALTHY],
    "tep": [_ALERTS, ["detected", "false_alarms"]],
    "batadal": [_ALERTS, ["auc", "detected", "false_alarms"]],
}
_COLUMNS = [
    ("", "family"),
    ("", "figure"),
    ("Monitor", "all"),
    ("Monitor", "held back"),
    ("", "range check"),
    ("best peer", "figure"),
    ("best peer", "name"),
    ("published", "figure"),
    ("published", "name"),
]
_NOTE = (
    "The best of each line is bold. The best peer is picked on the test figures, anew for each "
    "line, among all its moving means and rules, which is in the peer's favour. The range check "
    "likewise gets the better of its two rules. A rule changes incidents, and no figure by row. "
    "Monitor was tuned on every other series of the spacecraft, NAB and the servers, in the order "
    "of their names. The column held back is for the rest, and a TSB-AD file goes with its series. "
    "NAB's machine_temperature is among those, but did shape one rule. "
    "Nothing is held back of the other families. A fault is caught if an alert is raised between "
    "64 rows before its start and 64 after its end. An alert near no fault is false, and a further "
    "one near a fault that was caught is repeated. Alert F1 is 2 caught / (caught + faults + "
    "false), pooled over a family, and the delay is in rows. On SKAB, Tennessee Eastman and the "
    "turbofans every fault comes at about the same row, so a blind timer would do well, and the "
    "figures for alerts only guard against a loss. Average precision is the mean over series, of a "
    "score that may use later rows. A turbofan's warning counts from its first alert, and an alert "
    "is early if it comes over 125 cycles before the failure. A hot week has the oil 40 °C too hot "
    "at a random time of the transformer's second year. It is caught by an incident on the oil "
    "that is raised in that week or up to 64 rows later, or, if a method names no sensor, by any "
    "such alert that the untouched year lacks. The rows without a fault are that untouched year, "
    "which nobody certifies as healthy, and the second half of SKAB's fault-free recording. We ran "
    "none of the published methods. DualRefKNN is from its authors' submission to "
    "thedatumorg/TSB-AD at 30dd31dd (benchmark_exp/leaderboard_results/Multi_DualRefKNN.csv), "
    "which may not have been merged; it looks ahead, and also reads the spacecraft's commands. The "
    "spacecraft's figure is from sintel-dev/Orion at 7bd8140d (benchmark/results/0.7.1.csv), on "
    "the same channels. SKAB's is from the leaderboard of waico/SKAB at b2c0d46c, and Tennessee "
    "Eastman's from a third party's transcription of Rato and Reis (2013)."
)


def method_titles(rows: pd.DataFrame) -> pd.Series:
    """The name of each row's method, with its moving mean."""
    names = rows["variant"].where(rows["variant"] != "", rows["method"]).map(title)
    return names + rows["mean_rows"].map(lambda count: f", mean of {count}" if count > 1 else "")


def _best(methods: pd.DataFrame, line: list[str]) -> pd.Series:
    """The figures of the method that is best in the line's first one. The others break ties.

    It bears the method's name, or a dash if no method has that figure.
    """
    candidates = methods.reindex(columns=line).dropna(subset=line[0])
    if candidates.empty:
        return pd.Series(math.nan, line, name="–")
    ascending = [not _FIGURES[name].higher_is_better for name in line]
    return candidates.sort_values(line, ascending=ascending).iloc[0]


def _with_brackets(texts: list[str]) -> str:
    first, *others = texts
    return f"{first} ({'; '.join(others)})" if others else first


def _cell(values: pd.Series, winner: pd.Series | None = None) -> Cell:
    """It is bold if its first figure reads the same as the winner's."""
    if values.iloc[1:].isna().all():
        values = values.iloc[:1]
    texts = [number(value, _FIGURES[name].spec).text for name, value in values.items()]
    if winner is None or math.isnan(values.iloc[0]):
        return Cell(_with_brackets(texts))
    return Cell(_with_brackets(texts), bold=texts[0] == _cell(winner.iloc[:1]).text)


def _row(family: str, line: list[str], methods: pd.DataFrame) -> list[Cell]:
    whole = methods[methods["subset"] == "all"]
    ours = whole[whole["method"] == "monitor"]
    held_back = methods[(methods["subset"] == "held back") & (methods["method"] == "monitor")]
    monitor = _best(ours, line)
    range_check = _best(whole[whole["method"] == "range_check"], line)
    peer = _best(whole[~whole["method"].isin(["monitor", "range_check"])], line)
    record = _best(published(family), line)
    winner = _best(pd.DataFrame([monitor, range_check, peer, record]), line)
    label = _with_brackets([_FIGURES[name].label for name in line]).format(**ours.iloc[0])
    return [
        Cell(title(family)),
        Cell(label),
        _cell(monitor, winner),
        _cell(_best(held_back, line)),
        _cell(range_check, winner),
        _cell(peer, winner),
        Cell(str(peer.name)),
        _cell(record, winner),
        Cell(str(record.name)),
    ]


def overview(measured: pd.DataFrame, ending: str) -> Table:
    """`measured` has the rows of `measure` for every `method` and `variant`."""
    labels = ["family", "subset", "method", "variant", "mean_rows", "rule"]
    methods = measured.pivot(index=labels, columns="figure", values="value").reset_index()
    methods = methods.set_index(method_titles(methods) + ", " + methods["rule"] + " rule")
    rows = [
        _row(family, line, methods[methods["family"] == family])
        for family, lines in _LINES.items()
        for line in lines
    ]
    note = f"{_NOTE} {ending}"
    return Table("families", "Monitor on every family", note, _COLUMNS, rows, text_columns=2)
