"""What `python -m run` does. Heavy libraries load only once the config is known to be good."""

import argparse
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig

from commonspace.cli.overrides import quoted
from commonspace.core.errors import InputError
from commonspace.experiments.config import CONF, allow_view_names, check_keys, resolved


def run_experiment(config: dict[str, Any], output: Path) -> None:
    """Run one study: print it, write it to `output` and record it in MLflow."""
    from commonspace.cli.display import show
    from commonspace.cli.mlflow_store import Store
    from commonspace.cli.progress import showing_progress
    from commonspace.cli.tracking import entries_of, log
    from commonspace.datasets.catalogue import load_dataset
    from commonspace.experiments.pieces import Pieces
    from commonspace.experiments.runner import run_studies
    from commonspace.experiments.study import Study
    from commonspace.experiments.workers import Workers
    from commonspace.io.atomic import write_csv

    folder = Path(config["data_dir"])
    study = Study.of(config, load_dataset(config["dataset"], folder))
    store = Pieces(folder / "pieces")
    # Opening MLflow takes seconds, which the search can hide.
    opening = ThreadPoolExecutor(1)
    mlflow = opening.submit(Store, config["tracking"]) if config["tracking"] else None
    opening.shutdown(wait=False)
    with showing_progress() as progress:
        [result] = run_studies([study], Workers.of(config, progress), store)
    show(result)
    write_csv(result.summary(), output / "scores.csv")
    write_csv(result.rows, output / "splits.csv")
    shown = output.relative_to(Path.cwd()) if output.is_relative_to(Path.cwd()) else output
    print(f"\nWrote {shown / 'scores.csv'} and splits.csv")
    if mlflow:
        try:
            log(mlflow.result(), entries_of(result))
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
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        is_sweep = bool({"-m", "--multirun"} & set(sys.argv))
        sys.argv[1:] = [quoted(argument, is_sweep) for argument in sys.argv[1:]]
        check_keys(sys.argv[1:])
    except (InputError, HydraException) as error:
        sys.exit(f"Error: {error}")
    allow_view_names(sys.argv[1:])
    if sys.version_info >= (3, 14):
        # There argparse checks help texts as they are added, and Hydra's lazy one fails.
        argparse.ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined]
    _run()
