import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.svm import OneClassSVM

from commonspace import CFA, MSSVDD, SSVDD, SVDD, Detector, MvDA, SupCFA, load, save
from commonspace.io.models import archive as persistence
from conftest import correlated_views

STORED = Path(__file__).with_name("stored")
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
    for method in "decision_function", "transform", "predict", "explain":
        if hasattr(model, method):
            assert np.array_equal(getattr(loaded, method)(1.1 * X), getattr(model, method)(1.1 * X))


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*/*.model")), ids=lambda path: "/".join(path.parts[-2:])
)
def test_models_stored_in_each_format_still_give_their_answers(path):
    model, answers = load(path), np.load(STORED / "answers.npz")
    method = getattr(model, "decision_function", None) or model.transform
    assert method(answers["X"]) == pytest.approx(answers[path.stem], abs=1e-9)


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
