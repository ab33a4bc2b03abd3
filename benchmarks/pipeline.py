"""The pipeline's stages."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import yaml

from benchmarks.harness import command_seconds, duration
from commonspace.pipeline.profile import Profile


def evaluations():
    """Each evaluation's time, as recorded with its committed results.

    A setting on a fold is one fit for a plain search. The search computes fewer, by sharing.
    """
    for path in sorted(Path("results", "standard").glob("*/*/run.json")):
        run, paper = json.loads(path.read_text()), Path("results", "paper", *path.parts[2:])
        row = {"stage": f"{path.parents[1].name} {path.parent.name}"}
        row |= {"`standard`": duration(run["wall_seconds"]), "`paper`": ""}
        row |= {"`paper` settings and folds": "", "`paper` fits": ""}
        if paper.exists():
            run = json.loads(paper.read_text())
            row["`paper`"] = duration(run["wall_seconds"])
            row["`paper` settings and folds"] = f"{run['settings_covered']:,}"
            row["`paper` fits"] = f"{run['fits_computed']:,}"
        yield row


def other_stages():
    """The other stages, once each in an empty folder, and the commands around them.

    The baseline is a process that only imports the libraries that such work needs. Downloads come
    from `COMMONSPACE_MIRROR` if that is set.
    """
    params = yaml.safe_load(Path("params.yaml").read_text())
    sets = [[name] for name in params["datasets"]]
    parts = [[family, part] for family in Profile.read().families for part in params[family]]
    stages = {
        "download": (sets, "hydra, pooch"),
        "prepare": (sets, "hydra, pandas, sklearn"),
        "report": (parts, "pandas, matplotlib.pyplot"),
        "summarise": ([[]], "pandas, matplotlib.pyplot"),
    }
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy("params.yaml", folder)
        for name in "results/standard", "data/published":
            shutil.copytree(name, Path(folder, name))

        def python(*arguments, budget=0.0):
            return command_seconds([sys.executable, *arguments], folder, budget=budget)

        for stage, (items, libraries) in stages.items():
            times = {" ".join(i): python("-m", "commonspace.pipeline", stage, *i) for i in items}
            slowest, typical = max(times, key=times.get), sorted(times.values())[len(times) // 2]
            row = {"stage": f"`{stage}`", "median": duration(typical)}
            row["slowest"] = f"{duration(times[slowest])} {slowest and f'({slowest})'}".strip()
            yield row | {"baseline": duration(python("-c", f"import {libraries}", budget=2))}
        taken = duration(python("-m", "run", "--help", budget=2))
        baseline = duration(python("-c", "import hydra", budget=2))
        yield dict(
            zip(
                row | {"baseline": ""}, ["`python -m run --help`", taken, "", baseline], strict=True
            )
        )


TABLES = [evaluations, other_stages]
