"""One job of `python -m run`: a study, printed, written and recorded in MLflow."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from commonspace.cli import recorder
from commonspace.cli.display import show
from commonspace.cli.progress import showing_progress
from commonspace.cli.record import write_results, write_selected
from commonspace.cli.selected import FILE, select
from commonspace.cli.tracking import entries_of, run_of
from commonspace.datasets.catalogue import load_dataset
from commonspace.experiments.pieces import Pieces
from commonspace.experiments.runner import run_studies
from commonspace.experiments.study import Study
from commonspace.experiments.workers import Workers


def run_job(config: dict[str, Any], overrides: Mapping[str, str], output: Path) -> None:
    folder = Path(config["data_dir"])
    data = load_dataset(config["dataset"], folder)
    study, pieces = Study.of(config, data), Pieces(folder / "pieces")
    if tracking := config["tracking"]:
        recorder.prepare(tracking)
    with showing_progress() as progress:
        [result] = run_studies([study], Workers.of(config, progress), pieces)
    show(result)
    write_results(result, overrides, data.checksum, output)
    written = ["scores.csv", "splits.csv"]
    for stale in FILE, "selected.json":  # A folder that the person named may have been used before.
        (output / stale).unlink(missing_ok=True)
    if selected := select(result, output):
        write_selected(selected, output)
        written += ["selected.json", FILE] if selected.file else ["selected.json"]
    else:
        print("\nNo model is selected, as the rows have no cross-validated scores to compare.")
    print(f"\nWrote {', '.join(written)} in {output}")
    if tracking:
        runs = list(map(run_of, entries_of(result, overrides, selected)))
        recorded = recorder.record(tracking, data.name, runs)
        said = "Logged to" if recorded.n_new else "These very scores are already in"
        model = f" Model: {recorded.model}" if recorded.model else ""
        print(f"{said} the MLflow experiment {recorded.experiment!r}.{model}")
    pieces.discard()
