"""The command line. The work is imported late, so that --help answers at once."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(
    help="Learn what normal sensor data look like, then find the rows that are not.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_FILES = "CSV, TSV, Excel, Parquet or .mat. Several files are one view each."
_RATE = "The share of normal rows that may raise an alarm."


@contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, MemoryError) as error:
        sys.exit(f"Error: {' '.join(str(error).splitlines()) or 'out of memory'}")


@app.command()
def fit(
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    files: Annotated[list[Path] | None, typer.Argument(help=f"Normal rows: {_FILES}")] = None,
    view: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=COLUMNS",
            help="A view's columns or patterns, separated by commas. With no FILES, its file.",
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column that is no measurement.")
    ] = None,
    false_alarm_rate: Annotated[float, typer.Option(help=_RATE)] = 0.05,
) -> None:
    """Fit a detector on normal rows."""
    from commonspace.cli import fitting

    with _one_line_errors():
        fitting.fit(files or [], view or [], ignore or [], false_alarm_rate, output)


@app.command()
def score(
    model: Annotated[Path, typer.Argument(help="A model that `fit` wrote.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The CSV file of scores to write.")
    ],
    files: Annotated[list[Path] | None, typer.Argument(help=f"New rows: {_FILES}")] = None,
    view: Annotated[
        list[str] | None, typer.Option(metavar="NAME=FILE", help="A view's own file.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="An HTML report to write.")] = None,
    false_alarm_rate: Annotated[
        float | None, typer.Option(help=f"{_RATE} By default the model's.")
    ] = None,
) -> None:
    """Score new rows, and say which view raised each alarm."""
    from commonspace.cli import scoring

    with _one_line_errors():
        scoring.score(model, files or [], view or [], false_alarm_rate, output, report)
