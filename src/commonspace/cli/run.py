"""What `python -m run` does. Heavy libraries load only once the config is known to be good."""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig

from commonspace.core.errors import InputError
from commonspace.experiments.config import CONF, allow_view_names, check_keys, resolved


def run_experiment(config: dict[str, Any], output: Path) -> None:
    """Run one study: print it, write it to `output` and record it in MLflow."""
    from commonspace.cli.display import show
    from commonspace.cli.tracking import Tracker
    from commonspace.datasets.catalogue import load_dataset
    from commonspace.experiments.pieces import Pieces
    from commonspace.experiments.runner import run_studies
    from commonspace.experiments.study import Study
    from commonspace.experiments.workers import Workers
    from commonspace.io.atomic import write_csv

    folder, workers = Path(config["data_dir"]), Workers.of(config)
    study = Study.of(config, load_dataset(config["dataset"], folder))
    store = Pieces(folder / "pieces")
    # Opening MLflow takes seconds, which the search can hide.
    opening = ThreadPoolExecutor(1)
    tracker = opening.submit(Tracker, config["tracking"]) if config["tracking"] else None
    opening.shutdown(wait=False)
    [result] = run_studies([study], workers, store)
    show(result)
    write_csv(result.summary(), output / "scores.csv")
    write_csv(result.rows, output / "splits.csv")
    shown = output.relative_to(Path.cwd()) if output.is_relative_to(Path.cwd()) else output
    print(f"\nWrote {shown / 'scores.csv'} and splits.csv")
    if tracker:
        try:
            tracker.result().log([result])
        except Exception as error:  # Each kind of store has errors of its own.
            raise InputError(f"MLflow could not record the run: {error}") from error
        print(f"Logged to the MLflow experiment {study.data.name!r}")
    store.discard()


@hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")
def _run(config: DictConfig) -> None:
    try:
        run_experiment(resolved(config), Path(HydraConfig.get().runtime.output_dir))
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")


def main() -> None:
    try:
        check_keys(sys.argv[1:])
    except (InputError, HydraException) as error:
        sys.exit(f"Error: {error}")
    allow_view_names(sys.argv[1:])
    # From Python 3.14 argparse checks help texts as they are added, and Hydra's lazy one fails.
    with patch.object(argparse.ArgumentParser, "_check_help", lambda *_: None, create=True):
        _run()
