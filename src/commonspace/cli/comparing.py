"""`commonspace compare`, and the table that closes a sweep."""

from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table as TerminalTable
from rich.text import Text

from commonspace.core.errors import InputError
from commonspace.reporting.items import Table
from commonspace.reporting.pairing import pair_runs
from commonspace.reporting.scores import scores_table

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
