"""The contents of `params.yaml`, and the folders that they name."""

import os
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import yaml

from commonspace.core.errors import InputError

_STUDIES = Path(__file__).parents[1] / "studies"


@dataclass(frozen=True)
class Profile:
    """How much the pipeline searches."""

    name: str
    params: dict[str, Any]  # the whole file

    def __post_init__(self) -> None:
        if self.name not in (known := self.params["profiles"]):
            raise InputError(f"No profile {self.name!r}. Choose from: {', '.join(known)}.")

    @classmethod
    def read(cls, name: str | None = None) -> Self:
        params = yaml.safe_load(Path("params.yaml").read_text(encoding="utf-8"))
        return cls(name or params["profile"], params)

    @property
    def settings(self) -> dict[str, Any]:
        return self.params["profiles"][self.name]

    @property
    def overrides(self) -> list[str]:
        """What every config gets. `COMMONSPACE_RUN` says where to run, so DVC need not see it."""
        execution = shlex.split(os.environ.get("COMMONSPACE_RUN", ""))
        return [f"seed={self.params['seed']}", *execution, *self.settings["overrides"]]

    @property
    def results(self) -> Path:
        return Path("results", self.name)

    @property
    def reports(self) -> Path:
        return Path("reports", self.name)

    @property
    def families(self) -> list[str]:
        """The folders of `studies` that `params.yaml` lists parts for, in its order."""
        return [name for name in self.params if (_STUDIES / name).is_dir()]

    def finished(self, family: str) -> list[Path]:
        """The family's folders of results: those in `params.yaml` first, then any others."""
        found = {path.parent.name for path in (self.results / family).glob("*/run.json")}
        listed = [name for name in self.params[family] if name in found]
        return [self.results / family / name for name in listed + sorted(found - set(listed))]

    def evaluations(self) -> list[Path]:
        """All the folders of results that this profile shows, its own and the common ones."""
        common = replace(self, name=self.params["common_profile"])
        return [
            folder
            for family in self.families
            for folder in (self if family == "mssvdd" else common).finished(family)
        ]
