"""The stages `download` and `prepare`."""

from typing import Any

from commonspace.datasets.download import download as fetch_files
from commonspace.experiments.config import composed, resolved
from commonspace.pipeline.profile import DATA, prepared


def _config(name: str) -> dict[str, Any]:
    return resolved(composed([f"dataset={name}"]))["dataset"]


def download(name: str) -> None:
    fetch_files(_config(name), DATA)
    (DATA / "raw" / name).mkdir(parents=True, exist_ok=True)  # Even if it has no files.


def prepare(name: str) -> None:
    from commonspace.datasets.catalogue import load_dataset  # Downloading needs none of it.

    load_dataset(_config(name) | {"cache": False}, DATA).save(prepared(name))
