"""Print the addresses that open MLflow's UI on the runs. `make mlflow` calls this."""

import sys

from commonspace.core.errors import MissingExtraError
from commonspace.core.streams import escape_unencodable_output
from commonspace.tracking.store import Store


def links(store: Store, server: str) -> dict[str, str]:
    """The address of each experiment's runs, starting with the experiment that ran last.

    The server's plain address would open the page of traces, which is empty.
    """

    def latest(experiment: str) -> int:
        runs = store.client.search_runs([experiment], max_results=1)
        return runs[0].info.start_time if runs else 0

    names = {found.experiment_id: found.name for found in store.client.search_experiments()}
    starts = {number: start for number in names if (start := latest(number))}
    return {
        names[number]: f"{server}/#/experiments/{number}/runs?workflowType=machine_learning"
        for number in sorted(starts, key=starts.__getitem__, reverse=True)
    }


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
