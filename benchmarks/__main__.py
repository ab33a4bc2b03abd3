"""Run benchmark suites, and rewrite their sections of docs/performance.md."""

import argparse
import inspect
import re
from importlib import import_module
from pathlib import Path

from commonspace import MSSVDD, SVDD, SupCFA
from commonspace.experiments.hardware import hardware
from commonspace.studies.crossmodal.task import CrossModal
from commonspace.studies.mssvdd.task import OneClass

SUITES = (
    "pipeline",
    "commands",
    "detection",
    "live",
    "signals",
    "ablation",
    "defaults",
    "estimators",
    "oneclass",
    "crossmodal",
    "discriminant",
    "cluster",
)
PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def markdown(rows):
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def section(name):
    suite = import_module(f"benchmarks.{name}")
    parts = [f"## {suite.__doc__.rstrip('.')}", f"`python -m benchmarks {name}` on {hardware()}."]
    for table in suite.TABLES:
        parts += [inspect.getdoc(table), markdown(list(table()))]
        print(*parts[-2:], sep="\n\n", end="\n\n")
    return "\n\n".join(parts)


parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; by default all")
names = parser.parse_args().suites or SUITES
if unknown := set(names) - set(SUITES):
    parser.error(f"no suite {unknown.pop()!r}; choose from {', '.join(SUITES)}")
for task, estimator in (OneClass(), SVDD()), (OneClass(), MSSVDD()), (CrossModal(), SupCFA()):
    task.warm_up(estimator)
for name in names:
    text = f"<!-- {name} -->\n{section(name)}\n<!-- end -->"
    page = PAGE.read_text()
    old = re.search(rf"<!-- {name} -->.*?<!-- end -->", page, re.DOTALL)
    PAGE.write_text(page.replace(old[0], text) if old else f"{page}\n{text}\n")
