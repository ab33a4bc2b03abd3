"""The stages `download` and `prepare`."""

from typing import Any

from commonspace.datasets import catalogue
from commonspace.experiments.config import composed, resolved
from commonspace.pipeline.profile import DATA, prepared


def _config(name: str) -> dict[str, Any]:
    return resolved(composed([f"dataset={name}"]))["dataset"]


def download(name: str) -> None:
    catalogue.download(_config(name), DATA)
    (DATA / "raw" / name).mkdir(parents=True, exist_ok=True)  # Even if it has no files.


def prepare(name: str) -> None:
    catalogue.load_dataset(_config(name) | {"cache": False}, DATA).save(prepared(name))
