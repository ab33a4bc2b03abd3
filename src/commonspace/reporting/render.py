"""Writing tables as Markdown and LaTeX, figures as images, and pages as HTML."""

import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import jinja2

from commonspace.reporting.items import Cell, Figure, Section, Table

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#555555", "#F0E442")

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "Δ": r"$\Delta$",
    "†": r"\dag{}",
    "–": "--",
}


def column_groups(table: Table) -> list[tuple[str, int]]:
    """Each run of columns that share a group, with its length; nothing if there are no groups."""
    groups = [group for group, _ in table.columns]
    if not any(groups):
        return []
    return [(name, len(list(run))) for name, run in itertools.groupby(groups)]


def markdown_rows(table: Table) -> str:
    def text(cell: Cell) -> str:
        escaped = re.sub(r"([\\|*<\[`])", r"\\\1", cell.text)
        return f"**{escaped}**" if cell.bold else escaped

    header = [text(Cell(f"{group} {label}".strip())) for group, label in table.columns]
    rule = ["---"] * table.text_columns + ["---:"] * (len(header) - table.text_columns)
    lines = [header, rule, *(list(map(text, row)) for row in table.rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def latex(table: Table) -> str:
    """A float that needs the packages booktabs and graphicx."""

    def text(value: str, bold: bool = False) -> str:
        escaped = "".join(_LATEX.get(character, character) for character in value)
        escaped = re.sub(r"^-(?=\d)", "$-$", escaped)
        return rf"\textbf{{{escaped}}}" if bold else escaped

    head, groups = [], column_groups(table)
    if groups:
        ends = itertools.accumulate(span for _, span in groups)
        head = [
            " & ".join(rf"\multicolumn{{{n}}}{{c}}{{{text(name)}}}" for name, n in groups) + r" \\",
            "".join(
                rf"\cmidrule(lr){{{end - span + 1}-{end}}}"
                for (name, span), end in zip(groups, ends, strict=True)
                if name
            ),
        ]
    alignment = ("l" * table.text_columns).ljust(len(table.columns), "r")
    lines = [
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{text(table.title)}. {text(table.note)}}}",
        r"\footnotesize",
        r"\resizebox{\ifdim\width>\textwidth\textwidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        *head,
        " & ".join(text(label) for _, label in table.columns) + r" \\",
        r"\midrule",
        *(" & ".join(text(cell.text, cell.bold) for cell in row) + r" \\" for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def latex_document(sections: Mapping[str, Section]) -> str:
    """Every table of the sections, which are keyed by the folders that they were written to."""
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
    return "\n".join([*preamble, r"\begin{document}", *inputs, r"\end{document}", ""])


def save_figure(figure: Figure, target: Path | IO[bytes]) -> None:
    import matplotlib  # Only stages that draw pay for loading it.
    from matplotlib.figure import Figure as Canvas
    from matplotlib.rcsetup import cycler

    style: Any = {
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "grid.color": "#e6e6e6",
        "legend.frameon": False,
        "font.size": 9,
        "text.parse_math": False,
    }
    with matplotlib.rc_context(style):
        canvas = Canvas(figure.inches, dpi=110, layout="constrained")
        figure.draw(canvas)
        canvas.savefig(target, format="png", metadata={"Software": None})


def write_text(text: str, path: Path) -> None:
    """Write the same bytes on every system."""
    path.write_text(text, encoding="utf-8", newline="\n")


def write_section(section: Section, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for item in section.items:
        if isinstance(item, Figure):
            save_figure(item, folder / f"{item.name}.png")
        else:
            page = f"### {item.title}\n\n{markdown_rows(item)}\n{item.note}\n"
            write_text(page, folder / f"{item.name}.md")
            write_text(latex(item), folder / f"{item.name}.tex")


def html(template: str, package: str = "commonspace.reporting", **values: Any) -> str:
    """Fill a package's template. Every value is escaped, so a person's text stays text."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["column_groups"] = column_groups
    environment.tests["table"] = lambda item: isinstance(item, Table)
    return environment.get_template(template).render(**values)
