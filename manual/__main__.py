"""`python -m manual [FOLDER]` builds the site. Any warning, such as a broken link, fails it."""

import argparse
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from sphinx.cmd.build import build_main

from manual.pages import ROOT, write_pages
from manual.reference import write_reference


def build(site: Path) -> int:
    """Write the site to the folder `site`, and return Sphinx's exit status."""
    with TemporaryDirectory() as scratch:
        sources = Path(scratch, "sources")
        write_pages(sources)
        write_reference(sources / "api")
        options = ["--quiet", "--fail-on-warning", "--conf-dir", str(Path(__file__).parent)]
        status = build_main([*options, "-d", str(Path(scratch, "cache")), str(sources), str(site)])
    if status == 0:
        shutil.copy(site / "README.html", site / "index.html")
        # The full reports are finished pages, and link to the files beside them.
        scratch_runs = shutil.ignore_patterns("tiny")
        shutil.copytree(ROOT / "reports", site / "reports", ignore=scratch_runs, dirs_exist_ok=True)
    return status


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m manual", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "site")
    site = parser.parse_args().folder
    if status := build(site):
        sys.exit(status)
    print(f"Open {(site / 'index.html').resolve().as_uri()}")


if __name__ == "__main__":
    main()
