"""What `python -m run` does. Heavy libraries load only once the config is known to be good."""

import argparse
import itertools
import sys
import time
import traceback
import warnings
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from commonspace.cli.overrides import quoted, values_set
from commonspace.core.errors import InputError
from commonspace.core.extras import how_to_add, is_installed
from commonspace.core.garbage import collect_garbage_rarely
from commonspace.core.streams import escape_unencodable_output
from commonspace.experiments.config import (
    CONF,
    allow_view_names,
    check_keys,
    common_protocol,
    resolved,
)

INTERRUPTED = "Interrupted. Repeat the command to go on from where the search stopped."


@dataclass
class _Sweep:
    finished: list[Path] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    lacks_mlflow: bool = False  # whether a job wrote results that it could not log


_sweep = _Sweep()  # Hydra hands nothing back from its jobs.


@cache
def _new_folder(top: str) -> str:
    """Claim `top/<date>/<time>`, with a number if another run began in the same second."""
    stem = time.strftime(f"{top}/%Y-%m-%d/%H-%M-%S")
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    while True:
        try:
            Path(name := next(names)).mkdir(parents=True)
        except FileExistsError:
            continue
        return name


@hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")
def _run(config: DictConfig) -> None:
    from commonspace.tracking import recorder

    has_mlflow = is_installed("mlflow")
    if config.tracking and has_mlflow:
        recorder.start()  # First, so that the two processes load their libraries side by side.
    from commonspace.cli.job import run_job

    job = HydraConfig.get()
    output = Path(job.runtime.output_dir)
    if output.is_relative_to(Path.cwd()):
        output = output.relative_to(Path.cwd())
    try:
        settings = resolved(config) | ({} if has_mlflow else {"tracking": None})
        run_job(settings, values_set(job.overrides.task, config), output)
        _sweep.lacks_mlflow |= bool(config.tracking) and not has_mlflow
    except Exception as error:
        is_explained = isinstance(error, ValueError | OSError)
        message = str(error) if is_explained else f"{type(error).__name__}: {error}"
        if not is_explained:  # It is a fault in someone's code, who needs to see where.
            traceback.print_exc()
        if job.mode != RunMode.MULTIRUN:
            sys.exit(f"Error: {message}")
        print(f"Error: {message}", file=sys.stderr)
        choices = (text for text in job.overrides.task if not text.startswith("tracking="))
        _sweep.failures.append(f"#{job.job.num} {' '.join(choices)}: {message}")
    if job.mode == RunMode.MULTIRUN and (output / "scores.csv").exists():
        _sweep.finished.append(output)


def _close_sweep() -> None:
    if len(_sweep.finished) > 1:
        from commonspace.cli.comparing import print_table

        print_table(_sweep.finished)
        print(f"For tests, LaTeX and a figure: commonspace compare {_sweep.finished[0].parent}")
    if _sweep.lacks_mlflow:
        print(how_to_add("mlflow", "Nothing was logged, because MLflow"))
    if _sweep.failures:
        sys.exit("\n  ".join([f"\n{len(_sweep.failures)} job(s) failed:", *_sweep.failures]))


def main() -> None:
    collect_garbage_rarely()
    escape_unencodable_output()
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        is_sweep = bool({"-m", "--multirun"} & set(sys.argv))
        sys.argv[1:] = [quoted(argument, is_sweep) for argument in sys.argv[1:]]
        if is_sweep and (protocol := common_protocol(sys.argv[1:])):
            print(f"These methods have different protocols, so all get protocol={protocol}.")
            first = next(i for i, text in enumerate(sys.argv) if text.startswith("method="))
            sys.argv.insert(first + 1, f"protocol={protocol}")
        check_keys(sys.argv[1:])
    except (InputError, HydraException) as error:
        sys.exit(f"Error: {error}")
    allow_view_names(sys.argv[1:])
    # argparse checks help texts as they are added, and Hydra's lazy one fails that check.
    argparse.ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined]
    OmegaConf.register_new_resolver("new_folder", _new_folder, replace=True)
    try:
        _run()
        _close_sweep()
    except KeyboardInterrupt:
        warnings.simplefilter("ignore")  # Joblib would list the jobs that were cut off.
        print(f"\n{INTERRUPTED}", file=sys.stderr)
        sys.exit(130)
