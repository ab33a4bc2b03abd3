import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.svm import OneClassSVM

import commonspace
import stored_models
from commonspace import CFA, MSSVDD, SSVDD, SVDD, Detector, Monitor, MvDA, SupCFA, load, save
from commonspace.core.errors import StateError
from commonspace.core.state import from_state, state_of
from commonspace.io.models import archive as persistence
from commonspace.io.models.encoding import decode, encode
from conftest import correlated_views, share_compiled_code
from stored_models import STORED

FORMAT3 = sorted(STORED.glob("format3/*.model"))
FORMAT4 = sorted(STORED.glob("format4/*.model"))
UNCHANGED = [path for path in FORMAT3 if not path.stem.startswith("monitor")]
VIEWS = {"a": ["c0", "c2", "c4"], "b": range(5, 8), "c": np.array([1, 3])}
MODELS = [
    MvDA(VIEWS),
    CFA(VIEWS),
    SupCFA(VIEWS, 5, kernel="rbf"),
    SupCFA([5, 3], loss="published"),
    SVDD(),
    SVDD(kernel="poly"),
    SSVDD(variant="kernel"),
    MSSVDD(VIEWS, decision="b"),
    MSSVDD([5, 3], variant="npt"),
    Detector(VIEWS, random_state=np.random.RandomState(3)),
    Monitor(VIEWS),
]


@pytest.fixture
def X(rng):
    return pd.DataFrame(correlated_views(rng, 300, [8])).add_prefix("c")


@pytest.fixture
def saved(X, tmp_path):
    save(SVDD(kernel="rbf").fit(X[:30]), tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_loaded_model_gives_identical_answers(model, X, tmp_path):
    model = clone(model).fit(X, np.array(list("xyz" * 100), object))
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert type(loaded) is type(model) and vars(loaded).keys() == vars(model).keys()
    assert not state_of(model)["extras"], "Every fitted attribute needs a Key."
    for method in "decision_function", "transform", "predict", "explain":
        if hasattr(model, method):
            assert np.array_equal(getattr(loaded, method)(1.1 * X), getattr(model, method)(1.1 * X))


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("format[12]/*.model")), ids=lambda path: "/".join(path.parts[-2:])
)
def test_models_of_formats_1_and_2_still_give_their_answers(path):
    model, answers = load(path), np.load(STORED / "answers.npz")
    method = getattr(model, "decision_function", None) or model.transform
    assert method(answers["X"]) == pytest.approx(answers[path.stem], abs=1e-9)


@pytest.mark.parametrize("path", UNCHANGED + FORMAT4, ids=lambda path: "/".join(path.parts[-2:]))
def test_models_of_formats_3_and_4_still_give_all_their_answers(path):
    X = stored_models.inputs(path.stem, pd.read_csv(path.with_name("rows.csv")))
    found = stored_models.answers(load(path), X)
    with np.load(path.with_name("answers.npz")) as stored:
        prefix = f"{path.stem}/"
        expected = {k.removeprefix(prefix): stored[k] for k in stored if k.startswith(prefix)}
    assert expected
    for key, values in expected.items():
        if values.dtype.kind == "f":
            # Another processor rounds differently, and neighbours are sought in single precision.
            np.testing.assert_allclose(found[key], values, rtol=1e-5, atol=1e-6, err_msg=key)
        else:
            assert found[key].tolist() == values.tolist(), key


