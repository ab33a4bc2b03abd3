"""Where the pipeline keeps the files that are not committed."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

DATA = Path("data")


def prepared(name: str) -> Path:
    return DATA / "prepared" / f"{name}.npz"


def searches(results: Path) -> Path:
    """The folder of the searches behind a folder of results. They are too large to commit.

    It is named after the scores, so results that come from another machine never get these.
    """
    digest = hashlib.sha256((results / "splits.csv").read_bytes()).hexdigest()
    return DATA.joinpath("searches", *results.parts[-3:], digest[:16])


def search_file(folder: Path, names: Mapping[str, str]) -> Path:
    """The search of the table row with these names."""
    return folder / f"{quote('-'.join(names.values()), safe='')}.csv"
