"""The documentation's examples, run as written."""

import itertools
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
from PIL import Image

from commonspace.examples import write_example
from conftest import ROOT
from test_cli import commonspace

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def makes_its_data(page):
    return "commonspace example" in "".join(blocks(page, "sh"))


def assert_shown_output(page, language, printed):
    """What a page shows right below an example was printed, give or take the rounding."""

    def shape(text):
        return " ".join(re.sub(r"\d+", "0", text).split())

    pattern = rf"^```{language}\n([^`]*)```\n\n```text\n([^`]*)```"
    for example, shown in re.findall(pattern, page.read_text(), re.MULTILINE):
        if "make run" not in example and "python -m run" not in example:  # Those run smaller here.
            for line in shown.splitlines():
                assert shape(line) in shape(printed)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, request, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    if "commonspace example pump" in page.read_text():
        write_example("pump")
    elif not makes_its_data(page):
        request.getfixturevalue("peoples_files")
    exec("\n".join(blocks(page, "python")), {})
    assert_shown_output(page, "python", capsys.readouterr().out)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            assert re.search(f"^#+ {anchor.replace('-', '.')}$", path.read_text(), re.I | re.M)


@pytest.fixture
def peoples_files(cancer, rng, tmp_path):
    """The files that the examples take a reader to have."""
    names = ["Accel x", "Accel y", "Inlet", "Outlet", "Temperature", "Thermocouple"]
    plant = pd.DataFrame(cancer.X[:, :6], columns=names)
    plant["state"] = np.where(cancer.is_target, "ok", "worn")
    tables = {"plant": plant, "normal": plant[cancer.is_target], "today": plant}
    tables["log"] = plant.sort_values("state", kind="stable")  # Normal rows, and then a fault.
    for name, table in (tables | {"a": plant.iloc[:, :3], "b": plant.iloc[:, 3:]}).items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    views = {"a": cancer.X[:, :3], "b": cancer.X[:, 3:6], "y": cancer.is_target.astype(int)}
    scipy.io.savemat(tmp_path / "views.mat", views)
    for view, kind, number in itertools.product("ab", "xyz", range(12)):
        (folder := tmp_path / "photos" / view / kind).mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(256, size=(8, 9), dtype=np.uint8)).save(
            folder / f"{number}.png"
        )


def commands(page):
    """The shell examples, less those that set up, or that the pipeline and cluster tests run."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [
        line
        for line in lines
        if line and not re.search(r"^make |dvc |tcp://|--config-dir| sweep", line)
    ]


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_shell_examples_run(page, programs, request, tmp_path):
    if not makes_its_data(page):
        request.getfixturevalue("peoples_files")
    script = "\n".join(commands(page))
    if re.search("dataset=(?!file)|download", script):
        request.getfixturevalue("mirror")
    smaller = "grid=tiny grid.sample=2 protocol.splits=2 protocol.folds=2 tracking=null workers=1"
    script = re.sub("python -m run( -m)?", rf"\g<0> {smaller}", script)
    shutil.copy(ROOT / "params.yaml", tmp_path)
    environment = os.environ | {"PATH": programs}
    done = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert_shown_output(page, "sh", done.stdout)
    writers = r"-m run|^commonspace .*(?:-o|--report) \w"
    assert done.stdout.count("Wrote") >= len(re.findall(writers, script, re.MULTILINE))


def test_adding_a_data_set_and_a_method_works_as_described(
    peoples_files, run, tmp_path, monkeypatch
):
    page = ROOT / "docs/extending.md"
    for text in blocks(page, "yaml"):
        path = tmp_path / text.splitlines()[0].removeprefix("# ")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    command, compare, score = blocks(page, "sh")[0].splitlines()
    done = run(
        *shlex.split(command)[3:], "protocol.splits=2", "grid=tiny", "tracking=null", "workers=1"
    )
    assert done.returncode == 0, done.stderr
    scores = pd.concat(map(pd.read_csv, tmp_path.glob("sweep/*/scores.csv")))
    assert set(scores["method"]) == {"lof", "mssvdd"} and set(scores["dataset"]) == {"plant"}
    assert (scores["auc"] > 0.7).all()
    monkeypatch.chdir(tmp_path)
    for line in compare, score:
        commonspace(line.removeprefix("commonspace "))
    assert list(Path("comparison").rglob("*.tex"))
    labels = pd.read_csv("labels.csv")
    assert ((labels["predicted"] == 1) == (labels["state"] == "ok")).mean() > 0.7


def test_the_readme_headline_is_that_of_the_committed_results():
    pages = {
        "paper/headline/headline.md": "README.md",
        "standard/overview/gm.md": "docs/results.md",
    }
    for name, page in pages.items():
        table = (ROOT / "reports" / name).read_text().split("\n\n")[1]
        assert table in (ROOT / page).read_text()


def test_the_guide_to_cycles_gives_the_output_that_it_shows(mirror, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs/cycles.md"
    lines = (line.partition("#")[0] for line in blocks(page, "bash")[0].splitlines())
    printed = "".join(commonspace(line.removeprefix("commonspace ")) for line in lines)
    assert_shown_output(page, "bash", printed + " ...")
