import numpy as np
import pandas as pd
import pytest
import scipy.signal
from sklearn.covariance import LedoitWolf
from sklearn.metrics import roc_auc_score

from commonspace import Detector
from commonspace.core.threads import one_thread
from commonspace.studies.detector.baselines import ShrunkDistance
from conftest import correlated_views

WIDTHS = [5, 4, 6]


@pytest.fixture(scope="module")
def rows():
    return np.split(correlated_views(np.random.default_rng(1), 5000, WIDTHS), [2000])


@pytest.fixture(scope="module")
def detector(rows):
    return Detector(WIDTHS).fit(rows[0])


def alarm_rate(detector, X):
    return np.mean(detector.predict(X) == -1)


@pytest.mark.parametrize("lacking", [np.s_[:0], np.s_[:5], np.s_[5:]])
def test_p_values_of_normal_rows_are_uniform_whichever_views_they_have(detector, rows, lacking):
    X = rows[1].copy()
    X[:, lacking] = np.nan
    p = detector.p_values(X)
    assert [np.mean(p <= rate) for rate in (0.01, 0.05)] == pytest.approx([0.01, 0.05], abs=0.015)
    assert np.mean(p <= 0.5) == pytest.approx(0.5, abs=0.04)


def test_small_training_sets_keep_the_rate_on_average(rows):
    rates = [
        alarm_rate(Detector(WIDTHS).fit(part), rows[1][:300]) for part in np.split(rows[0], 40)
    ]
    assert 0.03 <= np.mean(rates) <= 0.07


def test_neighbours_in_a_time_series_do_not_tighten_the_threshold(rng):
    ordered, shuffled = [], []
    for _ in range(12):
        series = scipy.signal.lfilter([1], [1, -0.97], rng.normal(size=(2200, 8)), axis=0)[200:]
        train, test = series[:480], series[480:]
        ordered.append(alarm_rate(Detector([4, 4]).fit(train), test))
        shuffled.append(alarm_rate(Detector([4, 4]).fit(rng.permutation(train)), test))
    assert np.mean(ordered) < 0.09 < 0.3 < np.mean(shuffled)


def test_copies_of_rows_do_not_tighten_it_either(rng, rows):
    copies = rng.permutation(np.repeat(rows[0][:200], 5, axis=0))
    detector = Detector(WIDTHS).fit(copies)
    assert detector.n_normal_ == 200 and alarm_rate(detector, rows[1]) < 0.09


def test_a_row_that_recurs_is_normal_and_blinds_nothing(rows):
    train, test = rows[0].copy(), rows[1].copy()
    train[::2] = test[::2] = 0
    detector = Detector(WIDTHS).fit(train)
    assert 0.03 < alarm_rate(detector, test) < 0.07 and alarm_rate(detector, test[::2]) == 0


def test_the_rate_changes_without_refitting(rows):
    detector = Detector(WIDTHS).fit(rows[0][:400])
    assert alarm_rate(detector.set_params(false_alarm_rate=0.3), rows[1]) == pytest.approx(
        0.3, abs=0.06
    )
    with pytest.raises(ValueError, match=r"needs at least 999 distinct normal rows.*only 400"):
        detector.set_params(false_alarm_rate=0.001).predict(rows[1])


def test_too_few_rows_is_an_error_that_says_how_many(rows):
    with pytest.raises(ValueError, match=r"needs at least 19 distinct normal rows.*only 18"):
        Detector(WIDTHS).fit(np.tile(rows[0][:18], (3, 1)))
    assert Detector(WIDTHS).fit(rows[0][:19]).predict(rows[0][:1] + 1e3) == -1


@pytest.mark.parametrize("distance", [30.0, 1e6, 1e50])
def test_a_far_row_is_an_outlier_in_any_direction(detector, rows, distance):
    far = rows[0].mean(axis=0) + distance * rows[0].std(axis=0) * np.vstack(
        [np.eye(15), -np.eye(15)]
    )
    assert (detector.predict(far) == -1).all()
    assert detector.assess(far)["blame"].tolist() == 2 * np.repeat(range(3), WIDTHS).tolist()


