"""`commonspace compare`, and the table that closes a sweep."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table as TerminalTable
from rich.text import Text

from commonspace.cli.publishing import check_folder, publish
from commonspace.core.errors import InputError
from commonspace.reporting.index import index_page
from commonspace.reporting.items import Figure, Item, Section, Table
from commonspace.reporting.latex import latex, latex_document
from commonspace.reporting.pairing import pair_runs
from commonspace.reporting.render import markdown, save_figure, write_section, write_text
from commonspace.reporting.scores import Comparison, scores_table
from commonspace.reporting.verdicts import across_data_sets, within_data_set

_NEVER_CUT = 10_000  # Rich would drop digits to fit a narrow terminal.


def _print(table: Table) -> None:
    shown = TerminalTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for i, (_, label) in enumerate(table.columns):
        shown.add_column(Text(label), justify="left" if i < table.text_columns else "right")
    for row in table.rows:
        shown.add_row(*(Text(cell.text, "bold" if cell.bold else "") for cell in row))
    console = Console(highlight=False, width=_NEVER_CUT)
    console.print(Text(f"\n{table.title}", "bold"), shown, Text(table.note))


def print_table(folders: Sequence[Path]) -> None:
    """Print the runs' methods by data sets, or in one line why they cannot be paired."""
    try:
        _print(scores_table(pair_runs(folders)))
    except InputError as error:
        print(f"\nNo common table. {' '.join(str(error).split())}")


def _tests(comparison: Comparison) -> list[Item]:
    if len(comparison.methods) == 1:
        return []
    items = across_data_sets(comparison)
    for number, problem in enumerate(comparison.problems, start=1):
        name = "_".join(["within", str(number), *re.findall("[A-Za-z0-9]+", problem.name[:40])])
        items.append(within_data_set(problem, comparison, name))
    return items


def _write(items: Sequence[Item], folder: Path) -> None:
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


def compare(folders: Sequence[Path], metric: str | None, output: Path) -> None:
    """Print the runs' table and what the tests find, and write all of it to `output`."""
    output = output.expanduser()
    check_folder(output)
    comparison = pair_runs(folders, metric)
    table, tests = scores_table(comparison), _tests(comparison)
    with tempfile.TemporaryDirectory() as scratch:
        _write([table, *tests], Path(scratch))
        publish(Path(scratch), output)
    _print(table)
    for item in tests:
        if not isinstance(item, Figure):
            print(f"\n{item.title}. {item.note if isinstance(item, Table) else item.text}")
    print(f"\nWrote index.html, comparison.md, comparison.tex and their parts in {output}")
