"""The stage `log`: record a profile's results in MLflow. It fits nothing, and needs no data."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from commonspace.experiments.config import composed, resolved
from commonspace.experiments.folders import DATA, search_file, searches
from commonspace.experiments.study import task_of
from commonspace.pipeline.profile import Profile
from commonspace.reporting.results import Results
from commonspace.tracking.entries import Entry, log
from commonspace.tracking.store import Store

_STUDY = ["dataset", "protocol", "method", "input"]


@cache
def _protocol(name: str) -> dict[str, Any]:
    return resolved(composed([f"protocol={name}"]))["protocol"]


def _entries(folder: Path, seed: int) -> Iterator[Entry]:
    results, search_folder = Results(folder), searches(folder)
    checksums = results.run["data_sha256"]
    for name, rows in results.rows().groupby("protocol", sort=False):
        protocol = _protocol(name)
        takes_turns = "target" in rows and "target" not in task_of(protocol).keys
        keys = [*_STUDY, *(["target"] if takes_turns else []), *protocol["separately"]]
        for values, cell_rows in rows.groupby(keys, sort=False):
            cell = dict(zip(keys, values, strict=True))
            names = {key: value for key, value in cell.items() if value}
            names |= {"profile": results.profile, "seed": seed}
            path = search_file(search_folder, cell)
            search = path.read_text(encoding="utf-8") if path.exists() else None
            yield Entry(names, task_of(protocol), cell_rows, checksums[cell["dataset"]], search)


def run(profile: Profile) -> None:
    if uri := resolved(composed(profile.overrides))["tracking"]:
        seed = profile.params["seed"]
        entries = (entry for folder in profile.evaluations() for entry in _entries(folder, seed))
        print(f"Logged {log(Store(uri), entries):,} new table rows to MLflow.")
    # A clone lacks this file, which is how DVC knows that its store is still to be filled.
    DATA.mkdir(exist_ok=True)
    (DATA / "logged").touch()
