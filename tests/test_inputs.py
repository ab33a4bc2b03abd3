"""What every estimator does with its input, good and bad."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, OneClassSVM
from sklearn.utils.estimator_checks import parametrize_with_checks

from commonspace import (
    CFA,
    MSSVDD,
    SSVDD,
    SVDD,
    Detector,
    Monitor,
    MvDA,
    SupCFA,
    TargetOnly,
    load,
    save,
    stack_views,
)
from commonspace.core.rows import Distinct
from commonspace.core.sklearn_private import check_parameters
from commonspace.core.views import Views, split
from conftest import correlated_views

ESTIMATORS = [
    MvDA(),
    CFA(),
    CFA(kernel="rbf"),
    SupCFA(),
    SupCFA(kernel="rbf"),
    Detector(false_alarm_rate=0.25),
    SVDD(),
    SVDD(kernel="rbf"),
    SSVDD(),
    MSSVDD(),
    MSSVDD(variant="npt"),
    MSSVDD(variant="kernel"),
]


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.fixture
def X(rng):
    return rng.normal(size=(20, 6))


def with_value(X, index, value):
    X = X.copy()
    X[index] = value
    return X


@pytest.mark.parametrize(
    ("model", "change", "message"),
    [
        (SVDD(C=0.01), None, r"smallest feasible C is 0\.05 "),
        (MSSVDD([3, 3], C=0.01), None, r"smallest feasible C is 0\.025 "),
        (MSSVDD([3, 2]), None, "add up to 5, but X has 6 columns"),
        (MSSVDD([6, 0]), None, "positive widths"),
        (MSSVDD({"a": ["x"]}), None, "asks for column 'x'"),
        (MSSVDD([4, 2], 3), None, "n_components=3 is too large: view 1 has only 2 feature"),
        (MSSVDD([4, 2], 30, variant="npt"), None, "kernel matrix of rank 19"),
        (MSSVDD([3, 3], decision="xor"), None, "decision must be one of"),
        (MSSVDD([3, 3], decision=2), None, "decision must be one of"),
        (SSVDD(regularizer="omega1"), None, "psi1"),
        (SVDD(kernel="chi2"), None, "non-negative"),
        (MSSVDD([3, 3]), ((4, 5), np.inf), "infinity in row 4, column 5"),
        (SVDD(), ((4, 5), -1e200), "-1e\\+200 in row 4, column 5"),
        (MSSVDD([3, 3]), ((7, 1), np.nan), "NaN in row 7, column 1.*imputed"),
        (MSSVDD([3, 3]), (9, np.nan), "Row 9 of X has no view"),
        (MSSVDD([3, 3]), (np.s_[:, 3:], np.nan), "No training row has view 1"),
    ],
)
def test_bad_training_input_names_its_cause(X, model, change, message):
    with pytest.raises(ValueError, match=message):
        model.fit(with_value(X, *change) if change else X)


@pytest.mark.parametrize("n", [3, 7, 21, 300, 1234])
def test_the_smallest_feasible_c_that_is_named_is_feasible(rng, n):
    X = rng.normal(size=(n, 2))
    with pytest.raises(ValueError) as refusal:
        SVDD(C=1e-6).fit(X)
    C = float(str(refusal.value).split("feasible C is ")[1].split()[0])
    assert SVDD(C=C).fit(X).dual_coef_.max() == pytest.approx(1 / n, rel=1e-3)


def test_bad_input_at_predict_time_names_its_cause(X):
    model = MSSVDD([3, 3], decision=1).fit(X)
    with pytest.raises(ValueError, match="X has 5 features, but MSSVDD is expecting 6"):
        model.predict(X[:, :5])
    with pytest.raises(ValueError, match="Row 3 of X lacks view 1"):
        model.predict(with_value(X, np.s_[3, 3:], np.nan))
    with pytest.raises(ValueError, match="stack_views"):
        model.predict([X[:, :3], X[:, 3:]])


def test_views_may_name_the_columns_of_a_dataframe(X):
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(note="text")
    model = MSSVDD({"first": ["a", "c", "e"], "second": ["b", "d", "f"]}).fit(frame)
    ordered = X[:, [0, 2, 4, 1, 3, 5]]
    assert model.view_scores(frame) == pytest.approx(
        MSSVDD([3, 3]).fit(ordered).view_scores(ordered)
    )
    with pytest.raises(ValueError, match=r"lacks 1 of the training columns: 'a'.*are 'z'"):
        model.predict(frame.rename(columns={"a": "z"}))


@pytest.mark.parametrize("model", [SVDD(), SVDD(kernel="rbf"), MSSVDD([3, 3], variant="npt")])
@pytest.mark.parametrize("dtype", [np.float32, np.int16, np.float64])
def test_other_number_types_and_constant_columns_work_and_stay_untouched(X, model, dtype):
    X = with_value((10 * X).round(), np.s_[:, 2], 7)
    expected = model.fit(X).decision_function(X)
    given = np.asfortranarray(X, dtype)
    given.flags.writeable = False
    assert model.fit(given).decision_function(given) == pytest.approx(expected)


def test_a_failed_fit_leaves_no_mixture_of_two_models(X):
    model = MSSVDD([3, 3]).fit(X)
    with pytest.raises(ValueError, match="infeasible"):
        model.set_params(views=[2, 4], C=1e-3).fit(X)
    with pytest.raises(ValueError, match="not fitted"):
        model.predict(X)


def test_works_in_a_pipeline_and_a_grid_search(cancer):
    pipeline = make_pipeline(StandardScaler(), MSSVDD([10, 10, 10], nu=0.3))
    search = GridSearchCV(pipeline, {"mssvdd__n_components": [2, 5]}, scoring="roc_auc")
    assert search.fit(cancer.X, cancer.is_target).best_score_ > 0.5


def test_stack_views_gives_the_array_and_the_widths(X):
    stacked, widths = stack_views([X[:, :4], X[:, 4], X[:, 5:]])
    assert np.array_equal(stacked, X) and widths == [4, 1, 1]
    with pytest.raises(ValueError, match="same number of rows"):
        stack_views([X, X[1:]])


@given(
    arrays(float, (12, 3), elements=st.sampled_from([-2.5, -1.0, -0.0, 0.0, 1e-300, 2.0, 256.0]))
)
def test_distinct_rows_are_those_of_numpy(table):
    rows, inverse, counts = np.unique(table + 0, axis=0, return_inverse=True, return_counts=True)
    found = Distinct.of(table)
    assert np.array_equal(found.rows, rows) and np.array_equal(found.counts, counts)
    assert np.array_equal(found.inverse, inverse.ravel())


def test_the_library_loads_none_of_the_pipeline():
    code = "import sys; from commonspace import *; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "commonspace.oneclass.mssvdd" in loaded
    assert not {"hydra", "mlflow", "dvc", "cvxpy", "matplotlib", "certifi", "dask"} & set(loaded)


@pytest.mark.parametrize("frame", [False, True])
def test_float32_input_is_checked_like_any_other(frame):
    X = np.ones((3, 2), np.float32)
    X[1, 0] = np.inf
    with pytest.raises(ValueError, match="infinity in row 1, column 0"):
        split(pd.DataFrame(X) if frame else X, Views.resolve(None, 2, None))


@pytest.mark.parametrize("kind", [MvDA, SupCFA])
@pytest.mark.parametrize("offset", [0.0, 1e7])
def test_complete_rows_are_classified_alike_beside_one_that_lacks_a_view(rng, kind, offset):
    X = correlated_views(rng, 400, [4, 3, 5])
    model = kind([4, 3, 5]).fit(X + offset, np.digitize(X[:, 0], np.quantile(X[:, 0], [0.3, 0.6])))
    holed = X + offset
    holed[0, :4] = np.nan
    assert np.array_equal(model.predict(holed)[1:], model.predict(X + offset)[1:])


def with_one_more_parameter(parent):
    class Child(parent):
        def __init__(self, lambda_=1.0):
            super().__init__()
            self.lambda_ = lambda_

    return Child


@pytest.mark.parametrize("parent", [SVDD, SSVDD, MSSVDD, CFA, SupCFA, MvDA, Detector])
def test_a_subclass_with_a_parameter_of_its_own_fits_as_its_parent_does(X, parent):
    y, method = np.arange(len(X)) % 2, "transform" if parent is CFA else "predict"
    child = clone(with_one_more_parameter(parent)(lambda_=3.0)).fit(X, y).fit(X, y)
    assert child.get_params() == {"lambda_": 3.0}
    assert np.array_equal(getattr(child, method)(X), getattr(parent().fit(X, y), method)(X))


def test_a_subclass_of_mvda_takes_every_update(X):
    y, results = np.arange(len(X)) % 2, []
    for model in with_one_more_parameter(MvDA)(), MvDA():
        model.partial_fit(X[:10, :3], y[:10]).partial_fit(X[10:, :3], y[10:])
        model.add_views(X[:, 3:], y).remove_samples(X[:2], y[:2]).remove_views(0)
        results.append(model.transform(X[:, 3:]))
    assert np.array_equal(*results)


def test_a_subclass_inherits_the_checks_of_its_parents_parameters(X):
    class Plain(MSSVDD):
        pass

    with pytest.raises(ValueError, match="'nu' parameter of Plain"):
        Plain(nu=2).fit(X)


def test_any_estimators_parameters_can_be_checked_without_a_fit():
    for valid in MSSVDD(), SVC(), BaseEstimator():
        check_parameters(valid)
    for invalid in MSSVDD(C=-1), SVC(C=-1):
        with pytest.raises(ValueError, match="'C' parameter"):
            check_parameters(invalid)


NAMES = ["Accel x", "Heat in", "Accel y", "Heat out", "Flow"]
PATTERNS = {"shake": "Accel*", "rest": ["Heat*", "Flow"]}
POSITIONS = {"shake": [0, 2], "rest": [1, 3, 4]}
ANSWERS = [
    "predict",
    "predict_proba",
    "decision_function",
    "score_samples",
    "transform",
    "view_scores",
    "p_values",
    "assess",
    "explain",
    "incidents",
]
PUBLIC = [SVDD, SSVDD, MSSVDD, CFA, SupCFA, MvDA, Detector, Monitor]


@pytest.fixture
def plant(rng):
    return pd.DataFrame(correlated_views(rng, 60, [2, 3]), columns=NAMES)


def labels_of(plant):
    return np.arange(len(plant)) % 2


def with_views(kind, views):
    return kind(views) if "views" in kind().get_params() else kind()


def reordered(frame):
    return frame[frame.columns[::-1]].assign(note="not in training")


def assert_same_answers(model, X, reference, reference_X):
    for name in filter(lambda name: hasattr(model, name), ANSWERS):
        ours, theirs = getattr(model, name)(X), getattr(reference, name)(reference_X)
        pd.testing.assert_frame_equal(pd.DataFrame(ours), pd.DataFrame(theirs), rtol=1e-9)


@pytest.mark.parametrize(
    ("columns", "positions"),
    [
        ("a*", [0, 2, 3]),
        (["b", "a?"], [1, 0, 2]),
        (["a2", "a*", "a1"], [2, 0, 3]),
        ("a[1]", [3]),
        ("a[12]", [0, 2]),
        (["b", "b"], [1, 1]),
    ],
)
def test_patterns_take_each_match_once_and_yield_to_an_exact_name(columns, positions):
    views = Views.resolve({"view": columns}, 4, ["a1", "b", "a2", "a[1]"])
    assert views.columns[0].tolist() == positions


def test_a_pattern_that_matches_nothing_is_refused(plant):
    with pytest.raises(ValueError, match=r"'v' asks for columns that match 'acc\*'.*'Accel x'"):
        MSSVDD({"v": ["Flow", "acc*"]}).fit(plant)
    with pytest.raises(ValueError, match="5 unnamed columns"):
        MSSVDD({"v": "*"}).fit(plant.to_numpy())


@pytest.mark.parametrize("kind", PUBLIC)
def test_patterns_polars_and_column_order_change_no_answer(plant, kind, tmp_path):
    y = labels_of(plant)
    reference = with_views(kind, POSITIONS).fit(plant, y)
    model = with_views(kind, PATTERNS).fit(pl.from_pandas(plant), pl.Series(y))
    save(model, tmp_path / "model")
    assert_same_answers(load(tmp_path / "model"), reordered(plant), reference, plant)
    assert_same_answers(model, pl.from_pandas(reordered(plant)), reference, plant)
    method = model.transform if kind is CFA else model.predict
    with pytest.raises(ValueError, match="lacks 1 of the training columns: 'Flow'"):
        method(plant.drop(columns="Flow"))
    with pytest.raises(ValueError, match="more than one column named 'Flow'"):
        method(plant[[*NAMES, "Flow"]])


@pytest.mark.parametrize("kind", PUBLIC)
def test_sparse_input_gives_the_answers_of_dense_input(plant, kind):
    X, y = plant.clip(lower=0).to_numpy() + np.eye(60, 5), labels_of(plant)
    model = with_views(kind, [2, 3]).fit(scipy.sparse.csc_matrix(X), y)
    assert_same_answers(model, scipy.sparse.coo_array(X), with_views(kind, [2, 3]).fit(X, y), X)
    with pytest.raises(ValueError, match=r"would take 800\.0 GB. The limit is 250,000,000 cells"):
        kind().fit(scipy.sparse.coo_array((100_000, 1_000_000)), np.arange(100_000) % 2)


def test_a_frame_of_sparse_columns_is_read_like_any_other(plant):
    assert_same_answers(
        SVDD().fit(plant), plant.astype(pd.SparseDtype(float, 0)), SVDD().fit(plant), plant
    )


@pytest.mark.parametrize("kind", [MvDA, Detector, Monitor])
def test_updates_find_their_columns_by_name(plant, kind):
    y = labels_of(plant)
    model, reference = (kind(PATTERNS).fit(plant[:40], y[:40]) for _ in range(2))
    model.partial_fit(pl.from_pandas(reordered(plant[40:])), y[40:])
    assert_same_answers(model, plant, reference.partial_fit(plant[40:], y[40:]), plant)


def test_views_and_samples_come_and_go_by_name(plant):
    y = labels_of(plant)
    model = MvDA({"shake": "*"}).fit(plant[["Accel x", "Accel y"]], y)
    model.add_views(pl.from_pandas(plant[["Flow", "Heat in", "Heat out"]]), y, {"rest": "*"})
    model.remove_samples(reordered(plant[:10]), y[:10])
    batch = MvDA(PATTERNS, ridge=model.ridge_).fit(plant[10:], y[10:])
    assert np.array_equal(model.predict(plant), batch.predict(plant))


@pytest.mark.parametrize("kind", [Detector, Monitor])
@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_frames_like_x_keep_the_callers_kind_and_order(plant, kind, convert):
    plant = plant.assign(mode=["low", "high"] * 30)
    plant.loc[3, "Flow"] = np.nan
    model, given = kind().fit(convert(plant)), convert(reordered(plant))
    expected = model.expected(given)
    assert type(expected) is type(given) and list(expected.columns) == list(given.columns)
    assert np.array_equal(expected[NAMES].to_numpy(), model.expected(plant)[NAMES].to_numpy())
    assert list(expected["note"]) == list(given["note"])
    blame = model.explain(plant, by="column")
    assert model.explain(given, by="column").equals(blame[blame.columns[::-1]])


def test_streams_and_incidents_name_the_sensor_in_any_column_order(rng):
    plant = pd.DataFrame(rng.normal(size=(500, 5)), columns=NAMES)
    plant.loc[420:460, "Heat in"] += 6
    monitor, today = Monitor().fit(plant[:400]), pl.from_pandas(reordered(plant[400:]))
    assessed, incidents = monitor.review(today)
    assert incidents["sensor"].tolist() == ["Heat in"] and assessed["sensor"][30] == "Heat in"
    pd.testing.assert_frame_equal(monitor.stream().assess(today), assessed)


@pytest.mark.parametrize("inner", [MSSVDD(PATTERNS), OneClassSVM()])
def test_target_only_finds_columns_by_name_for_any_estimator(plant, inner):
    y = labels_of(plant)
    model, reference = (TargetOnly(inner, 1).fit(X, y) for X in (pl.from_pandas(plant), plant))
    assert_same_answers(model, reordered(plant), reference, plant)
    assert model.score(pl.from_pandas(reordered(plant)), y) == reference.score(plant, y)


def test_a_lazy_frame_is_told_to_collect(plant):
    with pytest.raises(ValueError, match="collect"):
        SVDD().fit(pl.from_pandas(plant).lazy())


@pytest.mark.parametrize("kind", [SVDD, Monitor])
def test_a_column_of_times_among_the_readings_is_named(plant, kind):
    timed = plant.assign(time=pd.date_range("2024-01-01", periods=len(plant)))
    with pytest.raises(ValueError, match="Column 'time' holds times"):
        kind().fit(pl.from_pandas(timed))
