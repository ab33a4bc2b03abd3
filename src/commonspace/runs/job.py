"""One job of `python -m run`, from its config to the files in its folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from commonspace.datasets.catalogue import load_dataset
from commonspace.datasets.dataset import Dataset
from commonspace.experiments.pieces import Pieces
from commonspace.experiments.progress import Progress
from commonspace.experiments.runner import Result, run_studies
from commonspace.experiments.study import Study
from commonspace.experiments.workers import Workers
from commonspace.runs.record import SELECTED_FILE, write_results, write_selected
from commonspace.runs.selected import MODEL_FILE, Selected, select


@dataclass(frozen=True)
class Job:
    data: Dataset  # with all its views, whichever of them the study uses
    study: Study
    pieces: Pieces  # the finished parts of the search, from which a killed job resumes

    @classmethod
    def of(cls, config: dict[str, Any]) -> Self:
        """Load the data and check the config against them. Nothing is fitted yet."""
        folder = Path(config["data_dir"])
        data = load_dataset(config["dataset"], folder)
        return cls(data, Study.of(config, data), Pieces(folder / "pieces"))

    def search(self, progress: Progress) -> Result:
        [result] = run_studies([self.study], Workers.of(self.study.config, progress), self.pieces)
        return result

    def write(self, result: Result, overrides: Mapping[str, str], folder: Path) -> Selected | None:
        """Write the scores and, if the search selects one, the model."""
        write_results(result, overrides, self.data.checksum, folder)
        for name in MODEL_FILE, SELECTED_FILE:  # An earlier run may have used the same folder.
            (folder / name).unlink(missing_ok=True)
        if selected := select(result, folder):
            write_selected(selected, folder)
        return selected
