import subprocess
import sys
import time

import psutil
import pytest

from commonspace.core.errors import InputError
from commonspace.experiments import workers
from dask_processes import cluster

SEARCH = ["regularizer=omega5", "grid.sample=120", "tracking=null"]


def test_dask_gives_the_single_machine_scores_even_if_a_worker_is_killed(run, tmp_path):
    def start(name, where):
        command = [
            sys.executable,
            "-m",
            "run",
            *SEARCH,
            f"cluster={where}",
            f"hydra.run.dir={name}",
        ]
        process = subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL)
        while len(list(tmp_path.glob("data/pieces/[!.]*.npy"))) < 2:
            assert process.poll() is None
            time.sleep(0.01)
        return process

    assert run(*SEARCH, "workers=1", "hydra.run.dir=single").returncode == 0
    with cluster(2) as (address, (victim, _)):
        process = start("killed", address)
        victim.kill()
        assert len(list(tmp_path.glob("data/pieces/*.npy"))) < 25
        assert process.wait(timeout=120) == 0

    process = start("local", "local")
    family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
    sockets = [socket for member in family for socket in member.net_connections()]
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}
    assert process.wait(timeout=120) == 0

    single, *others = (tmp_path / name / "scores.csv" for name in ("single", "killed", "local"))
    assert all(path.read_bytes() == single.read_bytes() for path in others)


def test_a_worker_with_other_code_is_refused():
    with pytest.raises(InputError, match="other versions"):
        workers._job(0, abs, (1,), "another fingerprint")
