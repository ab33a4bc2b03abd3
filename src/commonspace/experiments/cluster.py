"""Connecting to Dask."""

import atexit
import logging
from functools import cache
from typing import Any

from joblib import effective_n_jobs

from commonspace.core.errors import InputError
from commonspace.core.extras import require


@cache
def connect(address: str, count: int) -> Any:
    """A client of the scheduler at `address`, or for "local" of `count` new workers here."""
    require("dask", "Running on a cluster")
    from distributed import Client, LocalCluster

    target = address
    if address == "local":
        target = LocalCluster(
            n_workers=effective_n_jobs(count),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.ERROR,
        )
        atexit.register(target.close)
    try:
        client = Client(target, timeout=15)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Give its address, or cluster=local."
        ) from error
    atexit.register(client.close)
    return client
