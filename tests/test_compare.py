"""`commonspace compare`, on folders such as `python -m run` writes."""

import itertools
import json
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from commonspace.cli.app import app
from commonspace.cli.comparing import print_table
from commonspace.core.errors import InputError
from commonspace.reporting.pairing import pair_runs
from commonspace.reporting.scores import scores_table
from commonspace.studies.fair.tables import TEST_TO_TRAIN
from conftest import config_of


@pytest.fixture
def job(tmp_path, monkeypatch):
    """Writes a run in `runs`. With `old`, it is one of version 0.2.0."""
    monkeypatch.chdir(tmp_path)
    numbers = itertools.count()

    def write(method, gm=(0.7, 0.8, 0.9), dataset="x", seed=0, labels=None, old=False, **changes):
        (folder := tmp_path / "runs" / str(next(numbers)) / ".hydra").mkdir(parents=True)
        names = {"dataset": dataset, "protocol": "fair", "method": method, "input": "all"}
        record = names | {"seed": seed, "criterion": "gm", "lower_is_better": ["cost"]}
        record |= {"data_sha256": dataset, "splits_sha256": str(seed), "overrides": {}}
        record |= {"train_rows": 70, "test_rows": 30, "separately": [], "keys": []} | changes
        rows = pd.DataFrame(names | (labels or {}) | {"gm": gm, "cost": gm})
        rows.assign(gm_std=0, cost_std=0)[:1].to_csv(folder.parent / "scores.csv", index=False)
        splits = rows.groupby([*names, *(labels or {})]).cumcount()
        rows.assign(split=splits, cv_gm=1).to_csv(folder.parent / "splits.csv", index=False)
        protocol = {"splits": len(gm), "test_size": 0.3, "separately": record["separately"]}
        config = {"seed": seed, "grid": {"name": "paper"}, "dataset": {}, "protocol": protocol}
        (folder / "config.yaml").write_text(yaml.dump(config))
        typed = [f"{key}={value}" for key, value in record["overrides"].items()]
        (folder / "overrides.yaml").write_text(yaml.dump([f"method={method}", *typed]))
        if not old:
            (folder.parent / "run.json").write_text(json.dumps(record))
        return folder.parent

    return write


def shown(*folders, metric=None):
    table = scores_table(pair_runs(folders, metric))
    return {row[0].text: [cell.text for cell in row[1:]] for row in table.rows}, table.note


def compare(*arguments):
    done = CliRunner().invoke(app, ["compare", "runs", *arguments], catch_exceptions=False)
    return done.exit_code, done.output


def test_the_table_has_spreads_and_ranks_only_where_every_method_ran(job):
    runs = job("a").parent
    job("b", (0.5, 0.6, 0.7))
    job("a", dataset="y")
    (job("b", dataset="y") / "scores.csv").unlink()
    rows, note = shown(runs, runs / "0")
    assert rows == {
        "a": ["0.800 ± 0.100", "0.800 ± 0.100", "1.00"],
        "b": ["0.600 ± 0.100", "–", "2.00"],
    }
    assert "no score (–) on y" in note and "with no scores: 1 job" in note
    assert list(shown(runs, metric="cost")[0]) == ["b", "a"]
    with pytest.raises(InputError, match="Choose from: gm, cost"):
        shown(runs, metric="auc")


@pytest.mark.parametrize("old", [False, True])
def test_rows_are_named_by_what_differs(job, old):
    for eta, dataset in itertools.product(["0.1", "1"], "xy"):
        overrides = {"method.eta": eta, "method.C": "1", "dataset.path": f"{dataset}.csv"}
        runs = job("a", dataset=dataset, overrides=overrides, old=old).parent
    job("b", labels={"variant": "npt"}, separately=["variant"], old=old)
    job("b", labels={"variant": "linear"}, separately=["variant"])
    rows, note = shown(runs)
    names = ["a, method.eta=0.1", "a, method.eta=1", "b, variant=npt", "b, variant=linear"]
    assert list(rows) == names and "tie share" in note
    assert ("No checksums" in note) == old


def test_several_tasks_on_one_data_set_count_as_one_data_set(job):
    for method in "ab":
        runs = job(method, [0.5] * 4, labels={"target": list("ppqq")}, keys=["target"]).parent
    comparison = pair_runs([runs])
    assert [own.name for own in comparison.problems] == ["x, target=p", "x, target=q"]
    assert len(comparison.merits()) == 1


