"""What one job of `python -m run` prints as it goes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from commonspace.cli.display import show
from commonspace.cli.progress import showing_progress
from commonspace.runs.job import Job
from commonspace.runs.record import SELECTED_FILE
from commonspace.runs.selected import MODEL_FILE
from commonspace.tracking import recorder
from commonspace.tracking.entries import entries_of, run_of


def run_job(config: dict[str, Any], overrides: Mapping[str, str], output: Path) -> None:
    job = Job.of(config)
    if tracking := config["tracking"]:
        recorder.prepare(tracking)
    with showing_progress() as progress:
        result = job.search(progress)
    show(result)
    written = ["scores.csv", "splits.csv"]
    if selected := job.write(result, overrides, output):
        written += [SELECTED_FILE, MODEL_FILE] if selected.file else [SELECTED_FILE]
    else:
        print("\nNo model is selected, as the rows have no cross-validated scores to compare.")
    print(f"\nWrote {', '.join(written)} in {output}")
    if tracking:
        runs = list(map(run_of, entries_of(result, overrides, selected)))
        recorded = recorder.record(tracking, job.data.name, runs)
        outcome = "Logged to" if recorded.n_new else "These very scores are already in"
        model = f" Model: {recorded.model}" if recorded.model else ""
        print(f"{outcome} the MLflow experiment {recorded.experiment!r}.{model}")
    job.pieces.discard()
