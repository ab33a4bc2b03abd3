"""`python -m run`, as people type it."""

import os
import re
import signal
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest

from commonspace.cli.run import _new_folder
from commonspace.core.errors import InputError
from commonspace.experiments.config import CONF, check_keys
from commonspace.experiments.study import Study
from commonspace.tracking.store import Store
from conftest import config_of

GROUPS = [f"{p.parent.name}={p.stem}" for p in sorted(CONF.glob("*/*.yaml"))]
# These need data of their own.
ELSEWHERE = "dataset|method=(monitor|pca|range_check|windows)|protocol=series"


@pytest.mark.parametrize("choice", [c for c in GROUPS if not re.match(ELSEWHERE, c)])
def test_every_config_gives_a_study(cancer, choice):
    method = ["method=ssvdd"] if "psi" in choice else []
    if choice in ("protocol=defaults", "protocol=halves"):
        method = ["method=detector"]
    if choice == "decision=pooled":
        method = ["protocol=fair"]
    if re.match("protocol=(tenfold|classify|batch|.*_steps)", choice):
        method = ["method=mvda"]
    assert Study.of(config_of(choice, *method), cancer).candidates


def test_a_run_prints_a_table_writes_csv_and_logs_once(run, tmp_path):
    done = run("method=mssvdd", "grid=tiny", "regularizer=omega2", "decision=worst")
    assert done.returncode == 0, done.stderr
    [scores] = [pd.read_csv(path) for path in tmp_path.glob("outputs/*/*/scores.csv")]
    assert scores.loc[0, ["regularizer", "decision"]].tolist() == ["omega2", "ds5"]
    for metric in "accu", "tpr", "tnr", "pre", "f1", "gm", "auc":
        assert metric in done.stdout and f"{scores.loc[0, metric]:.3f}" in done.stdout

    assert run("grid=tiny", "regularizer=omega2", "decision=ds5", "workers=1").returncode == 0
    client = Store(f"sqlite:///{tmp_path}/mlflow.db").client
    runs = client.search_runs([client.get_experiment_by_name("breast_cancer").experiment_id])
    [parent] = [run for run in runs if "mlflow.parentRunId" not in run.data.tags]
    assert len(runs) == 1 + 5
    assert parent.data.metrics["gm"] == pytest.approx(scores.loc[0, "gm"], abs=1e-5)
    assert "search.csv" in [artifact.path for artifact in client.list_artifacts(parent.info.run_id)]


def test_multirun_runs_each_combination(run, tmp_path):
    done = run("-m", "method=svdd,ocsvm", "modality=all,mean", "grid=tiny", "tracking=null")
    assert done.returncode == 0, done.stderr
    rows = pd.concat(map(pd.read_csv, tmp_path.glob("multirun/**/scores.csv")))
    assert len(set(zip(rows["method"], rows["input"], strict=True))) == 4


def test_a_sweep_records_its_values_and_outlives_a_failing_job(run, tmp_path):
    done = run(
        "-m", "method.eta=0.01,fast,1", "grid=tiny", "protocol.splits=2", "method.max_iter=5"
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert re.search(r"1 job\(s\) failed:\n  #1 method.eta=fast .*'eta' parameter", done.stderr)
    rows = pd.concat(map(pd.read_csv, sorted(tmp_path.glob("multirun/**/scores.csv"))))
    assert rows["method.eta"].tolist() == [0.01, 1] and set(rows["grid"]) == {"tiny"}
    assert "commonspace compare multirun/" in done.stdout

    store = Store(f"sqlite:///{tmp_path}/mlflow.db")
    runs = store.search(store.experiment("breast_cancer"), "tags.level = 'mean'")
    assert {run.data.params["method.eta"] for run in runs} == {"0.01", "1"}
    for own in runs:
        assert f"eta={own.data.params['method.eta']} " in own.info.run_name
        assert {"grid.C", "chosen.C", "selected.C"} <= set(own.data.params)


def test_runs_of_the_same_second_get_folders_of_their_own(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "strftime", lambda _: f"{tmp_path}/noon")
    claimed = [_new_folder.__wrapped__("outputs") for _ in range(3)]
    assert claimed == [f"{tmp_path}/noon{ending}" for ending in ("", "_2", "_3")]


def test_two_runs_at_once_share_a_new_store(tmp_path):
    command = [sys.executable, "-m", "run", "method=svdd", "grid=tiny", "tracking=sqlite:///new.db"]
    started = [subprocess.Popen([*command, f"seed={seed}"], cwd=tmp_path) for seed in (1, 2)]
    assert [process.wait() for process in started] == [0, 0]
    assert len(list(tmp_path.glob("outputs/*/*/scores.csv"))) == 2
    store = Store(f"sqlite:///{tmp_path}/new.db")
    assert len(store.search(store.experiment("breast_cancer"), "tags.level = 'mean'")) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.parametrize("is_ctrl_c", [True, False], ids=["Ctrl-C", "killed"])
def test_a_stopped_search_leaves_no_traceback_and_no_worker(tmp_path, is_ctrl_c):
    command = [sys.executable, "-m", "run", "regularizer=all", "workers=2", "tracking=null"]
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, cwd=tmp_path, **options) as process:
        while not list(tmp_path.glob("data/pieces/[!.]*.npy")):
            assert process.poll() is None
            time.sleep(0.05)
        workers = psutil.Process(process.pid).children(recursive=True)
        if is_ctrl_c:
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.kill()
        said = process.communicate(timeout=60)[1]  # The pipe closes when the last worker has ended.
    assert len(workers) >= 2
    if is_ctrl_c:
        assert process.returncode == 130 and "Interrupted" in said and "Traceback" not in said


@pytest.mark.parametrize(
    ("mistake", "choice"),
    [("dataset=robt", "ionosphere"), ("method=msvdd", "ocsvm"), ("modality=wrst", "worst")],
)
def test_a_mistyped_name_gets_the_choices_and_no_traceback(run, mistake, choice):
    done = run(mistake)
    assert done.returncode == 1 and choice in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("datset=robot", "Choose from:.*dataset"),
        ("method.varaint=npt", "Choose from:.*variant"),
        ("method.variant=nt", "linear, kernel, npt"),
        ("decision=xor", "ds1, ds2"),
        ("regularizer=psi1", "omega0, omega1"),
        ("protocol=tenfold", "is for classifiers, not mssvdd"),
        ("method.eta=fast", "'eta' parameter"),
    ],
)
def test_other_mistakes_are_named_before_any_fit(cancer, mistake, message):
    with pytest.raises((InputError, ValueError), match=message):
        check_keys([mistake])
        Study.of(config_of(mistake), cancer)


@pytest.mark.parametrize("name", ["robot", "spectf", "ionosphere", "handwritten"])
def test_the_benchmark_sets_run(mirror, run, tmp_path, name):
    done = run(f"dataset={name}", "grid=tiny", "tracking=null", "workers=1")
    assert done.returncode == 0, done.stderr
    assert pd.read_csv(next(tmp_path.glob("outputs/*/*/scores.csv"))).loc[0, "auc"] > 0.5


def test_a_store_that_cannot_be_opened_costs_no_results(tmp_path):
    arguments = "grid=tiny", "tracking=nonsense://x", "hydra.run.dir=out"
    done = subprocess.run(
        [sys.executable, "-m", "run", *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "Error: MLflow could not record the run" in done.stderr and "nonsense" in done.stderr
    assert (tmp_path / "out/selected.model").exists()
