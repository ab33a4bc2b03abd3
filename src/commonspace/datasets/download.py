"""Fetching a data set's files once, each checked against its SHA-256."""

import hashlib
import os
import shutil
import ssl
import tarfile
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from functools import cache, partial
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse, IncompleteRead
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import HTTPSHandler, Request, build_opener

import certifi

from commonspace.core.errors import InputError
from commonspace.io.atomic import atomic

MIRROR = "COMMONSPACE_MIRROR"
_CHECKSUMS = Path(__file__).with_name("checksums")
_TIMEOUT_SECONDS = 30
_CHUNK_BYTES = 2**16
_URL_PUNCTUATION = "!#$%&'()*+,/:;=?@[]"
# Only a server that answers is asked again, so a machine with no network fails at once.
_BUSY_STATUSES = (429, 500, 502, 503, 504)
_RETRIES = 4
_LONGEST_WAIT_SECONDS = 60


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
        for line in (_CHECKSUMS / listed["sha256"]).read_text().splitlines():
            sha256, path = line.split()
            name = f"{listed['folder']}/{path}"
            if "archive" in listed:
                files.append(Remote(name, listed["archive"], sha256, member=path))
            else:
                files.append(Remote(name, f"{listed['url']}/{path}", sha256))
    return fetch(files, folder / "raw" / config["name"]) if files else []


def fetch(files: Sequence[Remote], folder: Path) -> list[Path]:
    """The files' paths under `folder`, fetching those that are missing or damaged."""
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
    return path.is_file() and _sha256(path) == file.sha256


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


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
    target.parent.mkdir(parents=True, exist_ok=True)
    with atomic(target) as scratch:
        write(scratch)
        if _sha256(scratch) != file.sha256:
            raise InputError(
                f"{source} is not the expected file: its SHA-256 should be {file.sha256}. It was "
                f"not kept. Try again, or set {MIRROR} to a folder with a good copy of {file.name}."
            )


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
    with output.open("wb") as stream, closing(_chunks(url, remedy)) as chunks:
        stream.writelines(chunks)


def _chunks(url: str, remedy: str) -> Generator[bytes]:
    """The response's body. The caller writes it, so a full disk is not blamed on the network."""
    try:
        with _open(url) as response:
            while chunk := response.read(_CHUNK_BYTES):
                yield chunk
            if response.length:  # Fewer bytes came than the server announced.
                raise IncompleteRead(b"", response.length)
    except (OSError, HTTPException) as error:
        raise InputError(f"Could not download {url}: {_explained(error)}, {remedy}.") from error


def _open(url: str) -> HTTPResponse:
    """Request the address, and ask again while the server says that it is busy."""
    if not url.lower().startswith(("http://", "https://")):
        raise InputError(f"Cannot download {url}: an address must start with https:// or http://.")
    opener = build_opener(HTTPSHandler(context=_certificates()))
    attempt = 0
    while True:
        request = Request(quote(url, _URL_PUNCTUATION), headers={"User-Agent": "commonspace"})
        try:
            return opener.open(request, timeout=_TIMEOUT_SECONDS)
        except HTTPError as error:
            error.close()
            if error.code not in _BUSY_STATUSES or attempt == _RETRIES:
                raise
            time.sleep(_seconds_to_wait(error.headers.get("Retry-After", ""), attempt))
        attempt += 1


@cache
def _certificates() -> ssl.SSLContext:
    """Trust the system's authorities and certifi's, since Python on macOS may find none itself."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def _seconds_to_wait(retry_after: str, attempt: int) -> float:
    """The header gives seconds or a date. Without it, the wait doubles with each attempt."""
    seconds = 2.0**attempt
    if retry_after.strip().isdecimal():
        seconds = float(retry_after)
    elif date := parsedate_tz(retry_after):
        seconds = max(0, mktime_tz(date) - time.time())
    return min(seconds, _LONGEST_WAIT_SECONDS)


def _explained(error: Exception) -> str:
    """The cause, and the first thing to try."""
    if isinstance(error, HTTPError):
        if error.code == HTTPStatus.TOO_MANY_REQUESTS:
            return "the server's rate limit still holds after waiting (429). Try again later"
        return f"the server answered {error.code}. Try again later"
    if isinstance(error, IncompleteRead | ConnectionResetError):
        return "the transfer was cut off. Try again"
    if isinstance(getattr(error, "reason", None), ssl.SSLCertVerificationError):
        return "its certificate is not trusted. Set SSL_CERT_FILE to your network's certificates"
    return "no connection. Check the network and try again"


def _mirror_advice(file: Remote) -> str:
    return f"set {MIRROR} to a folder that holds {file.name}"
