"""Reading what an evaluation wrote, and the names that reports use."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

PUBLISHED = Path("data", "published")
"""The figures that others have published."""

_TITLES = {
    "breast_cancer": "Breast cancer",
    "robot": "Robot",
    "caltech7": "Caltech-7 (recomputed features)",
    "caltech7_published": "Caltech-7",
    "ionosphere": "Ionosphere",
    "handwritten": "Handwritten",
    "spectf": "SPECTF",
    "mssvdd": "MS-SVDD",
    "ssvdd": "S-SVDD",
    "svdd": "SVDD",
    "ocsvm": "OC-SVM",
    "mfeat": "mfeat, six views",
    "mfeat_zer_mor": "mfeat, zer + mor",
    "mfeat_fou_kar": "mfeat, fou + kar",
    "msrc": "MSRC",
    "bbcsport": "BBCSport",
    "wikipedia": "Wikipedia",
    "ngs": "NGs",
    "webkb": "WebKB",
    "hw2sources": "HW2sources",
    "prokaryotic": "Prokaryotic",
    "mfeat_pair": "mfeat, fou + kar",
    "orl": "ORL, four feature views",
    "orl_images": "ORL images",
    "mvda": "MvDA",
    "vidmvda": "VIDMvDA",
    "mvidda": "MvIDDA",
    "ilda": "ILDA",
    "2dmvda": "2DMvDA",
    "2dmvidda": "2DMvIDDA",
    "2dlda": "2DLDA",
    "skab": "SKAB",
    "tep": "Tennessee Eastman",
    "batadal": "BATADAL",
    "spacecraft": "Spacecraft",
    "nab": "NAB",
    "servers": "Servers",
    "tsb_ad": "TSB-AD",
    "turbofan": "Turbofans",
    "ett": "Transformer (ETTh2)",
    "monitor": "Monitor",
    "range_check": "Range check",
    "pca_t2": "PCA, T²",
    "pca_q": "PCA, Q",
    "dpca_t2": "Dynamic PCA, T²",
    "dpca_q": "Dynamic PCA, Q",
    "values_4": "Window values, 4 rows",
    "values_64": "Window values, 64 rows",
    "shape_64": "Window shape, 64 rows",
    "summary_64": "Window summary, 64 rows",
    "summary_128": "Window summary, 128 rows",
    "detector": "Detector",
    "oneclasssvm": "OneClassSVM",
    "isolationforest": "IsolationForest",
    "lof": "LOF",
    "knn": "kNN",
    "ledoitwolf": "Ledoit-Wolf",
    "mixture": "Gaussian mixture",
    "ecod": "ECOD",
}


def title(name: str) -> str:
    return _TITLES.get(name, name)


def read_csv(path: Path) -> pd.DataFrame:
    """A table of results, in which a label that does not apply is empty text."""
    table = pd.read_csv(path)
    labels = table.columns.intersection(["regularizer", "decision", "variant", "target"])
    return table.assign(**{label: table[label].astype("string").fillna("") for label in labels})


@dataclass(frozen=True)
class Results:
    """The folder `results/<profile>/<family>/<part>`."""

    folder: Path

    @property
    def part(self) -> str:
        return self.folder.name

    @property
    def profile(self) -> str:
        return self.folder.parents[1].name

    @property
    def profile_note(self) -> str:
        return f"Profile: {self.profile}."

    def has(self, name: str) -> bool:
        return (self.folder / f"{name}.csv").exists()

    def table(self, name: str) -> pd.DataFrame:
        return read_csv(self.folder / f"{name}.csv")

    def rows(self) -> pd.DataFrame:
        """Each selected model's settings and scores, with its times and memory."""
        return self.table("splits").join(self.table("times").filter(regex="_m[sb]$"))

    @property
    def run(self) -> dict[str, Any]:
        return json.loads((self.folder / "run.json").read_text())
