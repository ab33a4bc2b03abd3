"""The stage `download`: fetch one data set's files."""

from commonspace.datasets.download import download
from commonspace.experiments.config import composed, resolved
from commonspace.experiments.folders import DATA
from commonspace.pipeline.profile import Profile


def run(_: Profile, name: str) -> None:
    download(resolved(composed([f"dataset={name}"]))["dataset"], DATA)
    (DATA / "raw" / name).mkdir(parents=True, exist_ok=True)  # Even if it has no files.
