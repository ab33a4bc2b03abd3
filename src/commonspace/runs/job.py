"""One job of `python -m run`, from its config to the files in its folder."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from commonspace.datasets.catalogue import EVERY_CLASS, load_dataset
from commonspace.datasets.dataset import Dataset
from commonspace.experiments.pieces import Pieces
from commonspace.experiments.progress import Progress
from commonspace.experiments.runner import Result, run_studies
from commonspace.experiments.study import Study, task_of
from commonspace.experiments.workers import Workers
from commonspace.runs.record import SELECTED_FILE, write_results, write_selected
from commonspace.runs.selected import MODEL_FILE, Selected, select


@dataclass(frozen=True)
class Job:
    config: Mapping[str, Any]
    data: Dataset  # with all its views, whichever of them a study uses
    pieces: Pieces  # the finished parts of the search, from which a killed job resumes

    @classmethod
    def of(cls, config: dict[str, Any]) -> Self:
        folder = Path(config["data_dir"])
        return cls(config, load_dataset(config["dataset"], folder), Pieces(folder / "pieces"))

    @property
    def turns(self) -> list[str]:
        """The classes that are the target in turn, with `dataset.target=all`."""
        is_asked = self.config["dataset"].get("target") == EVERY_CLASS and not self.data.target
        if is_asked and not task_of(self.config["protocol"]).classifies:
            return self.data.classes
        return []

    def study(self, turn: str = "") -> Study:
        """Check the config against the data. Nothing is fitted yet."""
        if turn:
            return Study.in_turn(self.config, self.data, turn)
        return Study.of(self.config, self.data)

    def search(self, study: Study, progress: Progress) -> Result:
        [result] = run_studies([study], Workers.of(self.config, progress), self.pieces)
        return result

    def write(self, result: Result, overrides: Mapping[str, str], folder: Path) -> Selected | None:
        """Write the scores and, if the search selects one, the model."""
        folder.mkdir(exist_ok=True)
        checksum = replace(self.data, target=result.study.data.target).checksum
        write_results(result, overrides, checksum, folder)
        for name in MODEL_FILE, SELECTED_FILE:  # An earlier run may have used the same folder.
            (folder / name).unlink(missing_ok=True)
        if selected := select(result, folder):
            write_selected(selected, folder)
        return selected


def folder_of(study: Study, output: Path) -> Path:
    """Where a study's files go. Each class that takes a turn has a folder in the job's."""
    return output / f"target_{quote(study.turn, safe='')}" if study.turn else output
