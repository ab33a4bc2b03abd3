"""The stage `summarise`: write what spans the evaluations. It needs no data."""

from pathlib import Path

from commonspace.pipeline.profile import Profile
from commonspace.pipeline.report import section
from commonspace.reporting.index import index_page
from commonspace.reporting.items import Table
from commonspace.reporting.latex import latex_document
from commonspace.reporting.render import write_section, write_text
from commonspace.reporting.results import Results
from commonspace.studies.fair.tables import overview
from commonspace.studies.mssvdd import headline


def _link(profile: Profile, results: Path) -> str:
    """The way from the profile's index to the reports on a folder of results."""
    owner, family, part = results.parts[-3:]
    return f"{family}/{part}" if owner == profile.name else f"../{owner}/{family}/{part}"


def run(profile: Profile) -> None:
    sections = {}
    fair = [Results(folder) for folder in profile.evaluations() if folder.parent.name == "fair"]
    if parts := list(map(Results, profile.finished("mssvdd"))):
        sections["headline"] = headline.summarise(parts, fair, profile.results)
    if fair:
        sections["overview"] = overview(fair)
    for name, own in sections.items():
        write_section(own, profile.reports / name)
    sections |= {_link(profile, folder): section(folder) for folder in profile.evaluations()}
    page = index_page(f"commonspace: the {profile.name} profile", sections)
    write_text(page, profile.reports / "index.html")
    tables = [
        f"{folder}/{item.name}"
        for folder, own in sections.items()
        for item in own.items
        if isinstance(item, Table)
    ]
    write_text(latex_document(tables), profile.reports / "tables.tex")
