"""The pipeline."""

import json
from pathlib import Path

from benchmarks.harness import duration


def _records(pattern):
    paths = sorted(Path("results").glob(f"{pattern}/run.json"))
    return {path.parent.name: json.loads(path.read_text()) for path in paths}


def _total(records, key="wall_seconds"):
    return sum(record[key] for record in records)


def paper():
    """The MS-SVDD paper's grid, as recorded with the committed results of the profile `paper`.

    A plain search fits once for each setting and fold. Ours computes fewer fits, by
    [sharing](experiments.md#what-the-search-shares). Breast cancer, which is not in the paper,
    keeps its sample of the grid and is left out here.
    """
    records = _records("paper/mssvdd/*")
    del records["breast_cancer"]
    groups = {name: [record] for name, record in records.items()} | {"all": records.values()}
    for name, own in groups.items():
        yield {
            "data set": name,
            "minutes": f"{_total(own) / 60:.1f}",
            "settings and folds": f"{_total(own, 'settings_covered'):,}",
            "fits": f"{_total(own, 'fits_computed'):,}",
        }


def standard():
    """Each family's evaluations under the profile `standard`, as recorded likewise."""
    for family in sorted(path.name for path in Path("results/standard").iterdir() if path.is_dir()):
        records = _records(f"standard/{family}/*")
        slowest = max(records, key=lambda part: records[part]["wall_seconds"])
        yield {
            "family": family,
            "time": duration(_total(records.values())),
            "slowest part": f"{slowest}, {duration(records[slowest]['wall_seconds'])}",
        }


TABLES = [paper, standard]
