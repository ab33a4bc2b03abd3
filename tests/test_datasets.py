import hashlib
import io
import json
import socket
import tarfile
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.io

from commonspace.core.errors import InputError
from commonspace.datasets.caltech import features
from commonspace.datasets.dataset import Dataset
from commonspace.datasets.download import MIRROR, Remote, download, fetch
from conftest import config_of

CONTENT = b"1,2,3\n" * 1000
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        if self.server.refusals:
            status, seconds = self.server.refusals.pop(0)
            self.send_response(status)
            if seconds:
                self.send_header("Retry-After", str(seconds))
            self.end_headers()
            return
        if self.path == "/moved":
            self.send_response(302)
            self.send_header("Location", "/good")
            self.end_headers()
            return
        bodies = {
            "/good": CONTENT,
            "/%CE%94%20P": CONTENT,
            "/cut": CONTENT,
            "/corrupt": CONTENT[::-1],
        }
        body = (bodies | {"/archive": self.server.archive}).get(self.path, b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:100] if self.path == "/cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv(MIRROR, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.refusals, server.archive = 0, [], b""
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def remote(port, path):
    return [Remote("set/file.csv", f"http://127.0.0.1:{port}/{path}", SHA256)]


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_a_file_is_downloaded_once_and_again_if_damaged(server, tmp_path):
    files = remote(server.server_port, "good")
    [path] = fetch(files, tmp_path)
    assert fetch(files, tmp_path) == [path] and server.requests == 1
    path.write_bytes(b"damaged")
    assert fetch(files, tmp_path)[0].read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("path", "message"), [("cut", "cut off"), ("corrupt", "SHA-256"), ("gone", "answered 404")]
)
def test_a_failed_download_leaves_nothing_behind(server, tmp_path, path, message):
    with pytest.raises(InputError, match=message):
        fetch(remote(server.server_port, path), tmp_path)
    assert not files_in(tmp_path)


def test_no_network_says_what_to_do(server, tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=f"no connection.*{MIRROR}") as refusal:
            fetch(remote(unanswered.getsockname()[1], "good"), tmp_path)
    assert "\n" not in str(refusal.value)


@pytest.fixture
def waits(monkeypatch):
    """The seconds that a download would have slept."""
    waits = []
    clock = SimpleNamespace(sleep=waits.append, time=time.time)
    monkeypatch.setattr("commonspace.datasets.download.time", clock)
    return waits


def test_a_busy_server_is_asked_again_when_it_says(server, waits, tmp_path):
    server.refusals = [(429, 7), (502, None), (503, 3)]
    [path] = fetch(remote(server.server_port, "good"), tmp_path)
    assert path.read_bytes() == CONTENT and waits == [7, 2, 3]


def test_a_wait_may_be_given_as_a_date(server, waits, tmp_path):
    server.refusals = [(503, formatdate(time.time() + 30, usegmt=True)), (503, "soon")]
    fetch(remote(server.server_port, "good"), tmp_path)
    assert waits == [pytest.approx(30, abs=5), 2]


@pytest.mark.parametrize("path", ["moved", "Δ P", "%CE%94%20P"])
def test_redirections_are_followed_and_addresses_are_quoted_once(server, tmp_path, path):
    assert fetch(remote(server.server_port, path), tmp_path)[0].read_bytes() == CONTENT


def test_an_address_without_a_scheme_is_refused(server, tmp_path):
    with pytest.raises(InputError, match="must start with https://"):
        fetch([Remote("file.csv", "data/file.csv", SHA256)], tmp_path)


@pytest.mark.parametrize(("status", "message"), [(429, "rate limit"), (503, "answered 503")])
def test_a_lasting_refusal_is_named_after_a_bounded_wait(server, waits, tmp_path, status, message):
    server.refusals = [(status, 86400)] * 20
    with pytest.raises(InputError, match=f"{message}.*{MIRROR}") as refusal:
        fetch(remote(server.server_port, "good"), tmp_path)
    assert waits == [60] * 4 and "network" not in str(refusal.value) and not files_in(tmp_path)


def packed(contents):
    """A compressed tar archive, in which a text stands for a link to that path."""
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, content in contents.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname = tarfile.SYMTYPE, content
                archive.addfile(member)
            else:
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def members(server):
    url = f"http://127.0.0.1:{server.server_port}/archive"
    return [Remote(f"set/{name}", url, SHA256, member=name) for name in ("a", "in/b")]


def test_one_archive_gives_the_listed_files_and_no_others(server, tmp_path):
    names = "top/in/b", "top/unlisted", "top/../../outside", f"{tmp_path}/absolute", "top/a"
    server.archive, folder = packed(dict.fromkeys(names, CONTENT)), tmp_path / "data/raw"
    paths = fetch(members(server), folder)
    assert files_in(tmp_path) == {"data/raw/set/a", "data/raw/set/in/b"}
    assert fetch(members(server), folder) == paths and server.requests == 1
    paths[1].write_bytes(b"damaged")
    assert [path.read_bytes() for path in fetch(members(server), folder)] == [CONTENT] * 2


