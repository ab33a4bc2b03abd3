import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from commonspace.datasets.catalogue import load_dataset
from commonspace.datasets.download import MIRROR
from commonspace.experiments.config import composed, resolved

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


def config_of(*overrides):
    return resolved(composed(overrides))


def correlated_views(rng, n, widths):
    """Skewed views of three shared factors, side by side."""
    factors = rng.gamma(3.0, size=(n, 3))
    return np.hstack([factors @ rng.normal(size=(3, w)) + rng.normal(size=(n, w)) for w in widths])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def mirror():
    if not os.environ.get(MIRROR):
        pytest.skip(f"needs the benchmark files; set {MIRROR}")
    return Path(os.environ[MIRROR])


@pytest.fixture(scope="session")
def benchmark_set(mirror, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    return lambda name: load_dataset(config_of(f"dataset={name}")["dataset"], folder)


@pytest.fixture(scope="session")
def cancer():
    return load_dataset(config_of()["dataset"], Path())


@pytest.fixture
def run(tmp_path):
    """`python -m run` in an empty folder."""

    def call(*arguments):
        environment = {k: v for k, v in os.environ.items() if k != "MLFLOW_TRACKING_URI"}
        command = [sys.executable, "-m", "run", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return call
