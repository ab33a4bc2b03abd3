"""Dask."""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import config, dataset, duration, seconds
from commonspace.experiments.cluster import connect
from commonspace.experiments.pieces import Pieces
from commonspace.experiments.search import cross_validate
from commonspace.experiments.study import Study
from commonspace.experiments.workers import Workers
from tests.dask_processes import cluster


def _search(address, *overrides):
    study = Study.of(config(*overrides), dataset("ionosphere"))
    with tempfile.TemporaryDirectory() as folder:
        workers = Workers(cluster=address)
        cross_validate([study], workers, Pieces(Path(folder)))


def scaling():
    """The whole grid of linear MS-SVDD on Ionosphere, on a scheduler and warm workers."""
    times = []
    for count in 1, 2:
        with cluster(count) as (address, _):
            _search(address, "grid=tiny")
            times.append(seconds(partial(_search, address, "regularizer=all")))
            connect(address, -1).close()
        yield {
            "workers": count,
            "time": duration(times[-1]),
            "speed-up": f"{times[0] / times[-1]:.2f}x",
        }


TABLES = [scaling]
