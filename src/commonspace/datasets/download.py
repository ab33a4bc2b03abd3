"""Fetching a data set's files once, each checked against its SHA-256."""

import logging
import os
import shutil
import tarfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pooch
import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from commonspace.core.errors import InputError

MIRROR = "COMMONSPACE_MIRROR"
_TIMEOUT_SECONDS = 30
_CHUNK_BYTES = 2**16
# Only a server that answers is asked again, so a machine with no network fails at once.
_RETRY = Retry(
    connect=0,
    read=0,
    other=0,
    status=4,
    status_forcelist=(429, 500, 502, 503, 504),
    backoff_factor=1,
    retry_after_max=60,
    raise_on_status=False,
)


@dataclass(frozen=True)
class Remote:
    """A file to fetch. `name` is its path in the download folder, and in a mirror.

    With `member`, `url` is a tar archive, and the file has that path below its top folder.
    """

    name: str
    url: str
    sha256: str
    member: str | None = None


def download(config: Mapping[str, Any], folder: Path) -> list[Path]:
    """Fetch the files that the config lists, into the data set's own folder."""
    files = [Remote(name, **source) for name, source in config.get("files", {}).items()]
    if listed := config.get("file_list"):
        for line in Path(__file__).with_name(listed["sha256"]).read_text().splitlines():
            sha256, path = line.split()
            name = f"{listed['folder']}/{path}"
            if "archive" in listed:
                files.append(Remote(name, listed["archive"], sha256, member=path))
            else:
                files.append(Remote(name, f"{listed['url']}/{path}", sha256))
    return fetch(files, folder / "raw" / config["name"]) if files else []


def fetch(files: Sequence[Remote], folder: Path) -> list[Path]:
    """The files' paths under `folder`, fetching those that are missing or damaged."""
    pooch.get_logger().setLevel(logging.WARNING)
    needed = [file for file in files if not _is_intact(file, folder)]
    if mirror := os.environ.get(MIRROR):
        for file in needed:
            source = Path(mirror, file.name)
            _keep(file, folder, str(source), partial(_copy, source))
    else:
        singles = [file for file in needed if not file.member]
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(partial(_fetch_single, folder=folder), singles))
        members = [file for file in needed if file.member]
        for url in dict.fromkeys(file.url for file in members):
            _fetch_members(url, [file for file in members if file.url == url], folder)
    return [folder / file.name for file in files]


def _is_intact(file: Remote, folder: Path) -> bool:
    path = folder / file.name
    return path.is_file() and pooch.file_hash(str(path)) == file.sha256


def _fetch_single(file: Remote, folder: Path) -> None:
    remedy = f"save the file as {folder / file.name}, or {_mirror_advice(file)}"
    _keep(file, folder, file.url, partial(_request, file.url, remedy))


def _fetch_members(url: str, files: Sequence[Remote], folder: Path) -> None:
    """An archive's own bytes may change, so it is its members that are checked."""
    wanted = {file.member: file for file in files}
    remedy = f"or {_mirror_advice(files[0])}"
    with TemporaryDirectory() as scratch:
        _request(url, remedy, path := Path(scratch, "archive"))
        try:
            with tarfile.open(path) as archive:
                for member in archive:
                    # A member's path only selects from our list, which says where the file goes.
                    name = member.name.partition("/")[2]
                    if member.isfile() and name in wanted:
                        write = partial(_unpack, archive, member)
                        _keep(wanted.pop(name), folder, f"{name} in {url}", write)
        except (tarfile.TarError, EOFError) as error:
            raise InputError(f"{url} is not a whole tar archive. Try again, {remedy}.") from error
    if wanted:
        file = next(iter(wanted.values()))
        raise InputError(
            f"{url} lacks {len(wanted)} of the listed files, such as {file.member}. "
            f"Correct the address, or {_mirror_advice(file)}."
        )


def _keep(file: Remote, folder: Path, source: str, write: Callable[[Path], None]) -> None:
    """Have `write` make a temporary file, which takes its place only if its SHA-256 is right."""
    target = folder / file.name
    try:
        pooch.retrieve(
            source,
            file.sha256,
            target.name,
            target.parent,
            downloader=lambda _source, output, _pooch: write(Path(output)),
        )
    except InputError:
        raise
    except ValueError as error:
        raise InputError(
            f"{source} is not the expected file: its SHA-256 should be {file.sha256}. It was "
            f"not kept. Try again, or set {MIRROR} to a folder with a good copy of {file.name}."
        ) from error


def _copy(source: Path, output: Path) -> None:
    if not source.is_file():
        raise InputError(f"{MIRROR} is set, but {source} is missing. Add it, or unset {MIRROR}.")
    shutil.copyfile(source, output)


def _unpack(archive: tarfile.TarFile, member: tarfile.TarInfo, output: Path) -> None:
    content = archive.extractfile(member)
    assert content is not None  # It is a regular file.
    with output.open("wb") as stream:
        shutil.copyfileobj(content, stream)


def _request(url: str, remedy: str, output: Path) -> None:
    try:
        with requests.Session() as session, output.open("wb") as stream:
            for scheme in "http://", "https://":
                session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
            with session.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
                response.raise_for_status()
                stream.writelines(response.iter_content(_CHUNK_BYTES))
    except requests.RequestException as error:
        raise InputError(f"Could not download {url}: {_explained(error)}, {remedy}.") from error


def _explained(error: requests.RequestException) -> str:
    """The cause, and the first thing to try."""
    if error.response is not None:
        status = error.response.status_code
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            return "the server's rate limit still holds after waiting (429). Try again later"
        return f"the server answered {status}. Try again later"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the transfer was cut off. Try again"
    return "no connection. Check the network and try again"


def _mirror_advice(file: Remote) -> str:
    return f"set {MIRROR} to a folder that holds {file.name}"
