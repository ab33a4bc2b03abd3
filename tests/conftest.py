import os

# Idle BLAS and OpenMP threads spin by default, on cores that the other test workers need.
# The libraries read these as they load.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

import gc
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from commonspace.core.garbage import collect_garbage_rarely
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


def pytest_collection_finish():
    gc.freeze()  # Or every full collection would go through all the imported libraries.
    collect_garbage_rarely()


def config_of(*overrides):
    return resolved(composed(overrides))


def correlated_views(rng, n, widths):
    """Skewed views of three shared factors, side by side."""
    factors = rng.gamma(3.0, size=(n, 3))
    return np.hstack([factors @ rng.normal(size=(3, w)) + rng.normal(size=(n, w)) for w in widths])


def share_compiled_code(source):
    """Let a copy of `src` use the checkout's machine code. Numba would compile for each path.

    The cache's folder is named after the solvers' text, so a copy that changed them shares nothing.
    """
    from numba.core.caching import UserProvidedCacheLocator

    from commonspace.solvers.compilation import _CACHE

    for module in (ROOT / "src").glob("commonspace/solvers/**/__init__.py"):
        original, copy = (
            _CACHE / UserProvidedCacheLocator.get_suitable_cache_subpath(path)
            for path in (module, source / module.relative_to(ROOT / "src"))
        )
        original.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # It is there already, or this system allows no links.
            copy.symlink_to(original)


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


@pytest.fixture(scope="session")
def programs():
    """A `PATH` whose `python`, `commonspace` and `dvc` start quickly; see `preloaded.py`."""
    installed = Path(sys.executable).parent
    path = f"{installed}{os.pathsep}{os.environ['PATH']}"
    if sys.platform != "linux":  # Elsewhere it is not safe to fork these libraries.
        yield path
        return
    script = str(ROOT / "tests/preloaded.py")
    environment = os.environ | {"PYTHONPATH": "", "MLFLOW_DISABLE_TELEMETRY": "true"}
    environment.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        address = f"{folder}/socket"
        for name in "python", "commonspace", "dvc":
            entry = [] if name == "python" else [str(installed / name)]
            call = shlex.join([sys.executable, "-I", "-S", script, "call", address, *entry])
            Path(folder, name).write_text(f'#!/bin/sh\nexec {call} "$@"\n')
            Path(folder, name).chmod(0o755)
        serve = [sys.executable, "-P", script, "serve", address]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(serve, cwd=folder, env=environment, text=True, **pipes) as server:
            said = []
            while (line := server.stdout.readline()) != "Ready\n":
                assert line, "".join(said)
                said.append(line)
            yield f"{folder}{os.pathsep}{path}"


@pytest.fixture(scope="session")
def python(programs):
    return shutil.which("python", path=programs)


@pytest.fixture
def run(python, tmp_path):
    """`python -m run` in an empty folder."""

    def call(*arguments):
        environment = {k: v for k, v in os.environ.items() if k != "MLFLOW_TRACKING_URI"}
        command = [python, "-m", "run", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return call
