import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import scipy.io

from commonspace.core.errors import InputError
from commonspace.datasets.caltech import features
from commonspace.datasets.download import MIRROR, Remote, fetch

CONTENT = b"1,2,3\n" * 1000
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        bodies = {"/good": CONTENT, "/cut": CONTENT[:100], "/corrupt": CONTENT[::-1]}
        self.send_response(200 if self.path in bodies else 404)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(bodies.get(self.path, b""))

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv(MIRROR, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = 0
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def remote(port, path):
    return [Remote("set/file.csv", f"http://127.0.0.1:{port}/{path}", SHA256)]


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
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_no_network_says_what_to_do(server, tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=f"no connection.*{MIRROR}") as refusal:
            fetch(remote(unanswered.getsockname()[1], "good"), tmp_path)
    assert "\n" not in str(refusal.value)


def test_a_mirror_replaces_the_network_and_is_checked_too(server, tmp_path, monkeypatch):
    files, source = remote(server.server_port, "good"), tmp_path / "mirror/set/file.csv"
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
