"""What happens without each extra. `plain_install.py` tries a real installation that has none."""

import pickle
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest
import scipy.io

from commonspace import MSSVDD, SSVDD, SVDD, load, save
from commonspace.core import extras
from commonspace.core.errors import MissingExtraError
from commonspace.core.extras import EXTRAS, how_to_add, is_installed
from commonspace.datasets.caltech import features
from commonspace.experiments.cluster import connect
from commonspace.studies.detector.baselines import Peer
from conftest import ROOT
from test_cli import commonspace

MODULES = [module for modules in EXTRAS.values() for module in modules]
QUICK = "grid=tiny", "protocol.splits=2", "protocol.folds=2", "workers=1"


def hide_extras(monkeypatch):
    for module in MODULES:
        monkeypatch.setitem(sys.modules, module, None)


@pytest.fixture
def plain(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    hide_extras(monkeypatch)


def python_without_extras(folder, module, *arguments):
    script = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({MODULES})); "
        f"runpy.run_module({module!r}, run_name='__main__', alter_sys=True)"
    )
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("extra", EXTRAS)
def test_the_advice_installs_what_pyproject_lists_for_the_extra(extra):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    command = shlex.split(how_to_add(extra, "This").partition("Add it with: ")[2])
    listed = project["optional-dependencies"][extra]
    assert command[-len(listed) :] == listed == list(EXTRAS[extra].values())
    assert is_installed(extra)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows quotes paths differently")
@pytest.mark.parametrize(
    ("has_pip", "start"),
    [(True, "'/my env/python' -m pip install"), (False, "uv pip install -p '/my env/python'")],
)
def test_the_advice_installs_into_the_running_python(monkeypatch, has_pip, start):
    monkeypatch.setattr(sys, "executable", "/my env/python")
    monkeypatch.setattr(extras, "find_spec", lambda _: has_pip)
    assert how_to_add("cvxpy", "This").endswith(f': {start} "cvxpy>=1.10"')


@pytest.mark.parametrize("model", [SVDD(), SVDD(kernel="rbf"), SSVDD(), MSSVDD(views=[2, 2])])
def test_the_reference_solver_names_its_extra(plain, rng, model):
    with pytest.raises(ImportError, match="needs the extra 'cvxpy'") as refusal:
        model.set_params(solver="cvxpy").fit(rng.normal(size=(30, 4)))
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)  # From a worker.


def test_a_model_that_cvxpy_fitted_scores_without_it(rng, monkeypatch, tmp_path):
    model = SVDD(solver="cvxpy").fit(X := rng.normal(size=(30, 4)))
    save(model, tmp_path / "model")
    hide_extras(monkeypatch)
    assert load(tmp_path / "model").score_samples(X) == pytest.approx(model.score_samples(X))


def test_a_matlab_file_names_its_extra_in_one_line(plain, rng):
    scipy.io.savemat("x.mat", {"a": rng.normal(size=(50, 3))})
    [line] = commonspace("fit x.mat -o x.model", succeeds=False).splitlines()
    assert line.startswith("Error: Reading x.mat needs the extra 'matlab'")


def test_wavelets_dask_and_pyod_name_their_extras(plain, rng, tmp_path):
    with pytest.raises(MissingExtraError, match="'wavelets'"):
        features(tmp_path / "image.jpg")
    with pytest.raises(MissingExtraError, match="'dask'"):
        connect.__wrapped__("local", 1)
    with pytest.raises(MissingExtraError, match="'pyod'"):
        Peer("ecod").fit(rng.normal(size=(30, 4)))


def test_a_sweep_writes_its_results_and_names_mlflow_once(tmp_path):
    done = python_without_extras(tmp_path, "run", "-m", "method=svdd,ocsvm", *QUICK)
    assert done.returncode == 0, done.stderr
    assert len(list(tmp_path.glob("multirun/**/scores.csv"))) == 2
    assert "commonspace compare" in done.stdout and not (tmp_path / "mlflow.db").exists()
    assert (done.stdout + done.stderr).count("needs the extra 'mlflow'") == 1


def test_a_run_without_tracking_does_not_mention_mlflow(tmp_path):
    done = python_without_extras(tmp_path, "run", "method=ocsvm", "tracking=null", *QUICK)
    assert "Wrote scores.csv" in done.stdout and "MLflow" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("stage", "extra"), [("log", "mlflow"), ("report mssvdd spectf", "figures")]
)
def test_a_stage_names_its_extra_in_one_line(tmp_path, stage, extra):
    shutil.copy(ROOT / "params.yaml", tmp_path)
    for folder in "data/published", "results/standard/mssvdd/spectf":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    arguments = *stage.split(), "--profile", "standard"
    done = python_without_extras(tmp_path, "commonspace.pipeline", *arguments)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and f"needs the extra {extra!r}" in line
