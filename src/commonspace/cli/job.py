"""What one job of `python -m run` prints as it goes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from commonspace.cli.comparing import print_table
from commonspace.cli.display import show
from commonspace.cli.progress import showing_progress
from commonspace.core.errors import InputError
from commonspace.experiments.runner import Result
from commonspace.experiments.study import Study
from commonspace.runs.job import Job, folder_of
from commonspace.runs.record import SELECTED_FILE, write_tables
from commonspace.runs.selected import MODEL_FILE
from commonspace.tracking import recorder
from commonspace.tracking.entries import entries_of, run_of


def run_job(config: dict[str, Any], overrides: Mapping[str, str], output: Path) -> None:
    job = Job.of(config)
    if job.turns:
        _take_turns(job, overrides, output)
    else:
        _run_study(job, job.study(), overrides, output)
    job.pieces.discard()


def _take_turns(job: Job, overrides: Mapping[str, str], output: Path) -> None:
    """Run each class as the target. One that is too small does not stop the others."""
    results, failures = [], []
    for target in job.turns:
        try:
            study = job.study(target)
            named = {**overrides, "dataset.target": target}
            results.append(_run_study(job, study, named, folder_of(study, output)))
        except InputError as error:
            failures.append(f"With the target {target!r}: {error}")
    if results:
        write_tables(results, overrides, output)
        print_table([output])
        print(f"\nWrote scores.csv and splits.csv for {len(results)} classes in {output}")
    if failures:
        raise InputError("\n".join(failures))


def _run_study(job: Job, study: Study, overrides: Mapping[str, str], folder: Path) -> Result:
    if tracking := job.config["tracking"]:
        recorder.prepare(tracking)
    with showing_progress() as progress:
        result = job.search(study, progress)
    show(result)
    written = ["scores.csv", "splits.csv"]
    if selected := job.write(result, overrides, folder):
        written += [SELECTED_FILE, MODEL_FILE] if selected.file else [SELECTED_FILE]
    else:
        print("\nNo model is selected, as the rows have no cross-validated scores to compare.")
    print(f"\nWrote {', '.join(written)} in {folder}")
    if tracking:
        runs = list(map(run_of, entries_of(result, overrides, selected)))
        recorded = recorder.record(tracking, job.data.name, runs)
        outcome = "Logged to" if recorded.n_new else "These very scores are already in"
        model = f" Model: {recorded.model}" if recorded.model else ""
        print(f"{outcome} the MLflow experiment {recorded.experiment!r}.{model}")
    return result
