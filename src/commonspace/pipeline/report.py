"""The stage `report`: write one evaluation's tables and figures. It needs no data."""

from importlib import import_module
from pathlib import Path

from commonspace.pipeline.profile import Profile
from commonspace.reporting.items import Section
from commonspace.reporting.render import write_section
from commonspace.reporting.results import Results


def section(folder: Path) -> Section:
    """The tables and figures of `results/<profile>/<family>/<part>`."""
    family = folder.parent.name
    return import_module(f"commonspace.studies.{family}.tables").section(Results(folder))


def run(profile: Profile, family: str, part: str) -> None:
    write_section(section(profile.results / family / part), profile.reports / family / part)
