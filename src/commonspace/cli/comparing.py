"""`commonspace compare`, and the table that closes a sweep."""

from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table as TerminalTable
from rich.text import Text

from commonspace.core.errors import InputError
from commonspace.core.extras import how_to_add, is_installed
from commonspace.io.publishing import check_folder
from commonspace.reporting.items import Figure, Table
from commonspace.reporting.pairing import pair_runs
from commonspace.reporting.scores import Comparison, scores_table, searches_table
from commonspace.runs.comparison import significance_tests, write_comparison

_NEVER_CUT = 10_000  # Rich would drop digits to fit a narrow terminal.


def _print(table: Table) -> None:
    shown = TerminalTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for i, (_, label) in enumerate(table.columns):
        shown.add_column(Text(label), justify="left" if i < table.text_columns else "right")
    for row in table.rows:
        shown.add_row(*(Text(cell.text, "bold" if cell.bold else "") for cell in row))
    console = Console(highlight=False, width=_NEVER_CUT)
    console.print(Text(f"\n{table.title}", "bold"), shown, Text(table.note))


def _tables(comparison: Comparison) -> list[Table]:
    assert comparison.searches is not None
    return [scores_table(comparison), searches_table(comparison.searches)]


def print_table(folders: Sequence[Path]) -> None:
    """Print the runs' methods by data sets, or in one line why they cannot be paired."""
    try:
        for table in _tables(pair_runs(folders)):
            _print(table)
    except InputError as error:
        print(f"\nNo common table. {' '.join(str(error).split())}")


def compare(folders: Sequence[Path], metric: str | None, output: Path) -> None:
    """Print the runs' table and what the tests find, and write all of it to `output`."""
    output = output.expanduser()
    check_folder(output)
    comparison = pair_runs(folders, metric)
    tables, tests = _tables(comparison), significance_tests(comparison)
    without_figures = [item for item in tests if not isinstance(item, Figure)]
    written = tests if is_installed("figures") else without_figures
    write_comparison([*tables, *written], output)
    for table in tables:
        _print(table)
    for item in without_figures:
        print(f"\n{item.title}. {item.note if isinstance(item, Table) else item.text}")
    print(f"\nWrote index.html, comparison.md, comparison.tex and their parts in {output}")
    if len(written) < len(tests):
        print(how_to_add("figures", "The critical-difference diagram is left out, because it"))
