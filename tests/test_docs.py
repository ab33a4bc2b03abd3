"""The documentation's examples, run as written."""

import re
import shlex

import pandas as pd
import pytest

from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            assert re.search(f"^#+ {anchor.replace('-', '.')}$", path.read_text(), re.I | re.M)


def test_adding_a_data_set_and_a_method_works_as_described(cancer, run, tmp_path):
    page = ROOT / "docs/extending.md"
    for text in blocks(page, "yaml"):
        path = tmp_path / text.splitlines()[0].removeprefix("# ")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    plant = pd.DataFrame(cancer.X[:, :4], columns=["Accel x", "Accel y", "Inlet", "Outlet"])
    plant.assign(state=pd.Series(cancer.is_target).map({True: "ok", False: "worn"})).to_csv(
        tmp_path / "plant.csv", index=False
    )
    [command] = blocks(page, "sh")
    done = run(*shlex.split(command)[3:], "protocol.splits=1", "tracking=null", "workers=1")
    assert done.returncode == 0, done.stderr
    scores = pd.concat(map(pd.read_csv, tmp_path.glob("multirun/**/scores.csv")))
    assert set(scores["method"]) == {"lof", "mssvdd"} and set(scores["dataset"]) == {"plant"}
    assert (scores["auc"] > 0.7).all()


def test_the_readme_headline_is_that_of_the_committed_results():
    table = (ROOT / "reports/paper/headline/headline.md").read_text().split("\n\n")[1]
    assert table in (ROOT / "README.md").read_text()
