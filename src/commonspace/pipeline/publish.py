"""The stages that turn results into reports. They need no data and no network."""

import json
from importlib import import_module

import pandas as pd

from commonspace.io.atomic import write_csv
from commonspace.pipeline.profile import Profile
from commonspace.reporting.items import Section, Table
from commonspace.reporting.render import html, write_section
from commonspace.reporting.results import Results
from commonspace.studies.mssvdd import headline
from commonspace.studies.mssvdd.paper import METRICS, TIMES, PaperTables

FAMILIES = ("mssvdd", "detector", "crossmodal", "discriminant")


def _parts(profile: Profile, family: str) -> list[Results]:
    """The family's finished evaluations: those in `params.yaml` first, then any others."""
    found = {path.parent.name for path in (profile.results / family).glob("*/run.json")}
    names = [name for name in profile.params.get(family, ()) if name in found]
    return [Results(profile.results / family / n) for n in names + sorted(found - set(names))]


def _section(family: str, results: Results) -> Section:
    return import_module(f"commonspace.studies.{family}.tables").section(results)


def report(profile: Profile, family: str, part: str) -> None:
    """Write one evaluation's tables and figures."""
    section = _section(family, Results(profile.results / family / part))
    write_section(section, profile.reports / family / part)


def summarise(profile: Profile) -> None:
    """Write what spans the evaluations: the score files, the metrics and the index."""
    sections = {}
    if parts := _parts(profile, "mssvdd"):
        papers = {part.part: PaperTables.of(part) for part in parts}
        for kind, values in ("scores", METRICS), ("times", TIMES):
            rows = pd.concat(paper.export(name, values) for name, paper in papers.items())
            write_csv(
                rows.sort_values("table", kind="stable"), profile.results / f"mssvdd_{kind}.csv"
            )
        metrics = {name: headline.metrics(paper) for name, paper in papers.items()}
        (profile.results / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n")
        sections["headline"] = headline.section(parts, papers)
        write_section(sections["headline"], profile.reports / "headline")
    for family in FAMILIES:
        sections |= {f"{family}/{p.part}": _section(family, p) for p in _parts(profile, family)}

    page = html("index.html", title=f"commonspace: the {profile.name} profile", sections=sections)
    (profile.reports / "index.html").write_text(page, encoding="utf-8")
    inputs = [
        rf"\input{{{folder}/{item.name}}}\clearpage"
        for folder, section in sections.items()
        for item in section.items
        if isinstance(item, Table)
    ]
    preamble = [
        r"\documentclass{article}",
        r"\usepackage[margin=15mm]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\usepackage[labelformat=empty]{caption}",
    ]
    document = [*preamble, r"\begin{document}", *inputs, r"\end{document}", ""]
    (profile.reports / "tables.tex").write_text("\n".join(document))


def tables(current: Profile) -> None:
    """Rebuild the reports of every profile that has results."""
    for profile in map(Profile.read, current.params["profiles"]):
        if parts := [(f, results.part) for f in FAMILIES for results in _parts(profile, f)]:
            for family, part in parts:
                report(profile, family, part)
            summarise(profile)
            print(f"Wrote {profile.reports / 'index.html'}")
