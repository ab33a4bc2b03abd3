"""Print the addresses that open MLflow's UI on the runs. `make mlflow` calls this."""

import json
import sys
from collections.abc import Sequence
from typing import Any

from commonspace.core.errors import MissingExtraError
from commonspace.core.streams import escape_unencodable_output
from commonspace.tracking.store import Store

_VIEW_TAG = "mlflow.sharedViewState.scores"
_QUERY = "workflowType=machine_learning&viewStateShareKey=scores"
_TABLE_ROWS = "tags.level = 'mean'"
_MAIN_SCORES = ("gm", "auc", "rate", "accuracy", "map", "f1", "tpr", "tnr", "false_alarms")
_MOST_RUNS = 200  # whose metrics are looked at


def links(store: Store, server: str) -> dict[str, str]:
    """The address of each experiment's runs, starting with the experiment that ran last.

    The server's plain address would open the page of traces, which is empty.
    """
    latest = {}
    for experiment in store.client.search_experiments():
        number = experiment.experiment_id
        if runs := store.client.search_runs([number], _TABLE_ROWS, max_results=_MOST_RUNS):
            # The UI takes its columns only from a view that is stored with the experiment.
            store.client.set_experiment_tag(number, _VIEW_TAG, json.dumps(_showing_scores(runs)))
            address = f"{server}/#/experiments/{number}/runs?{_QUERY}"
            latest[experiment.name] = runs[0].info.start_time, address
    return {name: latest[name][1] for name in sorted(latest, key=latest.__getitem__, reverse=True)}


def _showing_scores(runs: Sequence[Any]) -> dict[str, Any]:
    """A view of the runs with their main scores, best first. The UI's own shows no score."""
    found = {name for run in runs for name in run.data.metrics}
    columns = [f"metrics.`{name}`" for name in _MAIN_SCORES if name in found]
    order = {"orderByKey": columns[0], "orderByAsc": False} if columns else {}
    return {"searchFilter": _TABLE_ROWS, "selectedColumns": columns, **order}


def main() -> None:
    escape_unencodable_output()
    try:
        found = links(Store(sys.argv[1]), sys.argv[2])
    except MissingExtraError as error:
        sys.exit(f"Error: {error}")
    print("Open the runs of a data set:" if found else "There is no run yet. Try: make run")
    for name, link in found.items():
        print(f"  {name:<16} {link}")


if __name__ == "__main__":
    main()
