import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score, get_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from commonspace import MSSVDD, SVDD, Detector, TargetOnly, load, save

IS_TARGET = np.arange(150) < 90
LABELS = [(0, 1), (1, 0), (1, -1), (-1, 1), (True, False), (False, True), ("a", "bb"), ("ok", "b")]


@pytest.fixture
def X(rng):
    return rng.normal(size=(150, 4)) + 2.0 * ~IS_TARGET[:, None]


@pytest.mark.parametrize(("target", "other"), LABELS)
def test_scorers_give_what_a_loop_over_stratified_folds_does(X, target, other):
    y, expected = np.where(IS_TARGET, target, other), {"roc_auc": [], "accuracy": [], None: []}
    for train, test in StratifiedKFold(3).split(X, y):
        model, truth = SVDD().fit(X[train][IS_TARGET[train]]), IS_TARGET[test]
        accepted = model.predict(X[test]) == 1
        expected["roc_auc"].append(roc_auc_score(truth, model.decision_function(X[test])))
        expected["accuracy"].append(accuracy_score(truth, accepted))
        expected[None].append(balanced_accuracy_score(truth, accepted))
    for scoring, values in expected.items():
        scores = cross_val_score(TargetOnly(SVDD(), target), X, y, scoring=scoring, cv=3)
        assert scores == pytest.approx(values) and scores.min() > 0.8


@pytest.mark.parametrize("target", ["b", ["b", "d"]])
def test_with_several_classes_score_is_target_against_rest_and_auc_refuses(X, target):
    y = np.where(IS_TARGET, np.resize(target, 150), np.resize(["a", "c"], 150))
    model = TargetOnly(SVDD(), target).fit(X, y)
    accepted = SVDD().fit(X[IS_TARGET]).predict(X) == 1
    assert np.array_equal(np.isin(model.predict(X), target), accepted)
    assert model.score(X, y) == pytest.approx(balanced_accuracy_score(IS_TARGET, accepted))
    for rows in y != "", np.isin(y, ["b", "c"]):
        with pytest.raises(ValueError):
            get_scorer("roc_auc")(model, X[rows], y[rows])


@pytest.mark.parametrize(("target", "other"), LABELS)
def test_training_on_targets_alone_never_inverts_the_auc(X, target, other):
    y, auc = np.where(IS_TARGET, target, other), get_scorer("roc_auc")
    assert auc(TargetOnly(SVDD(), target, outlier=other).fit(X[:60], y[:60]), X, y) > 0.9
    with pytest.raises(ValueError, match="no label for a rejected row"):
        auc(TargetOnly(SVDD(), target).fit(X[:60], y[:60]), X, y)


@pytest.mark.parametrize("inner", [MSSVDD([2, 2]), Detector([2, 2], random_state=0)])
def test_a_search_takes_pipelines_data_frames_and_missing_views(X, inner):
    X[::7, :2] = np.nan
    frame = pd.DataFrame(X, columns=list("abcd"), index=np.arange(150)[::-1])
    y = pd.Series(np.where(IS_TARGET, "ok", "worn"), frame.index, dtype="category")
    model = make_pipeline(TargetOnly(make_pipeline(StandardScaler(), inner), "ok"))
    grid = {"targetonly__estimator__standardscaler__with_std": [True, False]}
    search = GridSearchCV(model, grid, scoring="roc_auc", cv=2, error_score="raise").fit(frame, y)
    assert search.best_score_ > 0.8 and list(search.feature_names_in_) == list("abcd")
    scaler = search.best_estimator_[0].estimator_[0]
    assert scaler.mean_ == pytest.approx(np.nanmean(X[IS_TARGET], axis=0))


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (TargetOnly(SVDD(), 1), None, "requires y"),
        (TargetOnly(SVDD(), 1), [0, 1], "150 rows, but y has 2"),
        (TargetOnly(SVDD(), "1"), 1 * IS_TARGET, r"target '1'; its labels are \[0, 1\]"),
        (TargetOnly(SVDD(), []), IS_TARGET, "target is empty"),
        (TargetOnly(SVDD(), 1, outlier=1), 1 * IS_TARGET, "also a target"),
        (TargetOnly(SVDD(), 1, outlier="bad"), 1 * IS_TARGET, "like those of y"),
        (TargetOnly(LogisticRegression(), True), IS_TARGET, "needs an outlier detector"),
    ],
)
def test_bad_input_names_its_cause(X, model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def test_the_inner_model_is_the_one_to_save(X, tmp_path):
    model = TargetOnly(SVDD(), True).fit(X, IS_TARGET)
    with pytest.raises(ValueError, match="Cannot save a TargetOnly"):
        save(model, tmp_path / "model")
    save(model.estimator_, tmp_path / "model")
    assert np.array_equal(load(tmp_path / "model").predict(X) == 1, model.predict(X))


class FirstClassOnly(TargetOnly):
    """The checks bring labels of their own, so no fixed target is in all of them."""

    def _find_targets(self, classes):
        return np.arange(len(classes)) == 0


INAPPLICABLE = {
    "check_dtype_object": "Its bad value is in an outlier's row, which fit never reads.",
    "check_classifiers_one_label": "With one label, predict has no name for a rejected row.",
}


@parametrize_with_checks(
    [FirstClassOnly(SVDD(), None)], expected_failed_checks=lambda _: INAPPLICABLE
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
