"""`python -m run`, as people type it."""

import re

import pandas as pd
import pytest

from commonspace.cli.mlflow_store import Store
from commonspace.core.errors import InputError
from commonspace.experiments.config import CONF, check_keys
from commonspace.experiments.study import Study
from conftest import config_of

GROUPS = [f"{p.parent.name}={p.stem}" for p in sorted(CONF.glob("*/*.yaml"))]
ELSEWHERE = "dataset|method=(monitor|pca)|protocol=series"  # They need data of their own.


@pytest.mark.parametrize("choice", [c for c in GROUPS if not re.match(ELSEWHERE, c)])
def test_every_config_gives_a_study(cancer, choice):
    method = ["method=ssvdd"] if "psi" in choice else []
    if choice in ("protocol=defaults", "protocol=halves"):
        method = ["method=detector"]
    if re.match("protocol=(tenfold|batch|.*_steps)", choice):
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
