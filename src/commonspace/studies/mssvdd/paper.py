"""Our MS-SVDD results in the rows of the paper's tables, beside the published ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from commonspace.reporting.results import PUBLISHED, Results, read_csv

METRICS = ["accu", "tpr", "tnr", "pre", "f1", "gm"]
TIMES = ["train_ms", "test_ms"]
ROW = ["method", "input", "regularizer", "decision"]
KEYS = [*ROW, "variant"]
_ORDER = ("robot", "caltech7", "ionosphere", "handwritten", "spectf")


def _two_variants(cells: pd.DataFrame) -> pd.DataFrame:
    """`linear`, and as `nonlinear` the other variant with the highest gm."""
    renamed = cells.assign(
        variant=cells["variant"].where(cells["variant"] == "linear", "nonlinear")
    )
    return (
        renamed.sort_values("gm", ascending=False, kind="stable").drop_duplicates(KEYS).sort_index()
    )


@dataclass(frozen=True)
class PaperTables:
    """One data set's rows. A published value is in the column `<name>_published`."""

    first: int | None  # the number of its comparison table; the others are 5 and 10 further on
    comparison: pd.DataFrame  # Tables 2-6 and 12-16
    variants: pd.DataFrame  # Tables 7-11

    @classmethod
    def of(cls, results: Results) -> Self:
        name = results.part.removesuffix("_published")
        cells = results.rows().groupby(KEYS, sort=False)[METRICS + TIMES].mean().reset_index()
        scores, times = (
            read_csv(PUBLISHED / f"mssvdd_{kind}.csv").query(
                "dataset == @name", local_dict={"name": name}
            )
            for kind in ("scores", "times")
        )
        named, listed = scores[scores["table"] <= 6], scores[scores["table"] > 6]

        def beside(ours: pd.DataFrame, theirs: pd.DataFrame, values: list[str]) -> pd.DataFrame:
            theirs = theirs.drop_duplicates(KEYS)[KEYS + values]
            return ours.merge(theirs, "left", KEYS, suffixes=("", "_published"))

        variants = cells[cells["method"] == "mssvdd"]
        paired = _two_variants(cells)
        ours = paired[paired["method"] == "mssvdd"]
        best = ours.loc[ours.groupby("variant")["gm"].idxmax(), ROW]
        baselines = paired.loc[paired["method"] != "mssvdd", ROW]
        shown = pd.concat([named.loc[named["method"] == "mssvdd", ROW], best, baselines])
        comparison = shown.drop_duplicates().merge(paired, on=ROW)
        comparison["ours_best"] = comparison.set_index(ROW).index.isin(best.set_index(ROW).index)
        comparison = beside(comparison, pd.concat([named, _two_variants(listed)]), METRICS)
        return cls(
            _ORDER.index(name) + 2 if name in _ORDER else None,
            beside(comparison, times, TIMES),
            beside(variants, listed, METRICS),
        )

    def number(self, offset: int) -> int | None:
        return self.first and self.first + offset

    def export(self, dataset: str, values: list[str]) -> pd.DataFrame:
        """The rows in the layout of the published scores, or of the published times."""
        parts = {10: self.comparison} if values == TIMES else {0: self.comparison, 5: self.variants}
        tables = [rows.assign(table=self.number(k) or np.nan) for k, rows in parts.items()]
        return pd.concat(tables).assign(dataset=dataset)[["table", "dataset", *KEYS, *values]]