@pytest.mark.parametrize("path", UNCHANGED, ids=lambda path: path.stem)
def test_models_of_format_3_open_whole(path, tmp_path):
    """Saving one again gives back every key and every byte of every array."""
    save(load(path), tmp_path / "model")
    (stored, stored_arrays), (again, arrays) = document_of(path), document_of(tmp_path / "model")
    assert stored["format"] == 3 and stored["state"]["fields"]["fitted"] is not None
    if stored["estimator"] == "Detector":
        model = again["state"]["fields"]["fitted"]["fields"]["model"]["fields"]
        assert model["layout"]["fields"]["views"]["fields"].pop("are_readings") is False
        assert model.pop("ranges") is None and model.pop("burst") >= 1
        assert set(model.pop("kinds")["fields"]["by_view"]) == {"standardized"}
    parameters, fitted = (
        again["state"]["fields"][key]["fields"] for key in ("parameters", "fitted")
    )
    assert fitted["views"]["fields"].pop("are_readings") is False
    kind = "standardized" if parameters["standardize"] else "unscaled"
    assert all(scaling["fields"]["kind"] == kind for scaling in fitted.pop("scalings", []))
    if stored["estimator"] in ("Detector", "MvDA"):
        assert parameters.pop("standardize") is True
    if stored["estimator"] == "MvDA":
        solved_for = stored["state"]["fields"]["fitted"]["fields"].pop("solved_for")["tuple"]
        assert solved_for == [*set(fitted.pop("solved_ridges")), fitted.pop("solved_components")]
        assert set(fitted.pop("chosen_ridges")) == {0.01}
    assert json.dumps(again["state"]) == json.dumps(stored["state"]) and arrays == stored_arrays


@pytest.mark.parametrize("name", ["monitor", "monitor_unordered"])
def test_a_monitor_of_format_3_is_fitted_again_on_its_training_rows(name, tmp_path):
    path = STORED / "format3" / f"{name}.model"
    document, arrays = document_of(path)
    stored = decode(document["state"], arrays)
    sample = stored["fitted"]["series"]["sample"]
    rows = pd.DataFrame(sample["table"][np.argsort(sample["positions"]), :-1])
    normal = stored_models.inputs(name, rows.set_axis(stored_models.COLUMNS, axis=1))
    X = stored_models.inputs(name, pd.read_csv(path.with_name("rows.csv")))
    X = X[:12].assign(a1=X["a1"] + 500 * (np.arange(len(X)) > 7))

    monitor, fresh = load(path), Monitor(**stored["parameters"]).fit(normal)
    added = {"standardize": True, "inputs": None, "angles": None}
    assert monitor.get_params() == stored["parameters"] | added
    assert vars(monitor).keys() == vars(fresh).keys()
    assert monitor.feature_names_in_.tolist() == stored_models.COLUMNS
    pd.testing.assert_frame_equal(monitor.assess(X), fresh.assess(X))
    pd.testing.assert_frame_equal(monitor.incidents(X), fresh.incidents(X))
    assert monitor.incidents(X).iloc[-1][["view", "sensor"]].tolist() == ["a", "a1"]
    save(monitor, tmp_path / "model")
    grown = load(tmp_path / "model").partial_fit(normal)
    pd.testing.assert_frame_equal(grown.assess(X), fresh.partial_fit(normal).assess(X))


def test_every_estimator_that_can_be_saved_has_a_stored_model():
    savable = set(filter(persistence._public_estimator, commonspace.__all__))
    assert {document_of(path)[0]["estimator"] for path in FORMAT4} == {*savable, "Pipeline"}


@pytest.mark.parametrize("path", FORMAT4, ids=lambda path: path.stem)
def test_models_of_format_4_open_whole(path, tmp_path):
    save(load(path), tmp_path / "model")
    (stored, stored_arrays), (again, arrays) = document_of(path), document_of(tmp_path / "model")
    assert json.dumps(again["state"]) == json.dumps(stored["state"]) and arrays == stored_arrays


def test_damage_anywhere_is_noticed_or_harmless(saved, X):
    good, expected = saved.read_bytes(), load(saved).decision_function(X)
    refused = 0
    for position in range(0, len(good), 23):
        flipped = good[:position] + bytes([good[position] ^ 4]) + good[position + 1 :]
        for damaged in good[:position], flipped:
            saved.write_bytes(damaged)
            try:
                model = load(saved)
            except ValueError as error:
                refused += "damaged" in str(error)
            else:
                assert np.array_equal(model.decision_function(X), expected)
    assert refused > 1.5 * len(good) / 23


