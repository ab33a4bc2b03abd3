"""The models in `stored`, one of every kind that can be saved, and how they were made.

`python tests/stored_models.py` writes them for the present format. Run it once, for the release
that introduces a format: the files are worth keeping only as that release wrote them.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from commonspace import (
    CFA,
    MSSVDD,
    SSVDD,
    SVDD,
    Cycles,
    Detector,
    Monitor,
    MvDA,
    Spectra,
    SupCFA,
    TargetOnly,
    cut_frames,
    load,
    save,
)
from commonspace.io.models.archive import VERSION

STORED = Path(__file__).with_name("stored")
VIEWS = {"a": ["a1", "a2", "a3"], "b": ["b1", "b2"]}
COLUMNS = [*VIEWS["a"], *VIEWS["b"]]
METHODS = ["decision_function", "transform", "predict", "predict_proba", "view_scores"]
METHODS += ["assess", "explain", "expected", "incidents"]
RUN = "method=mssvdd protocol=fair grid=tiny dataset=file dataset.label=state dataset.target=ok"


def inputs(name, rows):
    """The table `rows`, in the form that the model of this name takes."""
    values = rows[COLUMNS].fillna(0).to_numpy()
    if "cycles" in name:  # Each row is a short run.
        return list(values)
    if "spectra" in name:  # Each row sets the loudness of a stretch of noise.
        noise = np.random.RandomState(0).normal(size=(len(rows), 64))  # Its numbers never change.
        return cut_frames((noise * values[:, 1:2]).ravel(), rate=1000, frame=0.064)
    if name == "mvda_images":
        values = rows[COLUMNS].to_numpy()
        return np.stack([values, np.abs(values)], axis=2)
    if name == "detector_modes":
        return rows[[*COLUMNS, "mode"]]
    if name.startswith("monitor"):
        times = pd.date_range("2026-01-01", periods=len(rows), freq="s")
        return rows[COLUMNS].set_axis(times)
    if name.startswith(
        ("svdd", "ssvdd", "mvda_wide")
    ):  # They have one view, which no row may lack.
        return values
    return rows[COLUMNS]


def answers(model, X):
    """All that the model says about `X`, as arrays of numbers or of text."""
    found = {method: getattr(model, method)(X) for method in METHODS if hasattr(model, method)}
    if isinstance(model, SupCFA):
        found["similarity"] = model.similarity(X, X[:4])
    if isinstance(model, Detector):
        found["explain_by_column"] = model.explain(X, by="column")
    arrays = {}
    for method, answer in found.items():
        columns = answer.items() if isinstance(answer, pd.DataFrame) else [("all", answer)]
        for column, values in columns:
            values = np.asarray(values.map(str) if column == "others" else values)
            if values.dtype.kind not in "biuf":
                values = np.where(pd.isna(values), "", values.astype(str))
            arrays[f"{method}/{column}"] = values
    return arrays


def _rows(rng, n_rows):
    kind = np.arange(n_rows) % 3
    values = rng.normal(size=(n_rows, 2)) @ np.array([[1, 0.6, 0, 0.8, -0.3], [0, 0.5, 1, 0.2, 1]])
    values += 0.4 * rng.normal(size=values.shape) + 0.7 * np.eye(3, 5)[kind]
    rows = pd.DataFrame(values, columns=COLUMNS)
    return rows.assign(mode=np.where(kind == 0, "idle", "busy"), kind=np.array(list("xyz"))[kind])


def _selected(rows, path):
    """Save the model that `python -m run` selects."""
    with tempfile.TemporaryDirectory() as folder:
        table = rows[COLUMNS].assign(state=np.where(rows["kind"] == "z", "worn", "ok"))
        table.loc[table["state"] == "worn", "a1"] += 4
        table.to_csv(Path(folder, "rows.csv"), index=False)
        options = "dataset.path=rows.csv dataset.views={a:a*,b:b*} tracking=null hydra.run.dir=out"
        command = [sys.executable, "-m", "run", *RUN.split(), *options.split(), "workers=1"]
        subprocess.run(command, cwd=folder, check=True)
        path.write_bytes(Path(folder, "out", "selected.model").read_bytes())


def _fitted(rng):
    models = {
        "svdd": SVDD(),
        "svdd_rbf": SVDD(kernel="rbf"),
        "svdd_poly": SVDD(kernel="poly"),
        "cfa": CFA(VIEWS),
        "cfa_rbf": CFA(VIEWS, 3, kernel="rbf"),
        "supcfa": SupCFA(VIEWS),
        "supcfa_rbf": SupCFA(VIEWS, 3, kernel="rbf"),
        "supcfa_published": SupCFA(VIEWS, loss="published"),
        "mvda": MvDA(VIEWS),
        "mvda_images": MvDA([3, 2]),
        "detector": Detector(VIEWS),
        "detector_modes": Detector(),
        "monitor_unordered": Monitor(VIEWS),
    }
    for variant in "linear", "kernel", "npt":
        for boundary in "ellipsoid", "sphere":
            shared = {"variant": variant, "boundary": boundary}
            models[f"ssvdd_{variant}_{boundary}"] = SSVDD(2, **shared)
            models[f"mssvdd_{variant}_{boundary}"] = MSSVDD(VIEWS, 2, **shared)
    few, more = _rows(rng, 18), _rows(rng, 60)
    for name, model in models.items():
        rows = more if isinstance(model, Detector) else few
        yield name, model.fit(inputs(name, rows), rows["kind"])
    X, y = few[COLUMNS], few["kind"]
    yield "mvda_unsolved", MvDA(VIEWS).partial_fit(X, y)
    yield "mvda_wide", MvDA().fit(X.to_numpy()[:4], y[:4])  # It holds a thin factor of its scatter.
    yield "target_only", TargetOnly(MSSVDD(VIEWS), ["x", "y"]).fit(X, y).estimator_
    series = _rows(rng, 160)
    series[COLUMNS] = series[COLUMNS].ewm(alpha=0.3).mean()
    series["b2"] += np.linspace(0, 6, len(series))  # It wanders.
    yield "monitor", Monitor(VIEWS).fit(inputs("monitor", series))
    yield "monitor_inputs", Monitor(inputs="a1", angles="b1").fit(inputs("monitor", series))
    counts = rng.poisson(0.3, (30, len(COLUMNS)))
    yield (
        "mssvdd_counts",
        MSSVDD([3, 2], 1, standardize="counts").fit(pd.DataFrame(counts, None, COLUMNS)),
    )
    for name, steps in ("cycles", [Cycles(4), Detector()]), ("spectra", [Spectra(4, 1), Monitor()]):
        pipeline = make_pipeline(*steps).fit(inputs(name, more))
        yield from [(name, pipeline[0]), (f"pipeline_{name}", pipeline)]


def write(folder):
    folder.mkdir()
    rng = np.random.default_rng(0)
    rows = _rows(rng, 32)
    rows.loc[14:25, "a2"] += 8
    rows.loc[3, VIEWS["b"]] = np.nan
    rows.round(4).to_csv(folder / "rows.csv", index=False)
    rows = pd.read_csv(folder / "rows.csv")
    models = dict(_fitted(rng))
    for name, model in models.items():
        save(model, folder / f"{name}.model")
    _selected(_rows(rng, 90), folder / "selected.model")
    models["selected"] = load(folder / "selected.model")
    expected = {
        f"{name}/{key}": values
        for name, model in models.items()
        for key, values in answers(model, inputs(name, rows)).items()
    }
    np.savez_compressed(folder / "answers.npz", **expected)


if __name__ == "__main__":
    write(STORED / f"format{VERSION}")
