"""The stage `summarise`: write what spans the evaluations. It needs no data."""

from pathlib import Path

from commonspace.pipeline.profile import Profile
from commonspace.pipeline.report import section
from commonspace.reporting.render import html, latex_document, write_section, write_text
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
    page = html("index.html", title=f"commonspace: the {profile.name} profile", sections=sections)
    write_text(page, profile.reports / "index.html")
    write_text(latex_document(sections), profile.reports / "tables.tex")
