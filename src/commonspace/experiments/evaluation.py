"""What the stages share: the profile, where files go, and running studies to their results."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from commonspace.cli.tracking import Tracker
from commonspace.datasets.dataset import Dataset
from commonspace.experiments.config import composed, resolved
from commonspace.experiments.hardware import hardware
from commonspace.experiments.pieces import Pieces
from commonspace.experiments.runner import Result, run_studies
from commonspace.experiments.settings import LABELS
from commonspace.experiments.study import Study
from commonspace.experiments.workers import Workers
from commonspace.io.atomic import write_csv
from commonspace.pipeline.profile import DATA, Profile, prepared


@dataclass(frozen=True)
class Stage:
    """One evaluation, which writes to `results/<profile>/<family>/<part>`."""

    profile: Profile
    family: str
    part: str

    @property
    def folder(self) -> Path:
        return self.profile.results / self.family / self.part

    def config(self, *overrides: str) -> dict[str, Any]:
        profile = self.profile
        common = f"seed={profile.seed}", *profile.execution, *profile.settings["overrides"]
        return resolved(composed([*common, *overrides]))

    def data(self, name: str | None = None) -> Dataset:
        return Dataset.load(prepared(name or self.part))

    def write(self, name: str, table: pd.DataFrame) -> None:
        write_csv(table, self.folder / f"{name}.csv")

    @contextmanager
    def running(self, studies: Sequence[Study]) -> Iterator[list[Result]]:
        """Run the studies and write their rows. The search stays resumable until the block ends.

        Times go in a file of their own, so that two runs give the same scores file.
        """
        config, store, start = self.config(), Pieces(DATA / "pieces"), time.perf_counter()
        results = run_studies(studies, Workers.of(config), store)
        rows = pd.concat([result.rows for result in results], ignore_index=True)
        costs = [name for name in rows if name.endswith(("_ms", "_mb"))]
        names = [*studies[0].names, *LABELS, "split"]
        self.write("splits", rows.drop(columns=costs))
        self.write("times", rows[[*names, *studies[0].task.keys, *costs]])
        yield results
        if config["tracking"]:
            Tracker(config["tracking"]).log(results, self.profile.name)
        record = {
            "hardware": "a Dask cluster" if config["cluster"] else hardware(),
            "wall_seconds": round(time.perf_counter() - start, 1),
            "search_cpu_seconds": round(sum(result.search.seconds for result in results), 1),
            "settings_covered": sum(result.search.covered for result in results),
            "fits_computed": sum(result.search.fits for result in results),
            "pieces_resumed": store.resumed,
            "data_sha256": {study.data.name: study.data.checksum for study in reversed(studies)},
        }
        (self.folder / "run.json").write_text(json.dumps(record, indent=2) + "\n")
        store.discard()
