"""The repository's Markdown as Sphinx's sources, laid out alike so that its links hold."""

import re
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

_LOCAL_TARGET = re.compile(r"\]\((?!https?:)([^)#]+)")
_HTML_LINK = re.compile(r"\[([^\]]+)\]\((?!https?:)([^)#]+\.html(?:#[^)]*)?)\)")
_UNLISTED = "---\norphan: true\n---\n\n"
_FULL_REPORTS = """# Reports

| report | holds |
| --- | --- |
| [The paper's search](paper/index.html) | every MS-SVDD table beside the published one |
| [The standard profile](standard/index.html) | the tables and figures of every family of methods |
"""


def write_pages(sources: Path) -> None:
    """Write the README, the changelog, the pages of `docs/` and all that they link to."""
    readme, topics = ROOT / "README.md", sorted(ROOT.glob("docs/*.md"))
    pages = [readme, ROOT / "CHANGELOG.md", *topics]
    for page in pages:
        text = page.read_text("utf-8")
        if page == readme:
            text += _navigation(topics)
        _write(sources / page.relative_to(ROOT), text)
    _write(sources / "reports/index.md", _FULL_REPORTS)
    for target in {target for page in pages for target in _targets(page)} - set(pages):
        _write_target(target, sources)


def _targets(page: Path) -> list[Path]:
    """The files and folders that a page links to. Sphinx reports those that do not exist."""
    links = _LOCAL_TARGET.findall(page.read_text("utf-8"))
    return [path for link in links if (path := (page.parent / link).resolve()).exists()]


def _write_target(target: Path, sources: Path) -> None:
    copy = sources / target.relative_to(ROOT)
    if target.is_dir():
        figures = sorted(target.glob("*.png"))
        for figure in figures:
            _write_target(figure, sources)
        parts = [_with_top_heading(table, "##") for table in sorted(target.glob("*.md"))]
        parts += [f"![{figure.stem}]({target.name}/{figure.name})" for figure in figures]
        title = f"# {target.relative_to(ROOT).as_posix()}"
        _write(copy.with_suffix(".md"), _UNLISTED + "\n\n".join([title, *parts]))
    elif target.suffix == ".md":
        _write(copy, _UNLISTED + _with_top_heading(target, "#"))
    else:
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(target, copy)


def _with_top_heading(table: Path, marks: str) -> str:
    return re.sub(r"\A#+", marks, table.read_text("utf-8"))


def _navigation(topics: list[Path]) -> str:
    """The sidebar. Topics come in the order of the README's table, and any others after them."""
    table = (ROOT / "README.md").read_text("utf-8").partition("## Documentation")[2]
    names = [f"docs/{page.name}" for page in topics]
    listed = [link for link in _LOCAL_TARGET.findall(table) if link in names]
    pages = list(dict.fromkeys(listed + names))
    groups = {
        "Start here": [name for name in pages if "quickstart" in name],
        "Manual": [name for name in pages if "quickstart" not in name],
        "Reference": ["api/index", "reports/index", "CHANGELOG"],
    }
    return "".join(
        "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", "", *entries, "```\n"])
        for caption, entries in groups.items()
    )


def _write(page: Path, text: str) -> None:
    page.parent.mkdir(parents=True, exist_ok=True)
    # Sphinx would offer an HTML file as a download, apart from its figures.
    page.write_text(_HTML_LINK.sub(r'<a href="\2">\1</a>', text), "utf-8")
