"""The contents of `params.yaml`, and the folders that they name."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml

from commonspace.core.errors import InputError

DATA = Path("data")


def prepared(name: str) -> Path:
    return DATA / "prepared" / f"{name}.npz"


@dataclass(frozen=True)
class Profile:
    name: str
    seed: int
    settings: dict[str, Any]
    params: dict[str, Any]  # the whole file

    @classmethod
    def read(cls, name: str | None = None) -> Self:
        params = yaml.safe_load(Path("params.yaml").read_text())
        if (name := name or params["profile"]) not in params["profiles"]:
            raise InputError(f"No profile {name!r}. Choose from: {', '.join(params['profiles'])}.")
        return cls(name, params["seed"], params["profiles"][name], params)

    @property
    def execution(self) -> list[str]:
        """Overrides that say where to run. They change no result, so DVC need not see them."""
        return shlex.split(os.environ.get("COMMONSPACE_RUN", ""))

    @property
    def results(self) -> Path:
        return Path("results", self.name)

    @property
    def reports(self) -> Path:
        return Path("reports", self.name)
