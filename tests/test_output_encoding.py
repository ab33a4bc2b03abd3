"""Names that the output's encoding lacks, as when output is redirected on Windows."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest

from commonspace.tracking.store import Store
from conftest import ROOT, correlated_views

COMMAND = "-c", "from commonspace.cli.app import app; app()"
QUICK = "grid=tiny", "protocol.splits=2", "protocol.folds=2", "workers=1"
ESCAPED = r"\u0394P"


@pytest.fixture
def python(tmp_path):
    """Run a new Python whose output is in cp1252, check its exit code, and return that output."""

    def call(*arguments, exit_code=0):
        environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
        command = [sys.executable, *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, encoding="cp1252"
        )
        assert done.returncode == exit_code, done.stderr
        return done.stdout

    return call


def test_fit_and_score_keep_their_exit_codes_and_files_keep_the_name(python, rng, tmp_path):
    table = pd.DataFrame(correlated_views(rng, 160, [3]), columns=["ΔP", "°C", "flow"])
    table.insert(0, "time", pd.date_range("2024-01-02", periods=160, freq="min"))
    table.loc[140:, "ΔP"] += 100
    table[:100].to_csv(tmp_path / "normal.csv", index=False)
    table[100:].to_csv(tmp_path / "today.csv", index=False)

    printed = python(*COMMAND, "fit", "normal.csv", "-o", "ΔP.model")
    assert ESCAPED in printed and "°C" in printed
    score = *COMMAND, "score", "ΔP.model", "today.csv", "--fail-on-incident"
    assert ESCAPED in python(*score, "--incidents", "incidents.csv", exit_code=3)
    assert "ΔP" in (tmp_path / "incidents.csv").read_text(encoding="utf-8")
    assert "'ΔP'" in str(json.loads(python(*score, "--json", exit_code=3)))


def test_a_sweep_and_its_comparison_print_the_name(python):
    sweep = "-m", "method=svdd,ocsvm", "dataset.name='ΔP'", "hydra.sweep.dir=sweep"
    assert ESCAPED in python("-m", "run", *sweep, *QUICK, "tracking=null")
    assert ESCAPED in python(*COMMAND, "compare", "sweep")


def test_the_pipeline_prints_the_name(python, tmp_path):
    (tmp_path / "params.yaml").write_bytes((ROOT / "params.yaml").read_bytes())
    script = (
        "from commonspace.pipeline import __main__, tables; "
        "tables.run = lambda _: print('ΔP'); __main__.main()"
    )
    assert python("-c", script, "tables").strip() == ESCAPED


def test_the_process_that_logs_to_mlflow_can_print(python):
    """With a server as its store, MLflow prints each run's address after an emoji."""
    script = (
        "from commonspace.tracking import recorder; "
        "recorder.start().submit(print, '\U0001f3c3 ΔP', flush=True).result()"
    )
    assert python("-c", script).strip() == rf"\U0001f3c3 {ESCAPED}"


def test_the_links_to_mlflow_print_the_name(python, tmp_path):
    store = Store(uri := f"sqlite:///{tmp_path}/mlflow.db")
    store.client.create_run(store.experiment("ΔP"), tags={"level": "mean"})
    assert ESCAPED in python("-m", "commonspace.tracking.links", uri, "http://127.0.0.1:5000")
