"""The stage `evaluate`: run one part of a family's experiments."""

from importlib import import_module

from commonspace.cli.progress import showing_progress
from commonspace.experiments.evaluation import Evaluation
from commonspace.pipeline.profile import Profile


def run(profile: Profile, family: str, part: str) -> None:
    folder = profile.results / family / part
    study = import_module(f"commonspace.studies.{family}.evaluation")
    with showing_progress() as progress:
        study.evaluate(
            Evaluation(folder, profile.params, profile.settings, profile.overrides, progress)
        )
