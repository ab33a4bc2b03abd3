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

_FILES = "text, Excel, Parquet, ARFF, NumPy or MATLAB. Several files are one view each."
_RATE = "The share of normal rows that may raise an alarm."

Time = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN", help="The column of times, or DATE,TIME. By default it is found."
    ),
]
Encoding = Annotated[
    str | None,
    typer.Option(help="A text file's encoding, if not UTF-8, UTF-16 or Windows-1252."),
]
SheetName = Annotated[
    str | None,
    typer.Option(help="A workbook's sheet, by name or number. By default the first with a table."),
]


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
    time: Time = None,
    encoding: Encoding = None,
    sheet: SheetName = None,
) -> None:
    """Fit a detector on normal rows."""
    from commonspace.cli import fitting
    from commonspace.io.tables.formats import Options

    with _one_line_errors():
        reading = Options(encoding, sheet, time)
        fitting.fit(files or [], view or [], ignore or [], reading, false_alarm_rate, output)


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
    time: Time = None,
    encoding: Encoding = None,
    sheet: SheetName = None,
) -> None:
    """Score new rows, and say which view raised each alarm."""
    from commonspace.cli import scoring
    from commonspace.io.tables.formats import Options

    with _one_line_errors():
        reading = Options(encoding, sheet, time)
        scoring.score(model, files or [], view or [], reading, false_alarm_rate, output, report)
