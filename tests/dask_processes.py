"""A real Dask scheduler and workers, as processes on loopback."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from distributed import Client

LOOPBACK = "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"


@contextmanager
def cluster(n_workers):
    """Yield the scheduler's address and the workers' processes. Each has a folder of its own."""
    with ExitStack() as stack:

        def start(role, *arguments):
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOOPBACK, *arguments]
            process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "scheduler.json")
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", str(file))
        while not (file.exists() and file.read_text().rstrip().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.05)
        address = json.loads(file.read_text())["address"]
        workers = [
            start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(n_workers)
        ]
        with Client(address) as client:
            client.wait_for_workers(n_workers, timeout=60)
        yield address, workers
