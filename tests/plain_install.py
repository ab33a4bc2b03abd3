"""Install commonspace without extras in a new environment, and run the main jobs there.

`make test-plain` runs this. It needs `uv` and a package index, so pytest does not collect it.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from conftest import ROOT, share_compiled_code

MOST_PACKAGES = 50
QUICK = "grid=tiny protocol.splits=2 protocol.folds=2"


def run(line, exit_code=0):
    """Run a command line, check how it ends, and return what it printed."""
    print(f"$ {line}", flush=True)
    done = subprocess.run(shlex.split(line), capture_output=True, text=True)
    printed = done.stdout + done.stderr
    assert done.returncode == exit_code and "Traceback" not in printed, printed
    return printed


def advice(printed, extra):
    """The command in the one line that names the missing extra."""
    [line] = [line for line in printed.splitlines() if f"needs the extra {extra!r}" in line]
    return line.partition("Add it with: ")[2]


def install(environment):
    run(f"uv venv --quiet --python {shlex.quote(sys.executable)} {shlex.quote(str(environment))}")
    os.environ["VIRTUAL_ENV"] = str(environment)
    os.environ["PATH"] = f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}"
    lock, checkout = shlex.quote(str(ROOT / "requirements.lock")), shlex.quote(str(ROOT))
    run(f"uv pip install --quiet --reinstall-package commonspace --constraint {lock} {checkout}")
    share_compiled_code(next(environment.glob("lib/*/site-packages")))
    packages = json.loads(run("uv pip list --quiet --format json"))
    size = sum(path.lstat().st_size for path in environment.rglob("*"))
    print(f"A plain install has {len(packages)} packages and {size / 1e6:.0f} MB.")
    assert len(packages) <= MOST_PACKAGES, [package["name"] for package in packages]


def detect():
    """Fit, update and score, with a file of each common format."""
    rng = np.random.default_rng(0)
    readings = rng.normal(size=(900, 2)) @ rng.normal(size=(2, 3)) + rng.normal(size=(900, 3))
    table = pd.DataFrame(readings, columns=["inlet", "outlet", "flow"])
    table.insert(0, "time", pd.date_range("2024-01-02", periods=900, freq="min"))
    table.loc[800:, "flow"] += 100
    table[:300].to_csv("normal.csv", index=False)
    table[300:600].to_excel("more.xlsx", index=False)
    table[600:].to_parquet("today.parquet", index=False)

    run("commonspace fit normal.csv -o pump.model")
    run("commonspace update pump.model more.xlsx -o pump.model")
    outputs = "-o scores.xlsx --incidents incidents.csv --report today.html"
    run(f"commonspace score pump.model today.parquet {outputs} --fail-on-incident", exit_code=3)
    assert len(pd.read_excel("scores.xlsx", engine="calamine")) == 300
    assert "flow" in Path("incidents.csv").read_text(encoding="utf-8")
    assert "Bokeh" in Path("today.html").read_text(encoding="utf-8")


def experiment():
    """Run and compare methods, then add the figures with the command that `compare` gives."""
    assert advice(run("python -m run method=mssvdd hydra.run.dir=single"), "mlflow")
    assert pd.read_csv("single/scores.csv")["auc"].min() > 0.9
    assert Path("single/selected.model").exists() and not Path("mlflow.db").exists()

    sweep = f"python -m run -m method=svdd,ocsvm {QUICK}"
    printed = run(f"{sweep} hydra.sweep.dir=sweeps/benign")
    assert advice(printed, "mlflow") and "commonspace compare sweeps/benign" in printed
    run(f"{sweep} hydra.sweep.dir=sweeps/malignant dataset.name=other dataset.target=malignant")
    command = advice(run("commonspace compare sweeps"), "figures")
    assert Path("comparison/across.tex").exists() and not list(Path("comparison").glob("*.png"))
    run(command)
    assert "needs the extra" not in run("commonspace compare sweeps")
    assert Path("comparison/critical_difference.png").exists()


if __name__ == "__main__":
    for name in "PYTHONPATH", "MLFLOW_TRACKING_URI":
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        install(Path(folder, "venv"))
        detect()
        experiment()
    print("The plain install works.")