@pytest.mark.parametrize(
    ("second", "reason"),
    [
        ({"data_sha256": "other"}, "different data"),
        ({"splits_sha256": "other"}, "different splits"),
        ({"seed": 1}, "a has seed 0; b has seed 1"),
        ({"seed": 1, "old": True}, "different splits"),
        ({"gm": [0.1, 0.2], "old": True}, "different splits"),
        ({"method": "a", "gm": [0.1, 0.2, 0.3]}, "different scores"),
        ({"criterion": "cost"}, "--metric"),
    ],
)
def test_runs_that_cannot_be_paired_are_refused_in_one_line(job, capsys, second, reason):
    print_table([job("a"), job(**{"method": "b"} | second)])
    [line] = capsys.readouterr().out.strip().splitlines()
    assert reason in line
    code, said = compare()
    assert code == 1 and reason in said


def test_only_new_splits_add_to_the_evidence(job):
    runs = job("a").parent
    for change, n_splits, remark in [
        ({}, 3, ""),
        ({}, 3, "count once"),
        ({"seed": 1, "splits_sha256": "0"}, 3, "averaged"),
        ({"seed": 2}, 3, "some methods lack are left out (2)"),
        ({"seed": 2, "method": "a"}, 6, "pooled"),
    ]:
        job(**{"method": "b"} | change)
        comparison = pair_runs([runs])
        assert len(comparison.problems[0].scores) == n_splits
        assert remark in " ".join(comparison.remarks)


def test_one_method_one_split_and_one_data_set_each_get_a_sentence(job):
    job("a", [0.5])
    assert "only one method" in compare()[1]
    job("b", [0.6])
    said = compare()[1]
    assert "One split shows no variation" in said and "too few to conclude anything" in said


def test_names_stay_text(job, tmp_path):
    name = r"[x](y) <b>$\a$ _é_ 50% & T² ж|"
    for method, dataset in itertools.product([name, "b"], ["../x", name]):
        job(method, dataset=dataset)
    assert name in compare()[1]
    folder = tmp_path / "comparison"
    markdown = MarkdownIt().enable("table").render((folder / "comparison.md").read_text("utf-8"))
    for page in markdown, (folder / "index.html").read_text("utf-8"):
        soup = BeautifulSoup(page, "html.parser")
        assert soup.td.text == name and any(name in own.text for own in soup("h3"))
    assert all(path.read_bytes().isascii() for path in folder.glob("*.tex"))
    escaped = r"\$\textbackslash{}a\$ \_\'{e}\_ 50\% \& T$^2$ {[}U+0436]"
    assert escaped in (folder / "scores.tex").read_text()
    assert (folder / "critical_difference.pdf").exists()


def test_the_output_replaces_only_its_own_files(job, tmp_path):
    job("a")
    second = job("b")
    (theirs := tmp_path / "index.html").write_text("mine")
    for output in ".", "index.html":
        assert compare("-o", output)[0] == 1 and theirs.read_text() == "mine"
    assert compare()[0] == 0 and (stale := tmp_path / "comparison/within_1_x.tex").exists()
    (notes := tmp_path / "comparison/notes.md").write_text("mine")
    (second / "scores.csv").unlink()
    assert compare()[0] == 0 and notes.exists() and not stale.exists()


def test_a_damaged_run_is_named(job):
    (job("a") / "run.json").write_text("{}")
    assert "Cannot read the run in runs" in compare()[1]


def test_the_closing_table_loads_no_plotting_or_statistics(job):
    script = (
        "import sys, pathlib, commonspace.cli.comparing as c; c.print_table([pathlib.Path()]); "
        "assert not {'matplotlib', 'scipy.stats', 'statsmodels'} & set(sys.modules)"
    )
    job("a")
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_fair_tables_correct_for_the_protocols_own_test_size():
    share = config_of("protocol=fair")["protocol"]["test_size"]
    assert pytest.approx(share / (1 - share)) == TEST_TO_TRAIN


def test_without_matplotlib_only_the_diagram_is_left_out(job, monkeypatch, tmp_path):
    for method, dataset in itertools.product("ab", "xy"):
        job(method, dataset=dataset)
    assert "needs the extra" not in compare()[1]
    complete = {path.name for path in (tmp_path / "comparison").iterdir()}
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    code, printed = compare()
    assert code == 0 and "needs the extra 'figures'" in printed.splitlines()[-1]
    files = list((tmp_path / "comparison").iterdir())
    diagram = {f"critical_difference.{ending}" for ending in ("png", "pdf", "tex")}
    assert complete - {path.name for path in files} == diagram
    assert not any("critical_difference" in path.read_text(encoding="utf-8") for path in files)
