"""The page that shows a report's sections, with their contents."""

import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass

from commonspace.reporting.items import Figure, Item, Note, Section
from commonspace.reporting.render import html

_PAPERS_NUMBER = re.compile(r"((?:Table|Figure) \d+(?:\.\d+)?(?: of [\w ]+)?)[.:] (.*)", re.DOTALL)


@dataclass(frozen=True)
class _Entry:
    item: Item
    file: str  # without its extension
    number: str  # such as "Table 7", and empty for a note
    title: str
    text: str  # a figure's caption, less the paper's number

    @property
    def anchor(self) -> str:
        """A figure may have the name of the table that it shows."""
        return f"{self.file}-figure" if isinstance(self.item, Figure) else self.file

    @property
    def series(self) -> str:
        return self.item.series if isinstance(self.item, Figure) else ""


def index_page(title: str, sections: Mapping[str, Section]) -> str:
    """The sections are keyed by the folders that they were written to.

    A table or figure keeps its number in the paper. The rest are counted apart, as R1, R2 and on.
    """
    counters = {"Table": itertools.count(1), "Figure": itertools.count(1)}

    def entry(folder: str, item: Item) -> _Entry:
        if isinstance(item, Note):
            return _Entry(item, item.name, "", item.title, item.text)
        kind, text = ("Figure", item.caption) if isinstance(item, Figure) else ("Table", item.title)
        if match := _PAPERS_NUMBER.fullmatch(text):
            number, text = match.groups()
        else:
            number = f"{kind} R{next(counters[kind])}"
        short = text
        if isinstance(item, Figure):
            short = item.title or text.partition(". ")[0].removesuffix(".")
        return _Entry(item, f"{folder}/{item.name}", number, short, text)

    groups = {}
    for folder, section in sections.items():
        entries = [entry(folder, item) for item in section.items]
        by_series = itertools.groupby(entries, lambda own: own.series)
        groups[folder] = [(series, list(own)) for series, own in by_series]
    return html("index.html", title=title, sections=sections, groups=groups)
