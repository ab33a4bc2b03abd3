"""A comparison of finished runs: its table, its statistical tests and its files."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from commonspace.io.publishing import publish
from commonspace.reporting.index import index_page
from commonspace.reporting.items import Figure, Item, Section, Table
from commonspace.reporting.latex import latex, latex_document
from commonspace.reporting.render import markdown, save_figure, write_section, write_text
from commonspace.reporting.scores import Comparison
from commonspace.reporting.verdicts import across_data_sets, within_data_set


def significance_tests(comparison: Comparison) -> list[Item]:
    """The tests across data sets with their diagram, then the tests within each data set."""
    if len(comparison.methods) == 1:
        return []
    items = across_data_sets(comparison)
    for number, problem in enumerate(comparison.problems, start=1):
        name = "_".join(["within", str(number), *re.findall("[A-Za-z0-9]+", problem.name[:40])])
        items.append(within_data_set(problem, comparison, name))
    return items


def write_comparison(items: Sequence[Item], folder: Path) -> None:
    """Write the items as Markdown, LaTeX and HTML, replacing the folder's last comparison."""
    with tempfile.TemporaryDirectory() as scratch:
        _write_files(items, Path(scratch))
        publish(Path(scratch), folder)


def _write_files(items: Sequence[Item], folder: Path) -> None:
    section = Section("Scores and tests", "", items)
    write_section(section, folder)
    for item in items:
        if isinstance(item, Figure):
            save_figure(item, folder / f"{item.name}.pdf")
        if not isinstance(item, Table):
            write_text(latex(item), folder / f"{item.name}.tex")
    write_text("\n".join(map(markdown, items)), folder / "comparison.md")
    write_text(latex_document(item.name for item in items), folder / "comparison.tex")
    write_text(index_page("Comparison of methods", {".": section}), folder / "index.html")
