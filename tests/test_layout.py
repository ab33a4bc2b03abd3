"""Imports point one way, and each DVC stage watches the code that it runs."""

import re

import pytest
import yaml

from conftest import ROOT
from imports import SOURCE, closure, file_of, holds_code, imported_files, imported_names, named_in

PACKAGE = SOURCE / "commonspace"
FILES = sorted(PACKAGE.rglob("*.py"))
ESTIMATORS = {"oneclass", "detection", "crossmodal", "discriminant"}
BASE = {"core", "solvers"}
MAY_IMPORT = {
    "solvers": set(),
    "core": {"solvers"},
    **dict.fromkeys(ESTIMATORS, BASE),
    "signals": BASE | {"detection"},
    "io": {"core", "signals", "__init__.py"} | ESTIMATORS,
    "datasets": {"core", "io", "signals"},
    "experiments": {"core", "io", "datasets", "__init__.py"},
    "reporting": {"core"},
    "recordings": {"core", "io", "datasets", "detection", "signals"},
    "incident_report": {"core", "io", "detection", "signals", "reporting"},
    "runs": {"core", "io", "datasets", "experiments", "reporting", "__init__.py"},
    "tracking": {"core", "experiments", "io", "runs"},
    "studies": {"io", "datasets", "experiments", "reporting"} | ESTIMATORS | BASE,
}
DISPLAY = {file_of("commonspace.cli.progress")}  # The stages show it, but it changes no number.
# DVC rewrites its lock after every stage, which takes seconds if each file has its own entry.
WATCHED_WHOLE = {
    PACKAGE / name
    for name in ("core", "io/tables", "oneclass", "reporting", "signals", "solvers/simd")
}
STAGES = {
    name: stage.get("do", stage)
    for name, stage in yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"].items()
}


def folder(path, depth=0):
    return path.relative_to(PACKAGE).parts[depth]


@pytest.mark.parametrize("name", sorted(MAY_IMPORT))
def test_imports_point_one_way(name):
    used = {
        folder(other) for path in FILES if folder(path) == name for other in imported_files(path)
    }
    assert used - {name} <= MAY_IMPORT[name]


def test_no_family_imports_another():
    for path in PACKAGE.glob("studies/*/*.py"):
        families = {
            folder(other, 1) for other in imported_files(path) if folder(other) == "studies"
        }
        assert families <= {folder(path, 1)}, path


@pytest.mark.parametrize(
    ("pattern", "most"),
    [(r"sklearn.*\._", 1), (r"numba\.core|numba.*\._", 1), ("mlflow", 1), ("unittest", 0)],
)
def test_a_fragile_library_is_reached_from_one_module(pattern, most):
    users = [p for p in FILES if any(re.match(pattern, name) for name in imported_names(p))]
    assert len(users) == most


def watched(stage):
    """The files of the package and of the configs that a stage lists, for any of its items."""
    paths = set()
    for name in stage["deps"]:
        pattern = re.sub(r"\$\{item.*?}", "*", name.replace("${src}", "src/commonspace"))
        if pattern.startswith(("src", "conf")):
            found = set(ROOT.glob(pattern))
            assert found, name
            paths |= found | {path for top in found for path in top.rglob("*")}
    return {path for path in paths if path.suffix in (".py", ".yaml") and holds_code(path)}


def needed(stage):
    """The code that a stage's command runs: its entry, and what that and its configs import."""
    verb, *names = stage["cmd"].split()[1:]
    modules = ["commonspace", "commonspace.pipeline.__main__", f"commonspace.pipeline.{verb}"]
    if verb in ("evaluate", "report"):
        part = "evaluation" if verb == "evaluate" else "tables"
        modules.append(f"commonspace.studies.{names[0]}.{part}")
    entries = set(map(file_of, modules))
    if verb == "summarise":
        entries |= set(PACKAGE.glob("studies/*/tables.py"))
    for config in watched(stage):
        if config.suffix == ".yaml":
            entries |= named_in(config)
    return closure(entries, leaving_out=DISPLAY)


@pytest.mark.parametrize("name", sorted(set(STAGES) - {"download", "log"}))
def test_a_stage_watches_the_code_that_it_runs_and_little_else(name):
    code = {path for path in watched(STAGES[name]) if path.suffix == ".py"}
    assert needed(STAGES[name]) <= code
    folders = {path.parent for path in needed(STAGES[name])} & WATCHED_WHOLE
    assert {path.parent for path in code - needed(STAGES[name])} <= folders


def test_no_evaluation_watches_display_tracking_tables_or_another_family():
    for stage in STAGES.values():
        verb, *names = stage["cmd"].split()[1:]
        if verb == "evaluate":
            code = [path for path in watched(stage) if path.suffix == ".py"]
            # These compare another family's methods, which their configs name.
            borrowed = {"fair": {"mssvdd"}, "monitor": {"detector"}}
            own = {names[0]} | borrowed.get(names[0], set())
            assert not {"cli", "reporting", "runs", "tracking"} & set(map(folder, code))
            assert {folder(path, 1) for path in code if folder(path) == "studies"} <= own
