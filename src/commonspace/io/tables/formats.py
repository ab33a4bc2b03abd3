"""Reading a `Sheet` from a file, in the format that its extension names."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from commonspace.core.errors import InputError
from commonspace.io.tables import json_lines, parquet
from commonspace.io.tables.arff import read_arff
from commonspace.io.tables.arrays import read_matlab, read_numpy
from commonspace.io.tables.delimited import read_delimited
from commonspace.io.tables.labview import read_labview
from commonspace.io.tables.limits import check_size
from commonspace.io.tables.sheet import Sheet
from commonspace.io.tables.spreadsheet import read_spreadsheet
from commonspace.io.tables.text import unpacked_name

_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_BINARY = {".mat": read_matlab, ".npy": read_numpy, ".npz": read_numpy}
_BINARY |= dict.fromkeys(parquet.SUFFIXES, parquet.read_parquet)
_TEXT = {".arff": read_arff, ".lvm": read_labview}
_TEXT |= dict.fromkeys(json_lines.SUFFIXES, json_lines.read_json_lines)
_NOT_READ = {
    "JSON": ".json",
    "XML": ".xml",
    "HTML": ".html .htm",
    "HDF5": ".h5 .hdf5 .hdf",
    "NetCDF": ".nc",
    "Feather": ".feather .arrow",
    "ORC": ".orc",
    "Avro": ".avro",
    "a pickle": ".pkl .pickle .joblib",
    "a database": ".db .sqlite .sqlite3 .mdb .accdb .duckdb",
    "R data": ".rds .rdata .rda",
    "SPSS, Stata or SAS data": ".sav .dta .sas7bdat",
    "TDMS": ".tdms",
    "MDF": ".mf4 .mdf",
    "a document": ".pdf .doc .docx .odt .numbers",
    "an image": ".png .jpg .jpeg .tif .tiff",
    "a sound": ".wav .mp3 .flac",
    "an archive": ".tar .tgz .7z .rar",
    "a commonspace model": ".model",
}
_NOT_DATA = ".md .ini .yaml .yml .toml .py"
# These formats are not read, but such a file in a folder probably holds one of the recordings.
# It therefore causes an error, where other unreadable files are skipped.
_UNREADABLE_DATA = ".h5 .hdf5 .hdf .nc .feather .arrow .orc .avro .rds .rdata .rda .sav .dta"
_UNREADABLE_DATA += " .sas7bdat .tdms .mf4 .mdf"


@dataclass(frozen=True)
class Options:
    """The user's options for reading files. An option that is None is detected from the file."""

    encoding: str | None = None
    sheet: str | None = None  # a workbook's sheet, by name or counted from 1
    time: str | None = None  # the name of the column of times, or two names as in "Date,Time"
    dates: str | None = None  # the order of day, month and year: "dmy", "mdy" or "ymd"
    long: str | None = None  # the columns of a long table, as "NAME,VALUE"
    unit: str | None = None  # the column that tells a fleet's machines apart; never detected


def _read(path: Path, options: Options) -> Sheet:
    suffix, inner = path.suffix.lower(), unpacked_name(path).suffix.lower()
    if path.is_dir():
        return parquet.read_parquet(path)
    check_size(path, path.stat().st_size)
    if suffix in _SPREADSHEETS:
        return read_spreadsheet(path, options.sheet)
    if suffix in _BINARY:
        return _BINARY[suffix](path)
    if inner in (*_SPREADSHEETS, *_BINARY):
        raise InputError(f"{path} must be unpacked first: only text is read compressed.")
    for name, suffixes in _NOT_READ.items():
        if inner in suffixes.split():
            raise InputError(
                f"{path} is {name}, a format that is not read as a table. Save it as CSV, Excel, "
                "Parquet, JSON Lines, ARFF, .npz or .mat."
            )
    return _TEXT.get(inner, read_delimited)(path, options.encoding)


def files_in(folder: Path) -> list[Path]:
    """The files in a folder and its subfolders, except hidden ones."""
    return [
        path
        for path in sorted(folder.rglob("*"), key=parquet.in_counting_order)
        if path.is_file()
        and not any(part.startswith((".", "_", "~$")) for part in path.relative_to(folder).parts)
    ]


def tables_in(folder: Path) -> list[Path]:
    """The files in a folder and its subfolders, except hidden ones and those that hold no data.

    If all the files are Parquet parts, they form one table, and the folder itself is returned.
    """
    others = set(" ".join([*_NOT_READ.values(), _NOT_DATA]).split()) - set(_UNREADABLE_DATA.split())
    found = files_in(folder)
    if found and all(path.suffix.lower() in (*parquet.SUFFIXES, "") for path in found):
        return [folder]
    tables = [
        path
        for path in found
        if unpacked_name(path).suffix.lower() not in others and path.stem.lower() != "readme"
    ]
    if not tables:
        raise InputError(f"The folder {folder} holds no table that can be read.")
    return tables


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    """Each library raises different errors for a damaged file, and few of them name the file."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        raise InputError(f"{path} cannot be read: {' '.join(str(error).split())[:200]}") from error


def read_sheet(path: str | Path, options: Options | None = None) -> Sheet:
    """Read a file or a folder of Parquet parts. An unknown extension means delimited text."""
    path = Path(path).expanduser()
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    with naming_damage(path):
        sheet = _read(path, options or Options())
    if sheet.cells.empty:
        raise InputError(f"{path} has no rows of data.")
    return sheet
