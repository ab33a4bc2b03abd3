"""Writing a file whole or not at all."""

import errno
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pyarrow
import pyarrow.csv
import pytest

from commonspace.io.atomic import atomic

fcntl = pytest.importorskip("fcntl")

WRITER = """
import sys
from commonspace.io.atomic import atomic
with atomic(sys.argv[1]) as scratch:
    scratch.write_text("theirs")
    print("writing", flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def output(tmp_path):
    return tmp_path / "scores.csv"


def write(path, text):
    with atomic(path) as scratch:
        assert scratch.suffix == path.suffix
        scratch.write_text(text)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@contextmanager
def paused_writer(path):
    """Another process, in the middle of writing `path` until the block ends."""
    command = [sys.executable, "-c", WRITER, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        yield process


@pytest.mark.parametrize("permissions", [0o600, 0o664, 0o444, 0o750])
def test_a_replaced_file_keeps_its_permissions(output, permissions):
    output.write_text("old")
    output.chmod(permissions)
    with atomic(output) as scratch:
        scratch.write_text("new")
        assert mode(scratch) == 0o600
    assert mode(output) == permissions and output.read_text() == "new"


def test_a_new_file_has_the_permissions_of_any_other(output, tmp_path):
    write(output, "new")
    (tmp_path / "other").write_text("")
    assert mode(output) == mode(tmp_path / "other")


def test_a_link_stays_a_link(output, tmp_path):
    output.symlink_to(tmp_path / "elsewhere")
    write(output, "new")
    assert output.is_symlink() and (tmp_path / "elsewhere").read_text() == "new"


def test_killed_writers_leave_nothing_to_pile_up(output, tmp_path):
    output.write_text("old")
    for path in output, tmp_path / "monday.model", output:
        with paused_writer(path) as process:
            process.kill()
        assert len(list(tmp_path.iterdir())) == 2 and output.read_text() == "old"
    write(output, "new")
    assert list(tmp_path.iterdir()) == [output]


def test_a_living_writers_scratch_file_is_left_alone(output, tmp_path):
    with paused_writer(output) as process:
        write(output, "ours")
        assert output.read_text() == "ours"
    assert process.returncode == 0 and output.read_text() == "theirs"
    assert list(tmp_path.iterdir()) == [output]


def test_concurrent_writers_never_mix_their_contents(output, tmp_path):
    def write_and_read(number):
        write(output, str(number % 10) * 5000)
        return output.read_text()

    with ThreadPoolExecutor(4) as threads:
        for text in threads.map(write_and_read, range(100)):
            assert text == text[0] * 5000
    assert list(tmp_path.iterdir()) == [output]


def test_without_locks_only_old_scratch_files_are_deleted(output, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", no_locks)
    with atomic(output) as scratch:
        write(output, "new")
        assert scratch.exists()
    scratch.touch()
    os.utime(scratch, (0, 0))
    write(output, "newer")
    assert not scratch.exists()


def fill_the_disk(scratch):
    raise OSError(errno.ENOSPC, "No space left on device")


def fail_in_arrow(scratch):
    pyarrow.csv.write_csv(pyarrow.table({"a": [1]}), scratch / "below")


def fail_in_words(scratch):
    raise OSError(f"{scratch} is out of reach")


@pytest.mark.parametrize("fail", [fill_the_disk, fail_in_arrow, fail_in_words, os.mkdir])
def test_an_error_names_the_output(output, tmp_path, fail):
    with pytest.raises(OSError, match=r"scores\.csv") as refusal, atomic(output) as scratch:
        fail(scratch)
    assert scratch.name not in str(refusal.value) and not list(tmp_path.iterdir())


def test_a_folder_in_the_way_is_named(output):
    output.mkdir()
    with pytest.raises(IsADirectoryError) as refusal:
        write(output, "new")
    assert refusal.value.filename == str(output) and "partial" not in str(refusal.value)


def test_an_error_about_another_file_is_passed_on(output, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.csv"), atomic(output):
        (tmp_path / "absent.csv").read_text()
