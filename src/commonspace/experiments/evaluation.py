"""What a family's evaluation works with: its configs, its data, and its folder of results."""

import json
import math
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from commonspace.datasets.dataset import Dataset
from commonspace.experiments.config import composed, resolved
from commonspace.experiments.folders import DATA, prepared, search_file, searches
from commonspace.experiments.hardware import hardware
from commonspace.experiments.pieces import Pieces
from commonspace.experiments.progress import Progress
from commonspace.experiments.runner import Result, run_studies
from commonspace.experiments.settings import LABELS
from commonspace.experiments.study import Study
from commonspace.experiments.workers import Workers
from commonspace.io.atomic import write_csv


@dataclass(frozen=True)
class Evaluation:
    """One part of a family's experiments, such as those on one data set."""

    folder: Path  # results/<profile>/<family>/<part>
    params: Mapping[str, Any]  # all of params.yaml
    profile: Mapping[str, Any]  # the profile's own entry in it
    overrides: Sequence[str]  # those that every study gets
    progress: Progress

    @property
    def part(self) -> str:
        return self.folder.name

    @property
    def workers(self) -> Workers:
        return Workers.of(self.config(), self.progress)

    def config(self, *overrides: str) -> dict[str, Any]:
        return resolved(composed([*self.overrides, *overrides]))

    def data(self, name: str | None = None) -> Dataset:
        """A prepared data set; by default the one that this part is named after.

        A profile with `most_rows` takes evenly spread rows of a larger one.
        """
        data = Dataset.load(prepared(name or self.part))
        step = math.ceil(len(data.y) / self.profile.get("most_rows", len(data.y)))
        return data.rows(np.arange(0, len(data.y), step)) if step > 1 else data

    def write(self, name: str, table: pd.DataFrame) -> None:
        write_csv(table, self.folder / f"{name}.csv")

    @contextmanager
    def running(self, studies: Sequence[Study]) -> Iterator[list[Result]]:
        """Run the studies and write their rows. The search stays resumable until the block ends."""
        workers, store, start = self.workers, Pieces(DATA / "pieces"), time.perf_counter()
        results = run_studies(studies, workers, store)
        self._write_rows(results)
        self._write_searches(results)
        yield results
        record = {
            "hardware": "a Dask cluster" if workers.cluster else hardware(),
            "wall_seconds": round(time.perf_counter() - start, 1),
            "search_cpu_seconds": round(sum(result.search.seconds for result in results), 1),
            "settings_covered": sum(result.search.covered for result in results),
            "fits_computed": sum(result.search.fits for result in results),
            "pieces_resumed": store.resumed,
            "data_sha256": {study.data.name: study.data.checksum for study in reversed(studies)},
        }
        (self.folder / "run.json").write_text(json.dumps(record, indent=2) + "\n", newline="\n")
        store.discard()

    def _write_rows(self, results: Sequence[Result]) -> None:
        """Times go in a file of their own, so that two runs give the same scores file."""
        rows = pd.concat([result.rows for result in results], ignore_index=True)
        costs = [name for name in rows if name.endswith(("_ms", "_mb"))]
        first = results[0].study
        self.write("splits", rows.drop(columns=costs))
        self.write("times", rows[[*first.names, *LABELS, "split", *first.task.keys, *costs]])

    def _write_searches(self, results: Sequence[Result]) -> None:
        folder = searches(self.folder)
        shutil.rmtree(folder.parent, ignore_errors=True)
        folder.mkdir(parents=True)
        for result in results:
            if result.study.splits[0].folds:
                for names, table in result.searches():
                    table.to_csv(search_file(folder, names), index=False)
