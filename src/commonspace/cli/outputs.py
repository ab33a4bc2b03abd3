"""What `commonspace score` writes and prints."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from commonspace.detection.incidents.metrics import Outcome
from commonspace.detection.review import Review
from commonspace.incident_report import text
from commonspace.io.atomic import atomic
from commonspace.io.outputs import STANDARD, Write, table_writer


@dataclass(frozen=True)
class Outputs:
    scores: Path | None
    incidents: Path | None
    report: Path | None
    events: Path | None
    state: Path | None
    as_json: bool

    def by_kind(self) -> dict[str, Path | None]:
        return {kind: path for kind, path in vars(self).items() if kind != "as_json"}

    @contextmanager
    def scores_writer(self) -> Iterator[Write | None]:
        """The file is begun with the first rows, so a run that has none leaves it as it was."""
        if (path := self.scores) is None:
            yield None
            return
        with ExitStack() as stack:
            writer = cache(lambda: stack.enter_context(table_writer(path)))
            yield lambda table: writer()(table)

    def without_files(self) -> Outputs:
        files = (kind for kind, path in self.by_kind().items() if path != STANDARD)
        return replace(self, **dict.fromkeys(files))  # type: ignore[arg-type]

    def tell(self, model: Any, lines: Iterable[str], facts: dict[str, Any]) -> None:
        paths = [path for path in self.by_kind().values() if path]
        stream = sys.stderr if STANDARD in paths else sys.stdout
        if self.as_json:
            print(json.dumps({"model": type(model).__name__} | facts, indent=2), file=stream)
            return
        print(*lines, sep="\n", file=stream)
        if written := [str(path) for path in paths if path != STANDARD]:
            print("Wrote", " and ".join(written), file=stream)

    def tell_of_review(self, model: Any, review: Review, by_labels: Sequence[Outcome]) -> None:
        self.tell(model, text.lines(review, by_labels), text.for_json(review, by_labels))

    def write_report(self, page: str, writing: ExitStack) -> None:
        """The file appears when `writing` ends without an error."""
        if self.report == STANDARD:
            sys.stdout.buffer.write(page.encode())
        elif self.report:
            writing.enter_context(atomic(self.report)).write_bytes(page.encode())

    def write_findings(self, review: Review, writing: ExitStack) -> None:
        """Write the report and the incidents, if they are asked for."""
        if self.report:
            from commonspace.incident_report.page import report_page

            self.write_report(report_page(review), writing)
        if self.incidents:
            incidents = text.incidents_table(review)
            names = pd.array([", ".join(map(str, row)) for row in incidents["others"]], "string")
            writing.enter_context(table_writer(self.incidents))(incidents.assign(others=names))
