"""Fetching a data set's files once, each checked against its SHA-256."""

import logging
import os
import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pooch
import requests

from commonspace.core.errors import InputError

MIRROR = "COMMONSPACE_MIRROR"
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Remote:
    """A file to fetch. `name` is its path in the download folder, and in a mirror."""

    name: str
    url: str
    sha256: str


def download(config: Mapping[str, Any], folder: Path) -> list[Path]:
    """Fetch the files that the config lists, into the data set's own folder."""
    files = [Remote(name, **source) for name, source in config.get("files", {}).items()]
    if listed := config.get("file_list"):
        for line in Path(__file__).with_name(listed["sha256"]).read_text().splitlines():
            sha256, name = line.split()
            files.append(Remote(f"{listed['folder']}/{name}", f"{listed['url']}/{name}", sha256))
    return fetch(files, folder / "raw" / config["name"]) if files else []


def fetch(files: Sequence[Remote], folder: Path) -> list[Path]:
    """The files' paths under `folder`, fetching those that are missing or damaged."""
    pooch.get_logger().setLevel(logging.WARNING)
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(lambda file: _fetch_one(file, folder), files))


def _fetch_one(file: Remote, folder: Path) -> Path:
    target, mirror = folder / file.name, os.environ.get(MIRROR)
    source = str(Path(mirror, file.name)) if mirror else file.url
    downloader = _copy if mirror else pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
    try:
        pooch.retrieve(source, file.sha256, target.name, target.parent, downloader=downloader)
    except requests.RequestException as error:
        raise InputError(
            f"Could not download {source} ({_cause(error)}). Check the network and try again, "
            f"save the file as {target}, or set {MIRROR} to a folder that holds {file.name}."
        ) from error
    except InputError:
        raise
    except ValueError as error:
        raise InputError(
            f"{source} is not the expected file: its SHA-256 should be {file.sha256}. Nothing "
            f"was kept. Try again, or set {MIRROR} to a folder with a good copy of {file.name}."
        ) from error
    return target


def _copy(source: str, output: str, _: object) -> None:
    if not Path(source).is_file():
        raise InputError(f"{MIRROR} is set, but {source} is missing. Add it, or unset {MIRROR}.")
    shutil.copyfile(source, output)


def _cause(error: requests.RequestException) -> str:
    if error.response is not None:
        return f"the server answered {error.response.status_code}"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the transfer was cut off"
    return "no connection"