def test_views_that_are_each_normal_but_do_not_belong_together_are_found(detector, rows):
    mixed = rows[1].copy()
    mixed[:, 5:9] = np.roll(mixed[:, 5:9], 1, axis=0)
    scores = detector.score_samples(np.vstack([rows[1], mixed]))
    assert roc_auc_score(np.arange(len(scores)) < len(mixed), scores) > 0.75


def test_explain_has_a_column_for_each_view(rows):
    frame = pd.DataFrame(rows[0][:100], index=range(100, 200)).add_prefix("c")
    views = {"flow": ["c0", "c1"], "heat": ["c2", "c3", "c4"]}
    detector = Detector(views).fit(frame)
    blame = detector.explain(frame.assign(c0=np.nan, c1=np.nan, c3=99))
    assert list(blame) == ["flow", "heat"] and blame.index.equals(frame.index)
    assert blame["flow"].isna().all() and (blame["heat"] > 3).all()


def test_the_unit_of_a_view_changes_no_alarm(rows):
    train, test = (part.copy() for part in rows)
    train[:, 1], test[10:, 1] = 7, 7
    unit = np.repeat([1e6, 1, 1], WIDTHS)
    expected = Detector(WIDTHS).fit(train).predict(test)
    assert np.array_equal(Detector(WIDTHS).fit(train * unit).predict(test * unit), expected)


@pytest.mark.parametrize("views", [[5, 4, 7], [5, 4, 6, 1]])
def test_a_constant_column_that_moves_raises_an_alarm(rows, views):
    train, test = (np.column_stack([part[:200], np.full(200, 0.1)]) for part in rows)
    detector = Detector(views).fit(train)
    assert alarm_rate(detector, test.astype(np.float32)) < 0.12
    test[:, -1] += 1e-5
    assert alarm_rate(detector, test) == 1
    assert (detector.assess(test)["blame"] == len(views) - 1).all()


def test_sparse_counts_wider_than_the_rows_keep_the_rate(rng):
    train, test = np.split(rng.poisson(0.01, size=(700, 1600)), [200])
    assert (test[:, ~train.any(axis=0)].any(axis=1)).mean() > 0.5
    detector = Detector([800, 800]).fit(train)
    assert alarm_rate(detector, test) < 0.1
    assert alarm_rate(detector, rng.poisson(0.05, size=(50, 1600))) > 0.9


def test_scattered_gaps_and_lacking_views_in_training_keep_the_rate(rng, rows):
    train, test = (np.where(rng.random(part.shape) < 0.03, np.nan, part) for part in rows)
    train[:1700, :5] = np.nan
    detector = Detector(WIDTHS).fit(train)
    assert detector.n_empty_cells_ == np.isnan(train).sum() - 1700 * 5
    assert 0.025 < alarm_rate(detector, test) < 0.075


def test_a_row_scores_the_same_alone_as_among_many(detector, rows):
    X = np.tile(rows[1], (4, 1))
    X[::3, :5], X[::7, 7] = np.nan, np.nan
    alone = [detector.score_samples(X[[i]])[0] for i in range(0, len(X), 500)]
    assert detector.score_samples(X)[::500] == pytest.approx(alone)


def test_large_data_keep_the_rate(rng):
    train, test = np.split(correlated_views(rng, 40_000, [4, 4]), [30_000])
    assert alarm_rate(Detector([4, 4], 0.01).fit(train), test) == pytest.approx(0.01, abs=0.004)


def test_threads_do_not_change_the_scores(detector, rows):
    with one_thread():
        expected = Detector(WIDTHS).fit(rows[0]).score_samples(np.tile(rows[1], (5, 1)))
    assert np.array_equal(detector.score_samples(np.tile(rows[1], (5, 1))), expected)


@pytest.mark.parametrize("width", [5, 60])
def test_the_ledoit_wolf_peer_is_that_of_scikit_learn(rng, width):
    X, new = np.split(correlated_views(rng, 40, [width]), [30])
    peer = ShrunkDistance().fit(X)
    assert -peer.decision_function(new) - peer.offset_ == pytest.approx(
        LedoitWolf().fit(X).mahalanobis(new)
    )
