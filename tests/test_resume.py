import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from commonspace.experiments import search
from commonspace.experiments.pieces import Pieces
from commonspace.experiments.study import Study
from commonspace.experiments.workers import Workers
from conftest import config_of


@pytest.mark.skipif(os.name != "posix", reason="kills a process group")
def test_a_killed_search_resumes_and_ends_with_the_same_numbers(run, tmp_path):
    arguments = ["regularizer=omega2", "grid.sample=80", "tracking=null", "workers=1"]
    command = [sys.executable, "-m", "run", *arguments, "hydra.run.dir=killed"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        while len(list(tmp_path.glob("data/pieces/[!.]*.npy"))) < 3:
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    assert "Resuming" in run(*arguments, "hydra.run.dir=resumed").stderr
    assert "Resuming" not in run(*arguments, "hydra.run.dir=whole").stderr
    resumed, whole = (tmp_path / name / "scores.csv" for name in ("resumed", "whole"))
    assert resumed.read_bytes() == whole.read_bytes()


def test_pieces_are_reused_only_while_data_config_and_code_stay(cancer, tmp_path, monkeypatch):
    def reused(data, *overrides):
        store = Pieces(tmp_path)
        study = Study.of(config_of("grid=tiny", "protocol.splits=1", *overrides), data)
        search.cross_validate([study], Workers(1), store)
        return store.resumed

    assert reused(cancer) == 0
    assert reused(cancer) == 5
    next(tmp_path.iterdir()).write_bytes(b"\x93NUMPY")
    assert reused(cancer) == 4
    assert reused(replace(cancer, X=cancer.X + 1e-9)) == 0
    assert reused(cancer, "method.eta=0.2") == 0
    assert reused(cancer, "seed=1") == 0
    monkeypatch.setattr(search, "code_fingerprint", lambda: "other")
    assert reused(cancer) == 0
