"""A real `dvc repro` with the tiny profile, in a scratch clone.

Without the benchmark files it runs on breast cancer alone.
With them, it takes every eighth of Caltech's images, whose features are slow to compute.
"""

import compileall
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from commonspace.datasets.download import MIRROR
from commonspace.reporting.results import read_csv
from commonspace.tracking.store import Store
from conftest import ROOT, share_compiled_code

pytestmark = pytest.mark.xdist_group("pipeline")
KEYS = ["table", "dataset", "method", "input", "regularizer", "decision", "variant"]


@pytest.fixture(scope="module", autouse=True)
def quick_stages(programs):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", programs)
        patch.setenv("COMMONSPACE_RUN", "workers=1")
        yield


def call(clone, *command):
    environment = os.environ | {"PYTHONPATH": str(clone / "src")}
    environment |= {"DVC_SITE_CACHE_DIR": str(clone.parent / "site")}
    environment.pop("MLFLOW_TRACKING_URI", None)
    done = subprocess.run(command, cwd=clone, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def commit(clone):
    call(clone, "git", "add", "-A")
    call(clone, "git", "commit", "-qm", "Scratch")


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    clone = tmp_path_factory.mktemp("pipeline") / "clone"
    for name in "src", "conf", "data/published":
        shutil.copytree(ROOT / name, clone / name, ignore=shutil.ignore_patterns("__pycache__"))
    compileall.compile_dir(clone / "src", quiet=1)
    share_compiled_code(clone / "src")
    images = clone / "src/commonspace/datasets/checksums/caltech7.sha256"
    images.write_text("".join(images.read_text().splitlines(keepends=True)[::8]))
    (clone / ".dvc").mkdir()
    for name in "dvc.yaml", ".dvcignore", ".gitignore", ".gitattributes":
        shutil.copy(ROOT / name, clone / name)
    for name in "config", ".gitignore":
        shutil.copy(ROOT / ".dvc" / name, clone / ".dvc")
    params = yaml.safe_load((ROOT / "params.yaml").read_text())
    params |= {"profile": "tiny", "common_profile": "tiny"}
    # One set of each kind: design, held out, many classes, and a pair of views.
    params["detection"] |= {"sets": ["robot", "caltech7", "msrc"], "mfeat_views": [["zer", "mor"]]}
    params |= {"fair": ["breast_cancer", "robot", "msrc"], "crossmodal": ["wikipedia"]}
    params["discriminant"] = ["msrc", "orl_images"]
    params["turns"]["classes"] = 2
    unused = "mfeat_pair", "orl", "ngs", "webkb", "hw2sources", "prokaryotic", "bbcsport", "screws"
    stages = (clone / "dvc.yaml").read_text()
    (clone / "dvc.yaml").write_text(re.sub(f".*prepared/({'|'.join(unused)}).npz\n", "", stages))
    params["datasets"] = [name for name in params["datasets"] if name not in unused]
    if not os.environ.get(MIRROR):
        params |= {key: [] for key, value in params.items() if isinstance(value, list)}
        params |= {"datasets": ["breast_cancer"], "mssvdd": ["breast_cancer"]}
        params["fair"] = ["breast_cancer"]
        for family in "detector", "monitor", "crossmodal", "discriminant":
            (clone / "results/tiny" / family).mkdir(parents=True)
    (clone / "params.yaml").write_text(yaml.safe_dump(params))
    call(clone, "git", "init", "-q")
    call(clone, "git", "config", "user.name", "Tests")
    call(clone, "git", "config", "user.email", "tests@example.org")
    commit(clone)
    call(clone, "dvc", "repro")
    commit(clone)
    return clone


def stale(clone):
    return set(json.loads(call(clone, "dvc", "status", "--json")))


def stale_after_editing(clone, *names):
    for name in names:
        (clone / name).write_text((clone / name).read_text() + "\n# Edited.\n")
    try:
        return stale(clone)
    finally:
        call(clone, "git", "checkout", *names)


def test_a_second_repro_does_nothing(clone):
    assert "Running stage" not in call(clone, "dvc", "repro")


def test_dependencies_are_narrow(clone):
    changed = stale_after_editing(clone, "conf/dataset/breast_cancer.yaml")
    assert changed == {"download@breast_cancer", "prepare@breast_cancer"}
    changed = stale_after_editing(clone, "src/commonspace/reporting/render.py")
    assert changed and all(re.match("report|summarise", name) for name in changed)
    changed = stale_after_editing(clone, "src/commonspace/solvers/sphere/smo.py")
    assert "evaluate@tiny-breast_cancer" in changed


def test_editing_display_tracking_or_another_family_reruns_no_mssvdd_fit(clone):
    names = "cli/progress", "cli/display", "tracking/entries", "studies/crossmodal/task"
    changed = stale_after_editing(clone, *(f"src/commonspace/{name}.py" for name in names))
    assert all("crossmodal" in name for name in changed)


def test_the_results_of_two_profiles_stay_current_side_by_side(clone):
    params = clone / "params.yaml"
    shutil.copytree(clone / "results/tiny/mssvdd", clone / "results/paper/mssvdd")
    try:
        params.write_text(params.read_text().replace("\nprofile: tiny", "\nprofile: paper"))
        call(clone, "dvc", "commit", "-f", "evaluate")
        assert not [name for name in stale(clone) if name.startswith("evaluate")]
        call(clone, "git", "checkout", "params.yaml")
        assert not stale(clone)
    finally:
        call(clone, "git", "checkout", ".")
        shutil.rmtree(clone / "results/paper")


def test_a_clone_that_converts_line_ends_gets_the_same_bytes(clone, tmp_path):
    call(clone, "git", "clone", "-q", "-c", "core.autocrlf=true", ".", tmp_path / "windows")
    for name in call(clone, "git", "ls-files").splitlines():
        assert (tmp_path / "windows" / name).read_bytes() == (clone / name).read_bytes(), name


def test_the_committed_results_fill_an_empty_store_with_no_data(tmp_path):
    shutil.copy(ROOT / "params.yaml", tmp_path)
    part = "results/standard/mssvdd/spectf"
    shutil.copytree(ROOT / part, tmp_path / part)
    call(tmp_path, "python", "-m", "commonspace.pipeline", "log", "--profile", "standard")
    store = Store(f"sqlite:///{tmp_path}/mlflow.db")
    models = store.search(store.experiment("spectf"), "tags.level = 'split'")
    expected = sorted(pd.read_csv(ROOT / part / "splits.csv")["gm"])
    assert sorted(run.data.metrics["gm"] for run in models) == pytest.approx(expected)


def test_every_published_row_has_ours_beside_it(clone, mirror):
    for kind in "scores", "times":
        published = read_csv(ROOT / f"data/published/mssvdd_{kind}.csv")
        ours = read_csv(clone / f"results/tiny/mssvdd_{kind}.csv")
        assert list(ours) == list(published)
        matched = published[KEYS].merge(ours, "left", KEYS)
        assert len(matched) == len(published) and matched.notna().all().all()


def test_every_table_and_figure_is_rendered(clone, mirror):
    reports = clone / "reports/tiny"
    for suffix in "md", "tex":
        tables = sorted(reports.glob(f"mssvdd/*/table*.{suffix}"), key=lambda path: path.name)
        assert [path.stem for path in tables] == [f"table{n:02}" for n in range(1, 17)]
        for path in tables:
            assert "Profile: tiny" in path.read_text()
            assert ("recomputed" in path.read_text()) == (path.parent.name == "caltech7")
    assert len(list(reports.glob("mssvdd/spectf/sensitivity_*.png"))) == 28
    assert (
        "| lp1 | 88 | 39% obstruction, 24% normal"
        in (reports / "mssvdd/robot/table01.md").read_text()
    )


def test_the_tables_show_the_means_of_the_splits(clone):
    rows = read_csv(clone / "results/tiny/mssvdd/breast_cancer/splits.csv")
    cell = "protocol == 'published' and regularizer == 'omega3' and decision == 'ds2'"
    means = rows.query(cell).groupby("variant", sort=False)[["accu", "tpr"]].mean()
    table = (clone / "reports/tiny/mssvdd/breast_cancer/variants.md").read_text()
    assert "| omega3 | ds2 | {:.2f} | {:.2f} |".format(*means.loc["linear"]) in table


def test_the_index_links_only_to_files_beside_it(clone):
    index = clone / "reports/tiny/index.html"
    links = re.findall(r'(?:src|href)="([^#"]+)"', index.read_text())
    assert links and all((index.parent / link).is_file() for link in links)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(clone, tmp_path):
    command = "pdflatex", "-halt-on-error", f"-output-directory={tmp_path}", "tables.tex"
    assert "Output written" in call(clone / "reports/tiny", *command)


def test_a_forced_rerun_repeats_the_scores_and_adds_no_mlflow_run(clone, monkeypatch):
    client = Store(f"sqlite:///{clone}/mlflow.db").client
    experiment = [client.get_experiment_by_name("breast_cancer").experiment_id]
    runs = client.search_runs(experiment, max_results=5000)
    scores = clone / "results/tiny/mssvdd/breast_cancer/splits.csv"
    selected = "tags.level = 'split' and params.seed = '0' and params.protocol = 'published'"
    models = client.search_runs(experiment, selected, max_results=5000)
    assert sorted(run.data.metrics["gm"] for run in models) == pytest.approx(
        sorted(pd.read_csv(scores)["gm"]), abs=1e-5
    )
    for tag, length in ("data_sha256", 64), ("mlflow.source.git.commit", 40):
        assert {len(run.data.tags[tag]) for run in runs} == {length}
    searched = "tags.level = 'mean' and params.method = 'mssvdd'"
    artifacts = client.list_artifacts(client.search_runs(experiment, searched)[0].info.run_id)
    assert {artifact.path for artifact in artifacts} == {"search.csv", "selected.csv"}

    # This time the stages start in an ordinary Python, with its own hash seed, and use workers.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("COMMONSPACE_RUN", "workers=2")
    before = scores.read_bytes()
    call(clone, "dvc", "repro", "-f", "-s", "evaluate@tiny-breast_cancer", "log")
    assert scores.read_bytes() == before
    assert len(client.search_runs(experiment, max_results=5000)) == len(runs)


def test_metrics_params_and_experiments_work(clone):
    assert "breast_cancer.fair_gm" in call(clone, "dvc", "metrics", "show")
    scores = clone / "results/tiny/mssvdd/breast_cancer/splits.csv"
    before = scores.read_bytes()
    call(clone, "dvc", "exp", "run", "-S", "seed=1", "-s", "evaluate@tiny-breast_cancer")
    assert scores.read_bytes() != before
    assert re.search(r"seed\s+0\s+1", call(clone, "dvc", "params", "diff"))
