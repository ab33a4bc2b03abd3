import getpass
from dataclasses import replace

import pytest

from commonspace.experiments.pieces import Pieces
from commonspace.experiments.runner import run_studies
from commonspace.experiments.study import Study
from commonspace.experiments.workers import Workers
from commonspace.tracking.entries import entries_of, log
from commonspace.tracking.links import links
from commonspace.tracking.store import Store
from conftest import config_of


@pytest.fixture(scope="module")
def entry(cancer, tmp_path_factory):
    """It has several steps: one for each view, and one for all."""
    study = Study.of(config_of("method=cfa", "protocol.splits=2", "protocol.folds=2"), cancer)
    [result] = run_studies([study], Workers(1), Pieces(tmp_path_factory.mktemp("pieces")))
    return next(entries_of(result))


def contents(store):
    """Each run as MLflow's own client reads it, without its ids and times."""
    runs = store.search(store.experiment("breast_cancer"), "")
    names = {run.info.run_id: run.info.run_name for run in runs}
    return {
        run.info.run_name: (
            run.info.status,
            run.data.params,
            run.data.metrics,
            {key: names.get(value, value) for key, value in run.data.tags.items()},
            sorted((m.step, m.value) for m in store.client.get_metric_history(run_id, "rate")),
            [artifact.path for artifact in store.client.list_artifacts(run_id)],
        )
        for run_id, run in zip(names, runs, strict=True)
    }


def test_writing_the_tables_gives_what_the_client_gives(entry, tmp_path):
    direct, by_client = (Store(f"sqlite:///{tmp_path}/{name}.db") for name in "ab")
    by_client.experiment("breast_cancer")
    by_client._database = None
    assert log(direct, [entry]) == log(by_client, [entry]) == 1
    assert contents(direct) == contents(by_client)
    steps = contents(direct)["cfa all linear (tenfold)"][4]
    expected = entry.rows.groupby("query", sort=False)["rate"].mean()
    assert [value for _, value in steps] == pytest.approx(list(expected))


def test_other_scores_supersede_a_run_and_keep_its_notes(entry, tmp_path):
    store = Store(f"sqlite:///{tmp_path}/mlflow.db")
    log(store, [entry])
    experiment = store.experiment("breast_cancer")
    [first] = store.search(experiment, "tags.level = 'mean'")
    store.client.set_tag(first.info.run_id, "mlflow.note.content", "Looks right.")
    assert log(store, [replace(entry, rows=entry.rows.assign(train_ms=1.0))]) == 0
    assert log(store, [replace(entry, rows=entry.rows.assign(rate=0.25))]) == 1
    [current] = store.search(experiment, "tags.level = 'mean'")
    assert current.data.metrics["rate"] == 0.25
    tags = store.client.get_run(first.info.run_id).data.tags
    assert (tags["level"], tags["mlflow.note.content"]) == ("superseded", "Looks right.")


def test_a_deleted_experiment_stays_deleted_and_runs_name_their_user(entry, tmp_path):
    store = Store(f"sqlite:///{tmp_path}/mlflow.db")
    log(store, [entry])
    store.client.delete_experiment(old := store.experiment("breast_cancer"))
    assert log(store, [entry]) == 1
    assert store.client.get_experiment(old).lifecycle_stage == "deleted"
    [run] = store.search(new := store.experiment("breast_cancer"), "tags.level = 'mean'")
    assert store.client.get_experiment(new).name == "breast_cancer (2)"
    assert run.info.user_id == run.data.tags["mlflow.user"] == getpass.getuser()
    [(name, link)] = links(store, "http://host").items()
    assert name == "breast_cancer (2)" and link.startswith(f"http://host/#/experiments/{new}/runs?")
    assert link.endswith("workflowType=machine_learning&viewStateShareKey=scores")
    assert (
        "metrics.`rate`" in store.client.get_experiment(new).tags["mlflow.sharedViewState.scores"]
    )


def test_unlike_runs_have_unlike_names_in_a_folder_with_a_percent_sign(entry, tmp_path):
    store = Store(f"sqlite:///{tmp_path}/My%20Data/mlflow.db")
    other_seed = replace(entry, names={**entry.names, "seed": 1})
    assert log(store, [entry, other_seed]) + log(store, [replace(entry, setup="edited")]) == 3
    runs = store.search(store.experiment("breast_cancer"), "")
    assert len({run.info.run_name for run in runs}) == len(runs) == 9
    assert "cfa all linear (tenfold) seed=1" in {run.info.run_name for run in runs}
    assert [path.name for path in tmp_path.iterdir()] == ["My%20Data"]