@pytest.mark.parametrize(
    ("second", "message"),
    [({"top/in/b": b"other"}, "SHA-256"), ({"top/in/b": "../a"}, "lacks 1"), ({}, "such as in/b")],
)
def test_only_the_good_files_of_an_archive_are_kept(server, tmp_path, second, message):
    server.archive = packed({"top/a": CONTENT} | second)
    with pytest.raises(InputError, match=message):
        fetch(members(server), tmp_path)
    assert files_in(tmp_path) == {"set/a"}


@pytest.mark.parametrize(
    "archive", [b"<html>", packed({"top/a": CONTENT})[:-50]], ids=["page", "cut"]
)
def test_a_broken_archive_is_refused(server, tmp_path, archive):
    server.archive = archive
    with pytest.raises(InputError, match="not a whole tar archive"):
        fetch(members(server), tmp_path)
    assert not files_in(tmp_path)


def test_caltech_takes_one_request(mirror, server, tmp_path):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        archive.add(mirror / "caltech7", "repository-commit")
    server.archive = buffer.getvalue()
    config = config_of("dataset=caltech7")["dataset"]
    config["file_list"]["archive"] = members(server)[0].url
    assert len(download(config, tmp_path)) == len(files_in(tmp_path)) == 1474
    assert server.requests == 1


@pytest.mark.parametrize("is_archived", [False, True])
def test_a_mirror_replaces_the_network_and_is_checked_too(
    server, tmp_path, monkeypatch, is_archived
):
    files = members(server)[:1] if is_archived else remote(server.server_port, "good")
    source = tmp_path / "mirror" / files[0].name
    monkeypatch.setenv(MIRROR, str(tmp_path / "mirror"))
    with pytest.raises(InputError, match="is missing"):
        fetch(files, tmp_path / "data")
    source.parent.mkdir(parents=True)
    source.write_bytes(b"other")
    with pytest.raises(InputError, match="SHA-256"):
        fetch(files, tmp_path / "data")
    source.write_bytes(CONTENT)
    assert fetch(files, tmp_path / "data")[0].read_bytes() == CONTENT and not server.requests


@pytest.mark.parametrize(
    ("name", "rows", "distinct", "targets", "views", "corner"),
    [
        ("robot", 463, 251, 129, {"force": 45, "torque": 45}, [-1, -1, 63, 0]),
        ("spectf", 267, 267, 55, {"rest": 22, "stress": 22}, [59, 70, 73, 72]),
        ("ionosphere", 351, 350, 225, {"real": 17, "complex": 17}, [1, 0.99539, 0.85243, 0.83398]),
        ("handwritten", 2000, 1994, 200, {"zer": 47, "mor": 6}, None),
    ],
)
def test_benchmarks_have_their_documented_shape(
    benchmark_set, name, rows, distinct, targets, views, corner
):
    data = benchmark_set(name)
    assert (len(data.X), data.is_target.sum(), data.views) == (rows, targets, views)
    assert len(np.unique(data.X, axis=0)) == distinct
    assert corner is None or data.X[0, :4].tolist() == corner


def test_caltech_features_match_an_independent_computation(mirror):
    images = sorted((mirror / "caltech7").glob("*/*/*.jpg"), key=str)
    reference = scipy.io.loadmat(mirror / "caltech7/caltech7_recomputed.mat")["X"][0]
    for row in range(0, len(images), 37):
        for ours, theirs in zip(features(images[row]), reference, strict=True):
            assert ours == pytest.approx(theirs[row], rel=1e-4)


@pytest.fixture
def untimed(rng):
    return Dataset.of({"a": rng.normal(size=(4, 2))}, list("xxyy"))


@pytest.mark.parametrize("zone", [None, "UTC", "-03:30", "Europe/Berlin"])
def test_a_saved_data_set_keeps_its_times(untimed, zone, tmp_path):
    times = pd.date_range("2024-10-27 00:30:00.000000001", periods=4, freq="h", tz=zone)
    untimed.with_times(times).save(tmp_path / "data.npz")
    loaded = Dataset.load(tmp_path / "data.npz")
    assert list(map(str, loaded.times)) == list(map(str, times))
    assert loaded.checksum == untimed.with_times(times).checksum != untimed.checksum
    assert list(loaded.rows(np.array([3, 1])).times) == [times[3], times[1]]


def test_a_data_set_without_times_has_the_file_that_version_0_3_wrote(untimed, tmp_path):
    about = json.dumps({"views": {"a": 2}, "name": "", "target": [], "names": []})
    np.savez(tmp_path / "old.npz", X=untimed.X, y=untimed.y, parts=untimed.parts, about=about)
    loaded = Dataset.load(tmp_path / "old.npz")
    assert loaded.times is None and loaded.checksum == untimed.checksum
    loaded.save(tmp_path / "new.npz")
    assert (tmp_path / "new.npz").read_bytes() == (tmp_path / "old.npz").read_bytes()
