"""The command line. The work is imported late, so that --help answers at once."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from commonspace import __version__
from commonspace.core.garbage import collect_garbage_rarely
from commonspace.core.streams import escape_unencodable_output

app = typer.Typer(
    help="Learn what normal sensor data look like, then find the incidents in new ones.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

INCIDENT_EXIT_CODE = 3  # 1 is for an error, and 2 for a mistake in the command line.
_FILES = "text, Excel, Parquet, WAV, MATLAB or other files, a folder, or - for standard input."
_TABLES = ".csv, .parquet, .jsonl, .xlsx, or - for standard output."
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
Dates = Annotated[
    str | None,
    typer.Option(metavar="dmy|mdy|ymd", help="The order of day, month and year, if it is unclear."),
]
Long = Annotated[
    str | None,
    typer.Option(
        metavar="NAME,VALUE", help="The columns of a table with a row for each sensor and time."
    ),
]
Unit = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The column that tells machines apart.")
]
Cycle = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The column that tells runs apart, each a set of curves."),
]
CyclePerFile = Annotated[bool, typer.Option("--cycle-per-file", help="Each file is one run.")]
Rate = Annotated[
    float | None,
    typer.Option(metavar="HZ", help="The files are waveforms, with this many samples a second."),
]
ViewFiles = Annotated[
    list[str] | None, typer.Option("--view", metavar="NAME=FILE", help="A view's own file.")
]
Model = Annotated[Path, typer.Argument(help="A model that `fit` wrote.")]
ModelOutput = Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")]
NormalFiles = Annotated[list[Path] | None, typer.Argument(help=f"Normal rows: {_FILES}")]
TrainingLabels = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN[=NORMAL]",
        help="The column that marks faulty rows, which are left out. By default it is found.",
    ),
]
KeepFaults = Annotated[
    bool, typer.Option("--keep-faults", help="Learn from rows that are labelled faulty, too.")
]


class Method(StrEnum):
    auto = "auto"
    monitor = "monitor"
    detector = "detector"


class Example(StrEnum):
    pump = "pump"
    cancer = "cancer"
    fan = "fan"
    screws = "screws"


@contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # The reader has had enough, as `head` has. Typer ends quietly.
        raise
    except (ValueError, OSError, MemoryError) as error:
        sys.exit(f"Error: {' '.join(str(error).splitlines()) or 'out of memory'}")


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"commonspace {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    collect_garbage_rarely()
    escape_unencodable_output()
    # Arrow's own allocator keeps the memory of a file's text after the file has been read.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


@app.command()
def fit(
    output: ModelOutput,
    files: NormalFiles = None,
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
    inputs: Annotated[
        list[str] | None,
        typer.Option(
            "--input", metavar="COLUMNS", help="A cause, such as the load, which is never blamed."
        ),
    ] = None,
    angle: Annotated[
        list[str] | None, typer.Option(metavar="COLUMNS", help="Degrees, which wrap at 360.")
    ] = None,
    recordings: Annotated[
        bool, typer.Option("--recordings", help="The files are recordings, and not views.")
    ] = False,
    method: Annotated[
        Method, typer.Option(help="A monitor judges each row by those before it, a detector alone.")
    ] = Method.auto,
    false_alarm_rate: Annotated[float, typer.Option(help=_RATE)] = 0.05,
    labels: TrainingLabels = None,
    keep_faults: KeepFaults = False,
    time: Time = None,
    encoding: Encoding = None,
    sheet: SheetName = None,
    dates: Dates = None,
    long: Long = None,
    unit: Unit = None,
    cycle: Cycle = None,
    cycle_per_file: CyclePerFile = False,
    rate: Rate = None,
    channel: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A channel of runs or waveforms. By default all."),
    ] = None,
    frame: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help="The length of a waveform's frames. By default chosen."
        ),
    ] = None,
) -> None:
    """Learn what is normal, from one recording or several."""
    from commonspace.cli import fitting
    from commonspace.cli.arguments import Input, parse_views, paths_of
    from commonspace.io.tables.formats import Options
    from commonspace.recordings.signal_files import Cutting

    with _one_line_errors():
        # Beside files, `--view` names columns.
        views = parse_views(view or []) if files else {}
        paths = paths_of(files, None if files else view)
        options = Options(encoding, sheet, time, dates, long, unit)
        cutting = Cutting(cycle, cycle_per_file, rate, frame, channel or ())
        fitting.fit(
            Input(paths, options, labels, cutting),
            method,
            false_alarm_rate,
            output,
            inputs or [],
            angle or [],
            views=views,
            ignore=ignore or [],
            recordings=recordings,
            keep_faults=keep_faults,
        )


@app.command()
def update(
    model: Model,
    output: ModelOutput,
    files: NormalFiles = None,
    view: ViewFiles = None,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="TIME", help="The start of a stretch that was fine."),
    ] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="Its end. Only it is learned.")
    ] = None,
    of: Annotated[
        str | None, typer.Option(metavar="UNIT", help="The unit of that stretch, in a fleet.")
    ] = None,
    labels: TrainingLabels = None,
    keep_faults: KeepFaults = False,
    time: Time = None,
    encoding: Encoding = None,
    sheet: SheetName = None,
    dates: Dates = None,
    long: Long = None,
    unit: Unit = None,
    cycle: Cycle = None,
    cycle_per_file: CyclePerFile = False,
    rate: Rate = None,
) -> None:
    """Add normal recordings to a model, or a stretch that was fine after all."""
    if (start or end or of) and not (start and end):
        raise typer.BadParameter("A stretch needs both --from and --to.")
    from commonspace.cli import fitting
    from commonspace.cli.arguments import Input, paths_of
    from commonspace.io.tables.formats import Options
    from commonspace.recordings.signal_files import Cutting
    from commonspace.recordings.stretch import Stretch

    with _one_line_errors():
        options = Options(encoding, sheet, time, dates, long, unit)
        given = Input(paths_of(files, view), options, labels, Cutting(cycle, cycle_per_file, rate))
        stretch = Stretch(start, end, of) if start and end else None
        fitting.update(model, given, output, keep_faults, stretch)


@app.command()
def score(
    model: Model,
    files: Annotated[list[Path] | None, typer.Argument(help=f"New rows: {_FILES}")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help=f"Where to write the scores: {_TABLES}")
    ] = None,
    incidents: Annotated[
        Path | None, typer.Option(help=f"Where to write the incidents: {_TABLES}")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="An HTML report to write.")] = None,
    events: Annotated[
        Path | None,
        typer.Option(help="Append a JSON line when an incident is raised, worsens or ends. Or -."),
    ] = None,
    state: Annotated[
        Path | None, typer.Option(help="A file that carries the history from run to run.")
    ] = None,
    labels: Annotated[
        str | None,
        typer.Option(metavar="COLUMN[=NORMAL]", help="Known faults, to check the incidents by."),
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
    fail_on_incident: Annotated[
        bool,
        typer.Option("--fail-on-incident", help=f"Exit with {INCIDENT_EXIT_CODE} if there is one."),
    ] = False,
    view: ViewFiles = None,
    false_alarm_rate: Annotated[
        float | None, typer.Option(help=f"{_RATE} By default the model's.")
    ] = None,
    time: Time = None,
    encoding: Encoding = None,
    sheet: SheetName = None,
    dates: Dates = None,
    long: Long = None,
    unit: Unit = None,
    cycle: Cycle = None,
    cycle_per_file: CyclePerFile = False,
    rate: Rate = None,
) -> None:
    """Find the incidents in new rows, and the sensor to blame for each."""
    from commonspace.cli import scoring
    from commonspace.cli.arguments import Input, paths_of
    from commonspace.io.tables.formats import Options
    from commonspace.recordings.signal_files import Cutting

    with _one_line_errors():
        options = Options(encoding, sheet, time, dates, long, unit)
        given = Input(paths_of(files, view), options, labels, Cutting(cycle, cycle_per_file, rate))
        outputs = scoring.Outputs(output, incidents, report, events, state, json)
        n_incidents = scoring.score(model, given, false_alarm_rate, outputs)
    if fail_on_incident and n_incidents:
        raise typer.Exit(INCIDENT_EXIT_CODE)


@app.command()
def example(
    name: Annotated[
        Example, typer.Argument(help="Sensors, labelled views, sound, or runs. The last downloads.")
    ],
) -> None:
    """Write the files of one of the manual's examples into this folder."""
    from commonspace.examples import write_example

    with _one_line_errors():
        print("Wrote", " and ".join(write_example(name)))


@app.command()
def compare(
    folders: Annotated[
        list[Path], typer.Argument(help="Folders that `python -m run` wrote, or any above them.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for the Markdown, LaTeX and HTML.")
    ] = Path("comparison"),
    metric: Annotated[
        str | None, typer.Option(help="The score to compare. By default the protocol's own.")
    ] = None,
) -> None:
    """Compare the methods of finished runs, with ranks and tests."""
    from commonspace.cli import comparing

    with _one_line_errors():
        comparing.compare(folders, metric, output)
