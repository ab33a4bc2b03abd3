"""The stage `prepare`: turn one data set's files into a `Dataset`."""

from commonspace.datasets.catalogue import load_dataset
from commonspace.experiments.config import composed, resolved
from commonspace.experiments.folders import DATA, prepared
from commonspace.pipeline.profile import Profile


def run(_: Profile, name: str) -> None:
    config = resolved(composed([f"dataset={name}"]))["dataset"]
    load_dataset(config | {"cache": False}, DATA).save(prepared(name))
