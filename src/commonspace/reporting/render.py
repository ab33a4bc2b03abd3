"""Writing tables as Markdown, figures as images, pages as HTML, and sections as files."""

import re
from pathlib import Path
from typing import Any

import jinja2

from commonspace.core.extras import require
from commonspace.reporting.items import Figure, Item, Section, Table, column_groups
from commonspace.reporting.latex import latex

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#555555", "#F0E442")

# An underscore between two letters marks nothing up.
_MARKUP = re.compile(r"[\\|*<\[`~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")


def _markdown_text(text: str, bold: bool = False) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    return f"**{escaped}**" if bold else escaped


def markdown_rows(table: Table) -> str:
    header = [_markdown_text(f"{group} {label}") for group, label in table.columns]
    rule = ["---"] * table.text_columns + ["---:"] * (len(header) - table.text_columns)
    body = ([_markdown_text(cell.text, cell.bold) for cell in row] for row in table.rows)
    return "".join(f"| {' | '.join(line)} |\n" for line in [header, rule, *body])


def markdown(item: Item) -> str:
    if isinstance(item, Figure):
        return f"![]({item.name}.png)\n\n{_markdown_text(item.caption)}\n"
    heading = f"### {_markdown_text(item.title)}\n\n"
    if isinstance(item, Table):
        return f"{heading}{markdown_rows(item)}\n{_markdown_text(item.note)}\n"
    return f"{heading}{_markdown_text(item.text)}\n"


def save_figure(figure: Figure, path: Path) -> None:
    """Write a .png or a .pdf file."""
    require("figures", "Drawing a figure")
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
        "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    }
    with matplotlib.rc_context(style):
        canvas = Canvas(figure.inches, dpi=110, layout="constrained")
        figure.draw(canvas)
        unstable = "Software" if path.suffix == ".png" else "CreationDate"
        canvas.savefig(path, metadata={unstable: None})


def write_text(text: str, path: Path) -> None:
    """Write the same bytes on every system."""
    path.write_text(text, encoding="utf-8", newline="\n")


def write_section(section: Section, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for item in section.items:
        if isinstance(item, Figure):
            save_figure(item, folder / f"{item.name}.png")
        elif isinstance(item, Table):
            write_text(markdown(item), folder / f"{item.name}.md")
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
    environment.tests["figure"] = lambda item: isinstance(item, Figure)
    return environment.get_template(template).render(**values)
