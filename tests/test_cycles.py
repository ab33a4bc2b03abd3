"""Runs of any length: the transformer, its blame, the files and the commands."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import commonspace as cs
from commonspace import Cycles, Detector, cut_cycles, load, read_cycles, review, save
from commonspace.datasets.labelled import from_file
from commonspace.experiments.splits import make_splits
from commonspace.io.models import pyfunc
from commonspace.io.tables import batches
from test_cli import commonspace


def press(rng, fault=None, speed=0.04):
    """A run that starts a little late and goes at its own speed. Faults lie near 0.4 s."""
    pace, lag = rng.normal(1, speed), rng.uniform(0, 0.03)
    t = np.arange(0, lag + 1 / pace, 0.005)
    u = (t - lag) * pace
    force = rng.normal(10, 0.3) * np.clip((u - 0.5) / 0.2, 0, 1) ** 2 * (u < 0.8)
    travel = 5 * np.clip(u / 0.3, 0, 1) * (u < 0.85)
    run = pd.DataFrame({"time": t, "force": force, "travel": travel})
    run[["force", "travel"]] += rng.normal(0, 0.05, (len(t), 2))
    is_near = np.abs(t - 0.4) < 0.05
    if fault == "bump":
        run.loc[is_near, "force"] += 1
    if fault == "dent":
        run.loc[is_near, "travel"] -= 1
    if fault == "spike":
        run.loc[80, "force"] += 3
    if fault == "chatter":
        run.loc[is_near, "force"] += 0.8 * (-1) ** np.arange(is_near.sum())
    if fault == "slow":
        run["time"] *= 1.4
    return run.round(3)


def table(seed, faults, **options):
    rng = np.random.default_rng(seed)
    runs = [press(rng, fault, **options) for fault in faults]
    parts = (r.assign(run=f"r{i}", label=faults[i] or "ok") for i, r in enumerate(runs))
    return pd.concat(parts, ignore_index=True)


def cut(seed, faults, **options):
    return cut_cycles(table(seed, faults, **options), "run", time="time")


@pytest.fixture(scope="module")
def model():
    return make_pipeline(Cycles(), Detector()).fit(cut(0, [None] * 250))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@given(st.integers(0, 2**32), st.integers(2, 60), st.floats(0.3, 3))
def test_the_features_are_those_of_the_curve_that_joins_the_samples(seed, n_rows, duration):
    rng = np.random.default_rng(seed)
    t = np.r_[0, np.sort(rng.uniform(0, duration, n_rows - 2)), duration]
    x = rng.normal(size=n_rows)
    cycles = Cycles(n_parts=5).fit([pd.Series([0.0, 1.0], [0.0, 1.0], name="x")])
    [row] = cycles.transform([pd.Series(x, 100 + t, name="x")]).to_numpy(copy=True)

    def means(edges):
        grids = (np.union1d([a, b], t[(a < t) & (t < b)]) for a, b in zip(edges, edges[1:]))  # noqa: B905, RUF007
        return np.array([np.trapezoid(np.interp(g, t, x), g) / np.ptp(g) for g in grids])

    sections = np.minimum(t[1:-1] / duration * 8, 7).astype(int)
    rough = [np.abs(np.diff(x, 2))[sections == k].max(initial=0) for k in range(8)]
    bends = np.abs(np.diff(means(np.linspace(0, duration, 35)), 2)).reshape(8, 4).max(axis=1)
    levels = means([0, 0.2, 0.4, 0.6, 0.8, max(1, duration)])
    row[7:23] **= 2
    assert row == pytest.approx([*levels, x.min(), x.max(), *rough, *bends, duration], abs=1e-5)


def test_normal_runs_are_rejected_at_about_the_rate(model):
    assert 0.01 < np.mean(model.predict(cut(1, [None] * 300)) < 0) < 0.1


@pytest.mark.parametrize(
    ("fault", "channel", "words"),
    [
        ("bump", "force", "too high|too rough|bends"),
        ("dent", "travel", "too low|too rough|bends"),
        ("spike", "force", "too high|too rough"),
        ("chatter", "force", "too rough|lowest value"),
    ],
)
def test_a_fault_is_rejected_with_its_channel_and_place(model, fault, channel, words):
    runs = review(model, cut(2, [fault] * 20)).runs
    assert runs["alarm"].all() and (runs["channel"] == channel).all()
    assert runs["finding"].str.contains(words).all()
    assert (
        (runs["start"] < 0.46) & (runs["end"] > 0.34) & (runs["end"] - runs["start"] < 0.2)
    ).all()


def test_a_slower_run_is_normal_only_if_training_showed_such_runs(model):
    assert (model.predict(cut(3, ["slow"] * 20)) < 0).all()
    varied = make_pipeline(Cycles(), Detector()).fit(cut(4, [None, "slow"] * 100))
    assert np.mean(varied.predict(cut(3, ["slow"] * 40)) < 0) < 0.2


def test_the_duration_counts_where_the_curves_do_not_show_it(rng):
    runs = [rng.normal(size=n) for n in rng.integers(95, 105, 200)]
    found = review(make_pipeline(Cycles(), Detector()).fit(runs), [rng.normal(size=150)])
    assert found.runs.loc[0, ["channel", "finding", "reading"]].tolist() == [
        *("duration", "is too long", 149)
    ]


def test_a_clock_that_runs_on_does_not_make_equal_runs_differ(rng):
    runs = [
        pd.Series(rng.normal(size=50), start + np.arange(50) / 100)
        for start in 1.1 * 2.0 ** np.arange(31)
    ]
    assert set(Cycles().fit_transform(runs)["duration"]) == {0.49}


def test_a_valve_that_is_mostly_shut_is_judged_by_when_and_how_far_it_opens(rng):
    def run(start=20, height=1.0):
        valve = np.zeros(100)
        valve[start + rng.integers(3) :][:10] = height
        return np.column_stack([valve, rng.normal(size=100)])

    model = make_pipeline(Cycles(), Detector()).fit([run() for _ in range(150)])
    assert np.mean(model.predict([run() for _ in range(100)]) < 0) < 0.15
    assert (model.predict([run(start=60), run(height=1.3), run(height=0)]) < 0).all()


@pytest.mark.parametrize("name", ["Detector", "MSSVDD", "SSVDD", "SVDD", "SupCFA", "CFA", "MvDA"])
def test_it_works_before_every_estimator_and_is_saved_with_it(name, tmp_path):
    runs = cut(5, [None, "bump"] * 80)
    pipeline = make_pipeline(Cycles(), getattr(cs, name)())
    if name in ("SupCFA", "MvDA"):
        assert cross_val_score(pipeline, runs, runs["label"], cv=2).mean() > 0.75
    pipeline.fit(runs, runs["label"] if name in ("SupCFA", "MvDA") else None)
    if name not in ("SSVDD", "SVDD"):
        assert pipeline[-1].views_.names == ("force", "travel", "duration")
    save(pipeline, tmp_path / "m")
    answer = "transform" if name in ("CFA", "MvDA") else "decision_function"
    assert np.array_equal(*(getattr(m, answer)(runs) for m in (pipeline, load(tmp_path / "m"))))


def test_a_pipeline_with_a_step_of_another_library_is_not_saved(tmp_path):
    from sklearn.preprocessing import StandardScaler

    with pytest.raises(ValueError, match="Cannot save a StandardScaler"):
        save(make_pipeline(Cycles(), StandardScaler(), Detector()), tmp_path / "m")


FORMS = {
    "as it is": lambda t: t.to_csv("x.csv", index=False),
    "German": lambda t: t.rename(columns=str.upper).to_csv(
        "x.csv", index=False, sep=";", decimal=","
    ),
    "shuffled": lambda t: t.sample(frac=1, random_state=0).to_csv("x.csv", index=False),
    "newest first": lambda t: t[::-1].to_csv("x.csv", index=False),
    "titled": lambda t: Path("x.csv").write_text("Press 4\n\n" + t.to_csv(index=False)),
    "dates": lambda t: t.assign(
        time=pd.Timestamp("2026-03-20") + pd.to_timedelta(t["time"], unit="s")
    ).to_csv("x.csv", index=False),
    "parquet": lambda t: t.to_parquet("x.parquet"),
}


@pytest.mark.parametrize("in_batches", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_a_file_in_any_form_gives_the_rows_of_the_table(form, in_batches, folder, monkeypatch):
    if in_batches:
        monkeypatch.setattr(batches, "_BATCH_BYTES", 6000)
        monkeypatch.setattr(batches, "_BATCH_CELLS", 2000)
    whole = table(6, [None] * 5)
    whole.loc[whole.index[-9:-5], "label"] = "bad"
    FORMS[form](whole)
    runs = read_cycles(next(Path().glob("x.*")), "run").sort_index()
    if form == "shuffled":  # The times then run no way, and so must be named.
        runs = read_cycles("x.csv", "run", time="time").sort_index()
    expected = Cycles().fit_transform(cut_cycles(whole, "run", time="time"))
    assert Cycles().fit_transform(runs).to_numpy() == pytest.approx(expected.to_numpy(), abs=2e-3)
    assert runs.iloc[:, -1].tolist() == ["ok"] * 4 + ["bad"]
    assert (
        pickle.loads(pickle.dumps(runs))["cycle"]
        .iloc[2]
        .to_frame()
        .equals(runs["cycle"].iloc[2].to_frame())
    )


def test_a_bad_cell_in_a_later_batch_is_named_by_its_row_in_the_file(folder, monkeypatch):
    monkeypatch.setattr(batches, "_BATCH_BYTES", 4000)
    whole = table(6, [None] * 4).astype({"force": object})
    whole.loc[700, "force"] = "broken"
    Path("x.csv").write_text("Press 4\n" + whole.to_csv(index=False))
    with pytest.raises(ValueError, match="row 703, column 'force': 'broken'"):
        read_cycles("x.csv", "run")


UNUSABLE = {
    "has only one row": lambda run: run[:1],
    "has no value of 'force'": lambda run: run.assign(force=np.nan),
    "several runs seem to share its name": lambda run: pd.concat([run, run]),
    "has the same time in every row": lambda run: run.assign(time=1.0),
}


@pytest.mark.parametrize("problem", UNUSABLE)
def test_an_unusable_run_stops_a_fit_and_is_rejected_in_a_review(problem, model):
    whole = table(7, [None] * 3)
    is_odd = whole["run"] == "r1"
    runs = cut_cycles(
        pd.concat([whole[~is_odd], UNUSABLE[problem](whole[is_odd])]), "run", time="time"
    )
    with pytest.raises(ValueError, match=f"The run r1 .*{problem}"):
        Cycles().fit(runs)
    found = review(model, runs)
    assert len(found.runs) == 3 and found.rejected.index[0] == "r1" and problem in str(found)


def test_the_commands_fit_update_and_draw_each_rejected_run(folder):
    good = table(8, [None] * 80 + ["bump"]).assign(**{"id code": 30_000_000_008_730})
    good.to_csv("good.csv", index=False)
    new = table(9, ["dent", None, "spike"]).replace({"run": {"r0": "=<b>0</b>"}})
    new.to_csv("new.csv", index=False)
    said = commonspace("fit good.csv --cycle run -o m")
    assert "80 runs" in said and "Channels: force, travel\n" in said and "Left out 1 " in said
    assert "Added 1 runs" in commonspace("update m new.csv --labels label -o updated")
    for _ in range(2):  # Its own outputs are replaced.
        facts = json.loads(
            commonspace("score m new.csv -o s.csv --report r.html --json --labels label")
        )
    assert facts["labels"] == {"faulty": 2, "caught": 2, "normal": 1, "false_alarms": 0}
    scores, found = pd.read_csv("s.csv"), review(load("m"), read_cycles("new.csv", model=load("m")))
    assert scores["score"].tolist() == pytest.approx(found.runs["score"].tolist())
    assert scores["run"][0].startswith("'=")
    assert "r2 in new.csv: force" in commonspace("score m new.csv good.csv")
    page = BeautifulSoup(Path("r.html").read_text(), "html.parser")
    cards = {card.b.text.split(" ", 1)[1]: card for card in page.select("article")}
    assert {name: card.figcaption.text for name, card in cards.items()} == {
        "=<b>0</b>:": "travel",
        "r2:": "force",
    }
    assert all(card.select_one("svg").select(".band, .mark, .curve")[2] for card in cards.values())


def test_a_file_for_each_run_gives_what_one_table_gives(folder):
    whole = table(10, [None] * 22)
    Path("runs").mkdir()
    for number, (_, run) in enumerate(whole.groupby("run", sort=False)):
        run.drop(columns="run").to_csv(f"runs/{number}.csv", index=False)
    commonspace("fit runs --cycle-per-file -o m")
    runs = cut_cycles(whole, "run", time="time")
    expected = make_pipeline(Cycles(), Detector()).fit(runs).score_samples(runs)
    commonspace("score m runs -o s.csv")
    assert pd.read_csv("s.csv")["score"].tolist() == pytest.approx(expected)
    for text, message in (
        ("", "runs/3.csv has no rows"),
        ("time,force\n0,1\n1,2", "lacks the channel 'travel'"),
    ):
        Path("runs/3.csv").write_text(text)
        with pytest.raises(ValueError, match=message):
            read_cycles("runs", model=load("m"))


def test_an_experiment_on_runs_keeps_groups_together_and_saves_a_model_for_runs(run, tmp_path):
    whole = table(11, [None, None, "bump"] * 20)
    whole["batch"] = pd.factorize(whole["run"])[0] // 4 + 1
    whole.to_csv(tmp_path / "x.csv", index=False)
    data = from_file(str(tmp_path / "x.csv"), cycle="run", group="batch")
    options = {"test_size": 0.3, "given_split": False, "folds": 2, "group_equal_rows": True}
    for split in make_splits(data, data.y, 0, splits=3, **options):
        for first, second in [(split.train, split.test), *split.folds]:
            assert not set(first // 4) & set(second // 4) and len(set(data.y[second])) == 2
    settings = "dataset=file dataset.path=x.csv dataset.cycle=run dataset.target=ok method=svdd"
    done = run(*settings.split(), "grid=tiny", "protocol.splits=2", "tracking=null", "workers=1")
    assert done.returncode == 0, done.stderr
    [saved] = tmp_path.rglob("selected.model")
    assert "took 60 rows" in commonspace(f"score {saved} {tmp_path}/x.csv")
    served = pyfunc._load_pyfunc(saved).predict(whole[list(pyfunc.input_types(saved))])
    assert np.array_equal(served, load(saved).predict(cut_cycles(whole, "run", time="time")))


def test_the_failed_screws_are_told_from_the_good_ones(benchmark_set):
    data = benchmark_set("screws")
    assert len(data.y) == 1250 and data.is_target.sum() == 1023 and data.groups.max() == 75
    is_train = data.groups % 2 == 0
    detector = Detector(list(data.views.values())).fit(data.X[is_train & data.is_target])
    assert (
        roc_auc_score(data.is_target[~is_train], detector.score_samples(data.X[~is_train])) > 0.99
    )