def test_a_newer_format_asks_for_an_upgrade(X, tmp_path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(persistence, "VERSION", persistence.VERSION + 1)
        save(SVDD().fit(X), tmp_path / "model")
    with pytest.raises(ValueError, match=r"newer commonspace.*upgrade"):
        load(tmp_path / "model")


def test_pickles_and_foreign_classes_are_not_loaded(saved):
    saved.write_bytes(pickle.dumps(SVDD()))
    with pytest.raises(ValueError, match="not a commonspace model"):
        load(saved)
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("model.json", json.dumps({"format": 1, "model": {"Path": {}}}))
    with pytest.raises(ValueError, match="not a commonspace model"):
        load(saved)


def test_an_array_of_objects_is_not_made_from_bytes(saved):
    with zipfile.ZipFile(saved, "w") as archive:
        model = {"SVDD": {"center_": {"values": ["|O", [1], "C", 0]}}}
        archive.writestr("model.json", json.dumps({"format": 2, "model": model}))
        archive.writestr("arrays.bin", bytes(8))
    with pytest.raises(ValueError, match="not a commonspace model"):
        load(saved)


def test_a_failed_save_keeps_the_earlier_file(saved, X, monkeypatch):
    before = saved.read_bytes()
    for model in SVDD(kernel=lambda A, B: A @ B.T), OneClassSVM():
        with pytest.raises(ValueError, match="Cannot save"):
            save(model.fit(X), saved)

    def full_disk(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(zipfile.ZipFile, "writestr", full_disk)
    with pytest.raises(OSError, match="No space"):
        save(SVDD().fit(X), saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def document_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("model.json")), archive.read("arrays.bin")


def write_document(path, document, arrays):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps(document))
        archive.writestr("arrays.bin", arrays)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_an_unfitted_estimator_comes_back_unfitted_and_fits_alike(model, X, tmp_path):
    save(model, tmp_path / "model")
    loaded, y = load(tmp_path / "model"), np.arange(60) % 3
    assert vars(loaded).keys() == model.get_params().keys()
    method = "decision_function" if hasattr(model, "decision_function") else "transform"
    ours, theirs = (getattr(each.fit(X[:60], y), method)(X) for each in (loaded, clone(model)))
    assert np.array_equal(ours, theirs)


def test_the_output_format_and_a_users_own_attributes_are_kept(X, tmp_path):
    model = CFA([5, 3]).set_output(transform="pandas").fit(X)
    model.note = {"site": "north"}
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.note == model.note and loaded.transform(X).equals(model.transform(X))


@pytest.mark.parametrize("name", ["Stricter", "SVDD"])
def test_a_subclass_is_not_saved_as_its_parent(X, tmp_path, name):
    with pytest.raises(ValueError, match=f"Cannot save a {name}, which is a subclass of SVDD"):
        save(type(name, (SVDD,), {})().fit(X), tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("place", "change", "message"),
    [
        ("fitted", "offset", "fitted lacks the key 'offset'"),
        ("fitted", "support_points", "either the key 'centre', or all of"),
        ("fitted.kernel", "flush_level", "fitted.kernel lacks the key 'flush_level'"),
        ("parameters", "nu", "parameters lacks the key 'nu'"),
        ("parameters", {"mu": 1}, "parameters has the unexpected key 'mu'"),
        ("fitted.scaler", {"skew": 1.0}, "fitted.scaler has the unexpected key 'skew'"),
        ("fitted", {"offset": "low"}, "fitted.offset should be of type float, but is of type str"),
        ("fitted", {"n_features": True}, "fitted.n_features should be of type int"),
        ("fitted", {"scaler": None}, "fitted.scaler should be a mapping"),
        ("fitted.scaler", {"mean": [0.0]}, "fitted.scaler.mean should be a 1-D array"),
        ("fitted", {"support_points": np.ones(3)}, "should be a 2-D array.*but is a 1-D"),
        ("fitted.views", {"columns": (np.ones(8),)}, r"columns\[0\] should be .* integer"),
        ("fitted.views", {"columns": 8}, "columns should be a list"),
        ("extras", {"predict": 1}, "extras has the unexpected key 'predict'"),
        ("extras", {"offset_": "low"}, "extras has the unexpected key 'offset_'"),
    ],
)
def test_a_wrong_state_is_refused_with_its_place(saved, place, change, message):
    document, old_arrays = document_of(saved)
    part = state = decode(document["state"], old_arrays)
    for key in place.split("."):
        part = part[key]
    if isinstance(change, str):
        del part[change]
    else:
        part.update(change)
    with pytest.raises(StateError, match=message):
        from_state(SVDD, state)
    arrays = bytearray()
    write_document(saved, document | {"state": encode(state, arrays)}, arrays)
    with pytest.raises(ValueError, match=f"model is damaged.*{message}"):
        load(saved)


@pytest.mark.parametrize("name", ["load", "Scaler", "os.system", None, ["SVDD"]])
def test_a_file_can_ask_only_for_a_public_estimator(saved, name):
    document, arrays = document_of(saved)
    write_document(saved, document | {"estimator": name}, arrays)
    with pytest.raises(ValueError, match="not a commonspace model"):
        load(saved)


@pytest.mark.parametrize("folder", ["format1", "format2"])
def test_an_old_mvda_can_be_updated_and_saved_again(folder, tmp_path):
    X = np.load(STORED / "answers.npz")["X"]
    model, y = load(STORED / folder / "mvda.model"), np.arange(len(X)) % 3
    before = model.transform(X)
    save(model.partial_fit(X, model.classes_[y]), tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.transform(X) != pytest.approx(before)
    assert model.remove_samples(X, model.classes_[y]).transform(X) == pytest.approx(before)
    assert model.remove_views("a").predict(X[:, 3:]).shape == y.shape


def test_an_unfitted_estimator_of_format_2_opens(tmp_path):
    attributes = {"views": [2, 3], "n_components": None, "ridge": 0.5, "note": "mine"}
    attributes["_sklearn_output_config"] = {"dict": [["transform", "pandas"]]}
    write_document(tmp_path / "model", {"format": 2, "model": {"MvDA": attributes}}, b"")
    expected = MvDA([2, 3], ridge=0.5, standardize=True).set_output(transform="pandas")
    assert vars(load(tmp_path / "model")) == vars(expected) | {"note": "mine"}


# This loads each model, saves it again, and records its answers and those of a new fit.
ANSWER = """
import sys
import numpy as np
from sklearn.base import clone
import commonspace

assert commonspace.__file__.startswith(sys.path[1])
X, y, train = np.load("data.npz").values()
answers = {}
for number, path in enumerate(sys.argv[1:]):
    model = commonspace.load(path)
    commonspace.save(model, f"again{number}.model")
    for prefix, each in ("loaded", model), ("refitted", clone(model).fit(train, y)):
        method = getattr(each, "decision_function", None) or each.transform
        answers[f"{prefix}{number}"] = method(X)
np.savez("answers.npz", **answers)
"""


def answers_after_edits(edits, paths, X, train, folder):
    """Run `ANSWER` on a copy of the source in which each pattern has been replaced."""
    package = folder / "src" / "commonspace"
    shutil.copytree(Path(commonspace.__file__).parent, package)
    unused = set(edits)
    for path in package.rglob("*.py"):
        text = original = path.read_text(encoding="utf-8")
        for pattern, replacement in edits.items():
            text, count = re.subn(pattern, replacement, text)
            if count:
                unused.discard(pattern)
        # The upgrade steps describe old files, so no change of the code applies to them.
        if text != original and path.name != "upgrades.py":
            path.write_text(text, encoding="utf-8")
    assert not unused
    share_compiled_code(package.parent)
    np.savez(folder / "data.npz", X=X, y=np.arange(len(train)) % 3, train=train)
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    subprocess.run([sys.executable, "-c", ANSWER, *paths], cwd=folder, env=environment, check=True)
    return np.load(folder / "answers.npz")


def answer(path, X):
    model = load(path)
    return (getattr(model, "decision_function", None) or model.transform)(X)


@pytest.fixture
def train(rng):
    return correlated_views(rng, 60, [3, 2])


@pytest.fixture
def files(train, tmp_path):
    """Models of the present format and of the old ones."""
    y = np.arange(len(train)) % 3
    # `partial_fit` leaves MvDA to be solved after it is loaded.
    models = [
        Detector([3, 2]).fit(train),
        MvDA([3, 2]).partial_fit(train, y),
        CFA([3, 2]).fit(train),
    ]
    paths = [tmp_path / f"{type(model).__name__}.model" for model in models]
    for model, path in zip(models, paths, strict=True):
        save(model, path)
    old = (STORED.glob(f"format[12]/{name}.model") for name in ("detector", "mvda"))
    return paths + [path for found in old for path in sorted(found)]


def test_renaming_private_classes_and_fields_changes_no_file_and_no_answer(files, train, tmp_path):
    edits = {
        r"\bViewMap\b": "FeatureMap",
        r"\bSolved\b": "ViewSolution",
        r"\bGapFiller\b": "Imputer",
        r'(?<!")\bkernel_map\b': "embedding",
        r'(?<!")\b(guarded|must_stay_constant)\b': "watched",
        r"\bRowTerms\b": "Evidences",
        r'(?<!")\brow_weights\b': "votes",
    }
    answers = answers_after_edits(edits, files, 1.1 * train, train, tmp_path)
    for number, path in enumerate(files):
        assert np.array_equal(answers[f"loaded{number}"], answer(path, 1.1 * train))
        save(load(path), tmp_path / "unchanged")
        assert document_of(tmp_path / f"again{number}.model") == document_of(tmp_path / "unchanged")


def test_changing_constants_changes_new_fits_but_no_saved_model(files, train, tmp_path):
    edits = {
        r'("sharpness"\)\] =) .*': r"\1 0.5",
        r'("n_neighbours"\)\] =) .*': r"\1 3",
        r'("least_rows"\)\] =) .*': r"\1 1",
        r"(_LINK_WEIGHT, \w+ =) .*": r"\1 9.0, 1",
        r"(_ROUNDING =) 1e-12": r"\1 0.5",
        r'(_floor"\)\] =) .*': r"\1 0.3",
        r'("least_ridge"\)\] =) .*': r"\1 5.0",
    }
    X = 1.1 * train
    X[::5, 3:] = np.nan
    answers = answers_after_edits(edits, files, X, train, tmp_path)
    for number, path in enumerate(files):
        assert np.array_equal(answers[f"loaded{number}"], answer(path, X), equal_nan=True)
    for number in 0, 1:
        assert not np.allclose(
            answers[f"refitted{number}"], answers[f"loaded{number}"], equal_nan=True
        )


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_detector_is_saved_whole_and_asks_for_a_new_fit(version, tmp_path):
    X = np.load(STORED / "answers.npz")["X"]
    save(old := load(STORED / f"format{version}" / "detector.model"), tmp_path / "model")
    detector = load(tmp_path / "model")
    assert type(detector) is Detector and detector.assess(X).equals(old.assess(X))
    assert detector.assess(X)["sensor"].isna().all()
    for method in detector.expected, detector.partial_fit, lambda X: detector.explain(X, "column"):
        with pytest.raises(ValueError, match="Fit it again"):
            method(X)
    assert detector.set_params(false_alarm_rate=0.3).fit(X).assess(X)["sensor"].notna().all()


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("penalty", 0.0),
        ("scaling.move_tolerance", 1.0),
        ("terms.floor", 1.0),
        ("terms.link_floor", 1.0),
        ("terms.memory.n_neighbours", 2),
        ("terms.memory.ridge", 9.0),
        ("terms.memory.crowd_share", 0.5),
        ("patterns.most_rows", 5),
    ],
)
def test_a_detector_scores_with_each_stored_constant(train, place, value):
    train[:, 0], train[::4, 3:] = 7.0, np.nan
    X = 1.1 * train
    X[10:, 0], X[::3, 1] = 7.0, np.nan
    detector = Detector([3, 2]).fit(train)
    state, (*parents, key) = state_of(detector), place.split(".")
    part = state["fitted"]["model"]
    for parent in parents:
        part = part[parent]
    part[key] = value
    assert not np.allclose(from_state(Detector, state).score_samples(X), detector.score_samples(X))
