"""The optional parts of an installation, and what to say when one is missing."""

import shlex
import sys
from importlib.util import find_spec

from commonspace.core.errors import MissingExtraError

EXTRAS = {
    "cvxpy": {"cvxpy": "cvxpy>=1.10"},
    "dask": {"distributed": "dask[distributed]>=2027.1"},
    "figures": {"matplotlib": "matplotlib>=3.11"},
    "matlab": {"h5py": "h5py>=3.16", "pymatreader": "pymatreader>=1.3"},
    "mlflow": {"mlflow": "mlflow>=3.19"},
    "pyod": {"pyod": "pyod>=3.6"},
    "wavelets": {"pywt": "pywavelets>=1.10"},
}
"""Each extra's modules, with the requirements that `pyproject.toml` lists for them."""


def is_installed(extra: str) -> bool:
    """Whether the extra's modules can be found. They are not imported."""
    return all(map(find_spec, EXTRAS[extra]))


def how_to_add(extra: str, purpose: str) -> str:
    """One line that says that `purpose` needs the extra, and ends with a command to install it.

    The command names the extra's packages. commonspace is not on PyPI, so a command that named it
    would depend on where it was installed from.
    """
    python = sys.executable
    if sys.platform != "win32":
        python = shlex.quote(python)
    elif " " in python:
        python = f'"{python}"'
    # An environment that uv made has no pip.
    install = f"{python} -m pip install" if find_spec("pip") else f"uv pip install -p {python}"
    packages = " ".join(f'"{requirement}"' for requirement in EXTRAS[extra].values())
    return f"{purpose} needs the extra {extra!r}. Add it with: {install} {packages}"


def require(extra: str, purpose: str) -> None:
    """Raise an error unless the extra is installed. Call this before importing its modules."""
    if not is_installed(extra):
        raise MissingExtraError(how_to_add(extra, purpose))
