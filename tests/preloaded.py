"""A `python` that starts with the large libraries already imported.

Importing them takes most of a short command's time. A server imports them once and forks for each
command, which gets the caller's arguments, folder, environment and streams. commonspace itself is
never preloaded, so each command imports it afresh from its own path.

Tests of signals, child processes, hash seeds or what gets imported need `sys.executable` instead.
"""

import gc
import json
import os
import runpy
import select
import signal
import socket
import sys
import threading
from collections import OrderedDict
from importlib import import_module

LIBRARIES = (
    "dvc.cli.parser",
    "dvc.repo",
    "h5py",
    "hydra",
    "jinja2",
    "matplotlib.backends.backend_agg",
    "matplotlib.figure",
    "mlflow",
    "mlflow.store.tracking.sqlalchemy_store",
    "numba",
    "pandas",
    "pymatreader",
    "rich.progress",
    "scipy.io",
    "scipy.signal",
    "sklearn.datasets",
    "sklearn.ensemble",
    "sklearn.model_selection",
    "sklearn.neighbors",
    "sklearn.svm",
    "typer",
)
STREAMS = [0, 1, 2]


def call(address, *arguments):
    """Have the server run `-m module ...` or `script ...`. Anything else starts a new Python."""
    if not arguments or (arguments[0].startswith("-") and arguments[0] != "-m"):
        os.execv(sys.executable, [sys.executable, *arguments])
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], STREAMS)
        request = arguments, os.getcwd(), dict(os.environ)  # noqa: PTH109  (pathlib loads slowly.)
        server.sendall(json.dumps(request).encode() + b"\n")
        sys.exit(int(server.recv(16)))


def rewrite_dvc_lock_in_c():
    """DVC rewrites its whole lock after every stage. To keep comments, of which a lock has none, it
    does that in Python, which took a quarter of the pipeline's tests."""
    from dvc.utils.serialize import _yaml
    from ruamel.yaml import YAML

    def writer():
        yaml = YAML(typ="safe")
        yaml.default_flow_style = False
        yaml.representer.sort_base_mapping_type_on_output = False
        yaml.Representer.add_representer(OrderedDict, yaml.Representer.represent_dict)
        return yaml

    _yaml.parse_yaml_for_update, _yaml._get_yaml = _yaml.parse_yaml, writer


def serve(address):
    """Answer callers until standard input closes."""
    gc.disable()
    for name in LIBRARIES:
        import_module(name)
    rewrite_dvc_lock_in_c()
    import_module("numba").njit(lambda: 0)()  # Numba loads most of itself on first use.
    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        print("Ready", flush=True)
        while True:
            if sys.stdin in select.select([listener, sys.stdin], [], [])[0]:
                return
            caller, _ = listener.accept()
            if not os.fork():
                break
            caller.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if command := os.fork():
        supervise(command, caller)
    else:
        become(caller)


def supervise(command, caller):
    """Send the caller the command's exit status. If the caller dies first, so does the command."""

    def follow():
        hang_up = select.poll()
        hang_up.register(caller, select.POLLHUP)
        hang_up.poll()
        os.kill(command, signal.SIGKILL)

    threading.Thread(target=follow, daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(command, 0)[1])
    try:
        caller.sendall(str(status).encode())
    finally:
        os._exit(0)


def become(caller):
    with caller, caller.makefile("rb") as lines:
        streams = socket.recv_fds(caller, 1, len(STREAMS))[1]
        arguments, folder, environment = json.loads(lines.readline())
    for theirs, ours in zip(streams, STREAMS, strict=True):
        os.dup2(theirs, ours)
        os.close(theirs)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    import_module("numpy.random").seed()  # Or every command would draw the same numbers.
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    if arguments[0] == "-m":
        sys.path.insert(0, folder)
        sys.argv = arguments[1:]
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.path.insert(0, os.path.dirname(arguments[0]))  # noqa: PTH120
        sys.argv = arguments
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    {"call": call, "serve": serve}[sys.argv[1]](*sys.argv[2:])
