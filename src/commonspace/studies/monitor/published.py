"""What others have published on these families, under the names of our figures."""

import pandas as pd

from commonspace.detection.incidents.metrics import f1_of
from commonspace.reporting.results import PUBLISHED

_ORION_TITLES = {
    "aer": "AER",
    "lstm_dynamic_threshold": "LSTM with a dynamic threshold",
    "timesfm": "TimesFM",
}


def _skab() -> pd.DataFrame:
    board = pd.read_csv(PUBLISHED / "skab_leaderboard.csv", index_col="method")
    return board.assign(
        false_alarms=board["false_alarms"] / 100, detected=1 - board["misses"] / 100
    )


def _tep() -> pd.DataFrame:
    by_fault = pd.read_csv(PUBLISHED / "tep_detection.csv", index_col="fault")
    return (by_fault.mean() / 100).to_frame("detected")


def _spacecraft() -> pd.DataFrame:
    by_channel = pd.read_csv(PUBLISHED / "orion_spacecraft.csv")
    totals = by_channel.groupby("method")[["caught", "false", "missed"]].sum()
    f1 = [f1_of(row.caught + row.missed, row.caught, row.false) for row in totals.itertuples()]
    return pd.DataFrame({"overlap_f1": f1}, totals.index).rename(index=_ORION_TITLES)


def _tsb_ad() -> pd.DataFrame:
    by_file = pd.read_csv(PUBLISHED / "tsb_ad_auc_pr.csv")
    return pd.DataFrame({"average_precision": by_file["dualrefknn_auc_pr"].mean()}, ["DualRefKNN"])


def published(family: str) -> pd.DataFrame:
    """A row for each method and a column for each figure. It is empty if we know of none."""
    readers = {"skab": _skab, "tep": _tep, "spacecraft": _spacecraft, "tsb_ad": _tsb_ad}
    return readers.get(family, pd.DataFrame)()
