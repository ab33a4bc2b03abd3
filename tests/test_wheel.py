"""The built wheel, used from outside the checkout."""

import os
import subprocess
import sys
import zipfile
from importlib.metadata import distributions
from pathlib import Path

import pytest

from conftest import ROOT, share_compiled_code


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment in which the wheel's files come before the checkout's."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    share_compiled_code(folder / "site")
    return os.environ | {"PYTHONPATH": str(folder / "site"), "PYTHONDONTWRITEBYTECODE": "1"}


def test_the_wheel_runs_on_its_own_configs_and_writes_nothing_beside_itself(installed, tmp_path):
    site = Path(installed["PYTHONPATH"])
    files = set(site.rglob("*"))

    def python(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=installed, text=True)

    found = python("-c", "from commonspace.experiments.config import CONF; print(CONF)")
    assert found.startswith(installed["PYTHONPATH"])
    assert "Test scores" in python("-m", "run", "grid=tiny", "workers=1", "tracking=null")

    [entry] = next(distributions(path=[str(site)])).entry_points.select(name="commonspace")
    command = "-c", f"from {entry.module} import {entry.attr}; {entry.attr}()"
    (tmp_path / "in.csv").write_text("a,b\n" + "".join(f"{i % 7},{i % 5}\n" for i in range(35)))
    assert "Wrote" in python(*command, "fit", "in.csv", "-o", "model")
    assert "Wrote" in python(
        *command, "score", "model", "in.csv", "-o", "s.csv", "--report", "r.html"
    )
    assert set(site.rglob("*")) == files
