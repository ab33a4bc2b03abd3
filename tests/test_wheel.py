"""The built wheel, used from outside the checkout."""

import os
import subprocess
import sys
import zipfile

import pytest

from conftest import ROOT


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment in which the wheel's files come before the checkout's."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return os.environ | {"PYTHONPATH": str(folder / "site")}


def test_the_wheel_runs_on_its_own_configs(installed, tmp_path):
    def python(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=installed, text=True)

    found = python("-c", "from commonspace.experiments.config import CONF; print(CONF)")
    assert found.startswith(installed["PYTHONPATH"])
    assert "Test scores" in python("-m", "run", "grid=tiny", "workers=1", "tracking=null")
