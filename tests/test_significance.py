"""The statistics, against worked examples and independent computations."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import DescrStatsW

from commonspace.reporting.scores import Comparison, Problem
from commonspace.reporting.significance import (
    cliques,
    corrected_t,
    friedman,
    sets_needed,
    t_pairs,
    wilcoxon,
    wilcoxon_pairs,
)
from commonspace.reporting.verdicts import across_data_sets, within_data_set

# Table 6 of Demšar (2006), in thousandths. It ranks the two 975s apart, so one is nudged.
DEMSAR = pd.DataFrame(
    {
        "C4.5": [763, 599, 954, 628, 882, 936, 661, 583, 775, 1000, 940, 619, 972, 957],
        "m": [768, 591, 971, 661, 888, 931, 668, 583, 838, 1000, 962, 666, 981, 978],
        "cf": [771, 590, 968, 654, 886, 916, 609, 563, 866, 1000, 965, 614, 975.1, 946],
        "m+cf": [798, 569, 967, 657, 898, 931, 685, 625, 875, 1000, 962, 669, 975, 970],
    }
).div(1000)


def comparison_of(means):
    problems = [Problem(str(i), str(i), means.loc[[i]], None) for i in means.index]
    return Comparison("auc", False, list(means), problems)


def ladder(n_sets, n_methods):
    """Each method beats the next on every data set, by margins that never tie."""
    return pd.DataFrame(-np.outer(np.arange(1, n_sets + 1), range(n_methods))).rename(columns=str)


def test_ranks_and_friedmans_statistic_are_demsars():
    ranks = comparison_of(DEMSAR).mean_ranks()
    assert list(ranks) == pytest.approx([3.143, 2.000, 2.893, 1.964], abs=5e-4)
    # His 9.28 has no correction for the ties: three of two methods, and one of all four.
    correction = 1 - (3 * (2**3 - 2) + 4**3 - 4) / (14 * (4**3 - 4))
    assert friedman(DEMSAR).statistic * correction == pytest.approx(9.28, abs=5e-3)


def test_wilcoxons_statistic_is_demsars():
    [pair] = wilcoxon_pairs(DEMSAR[["m", "C4.5"]]).itertuples()
    assert (pair.statistic, pair.wins, pair.losses) == (12, 10, 2)
    assert pair.p_value < 0.05


@pytest.mark.parametrize("differences", [[1, -2, 3, 4, 5, 6, 7], [0, 1, -1, 2, 2, 3], [-1, 0]])
def test_the_exact_wilcoxon_test_is_scipys_with_ties_and_zeros_too(differences):
    outcome = wilcoxon(np.array(differences, float))
    expected = stats.wilcoxon(differences, zero_method="zsplit", method=stats.PermutationMethod())
    assert (outcome.statistic, outcome.p_value) == pytest.approx(tuple(expected))


def test_the_corrected_t_test_is_the_plain_one_with_a_wider_variance(rng):
    differences = rng.normal(0.5, size=10)
    widened = differences.mean() + (differences - differences.mean()) * np.sqrt(1 + 10 * 3 / 7)
    t, p, _ = DescrStatsW(widened).ttest_mean()
    outcome = corrected_t(differences, 3 / 7)
    assert (outcome.statistic, outcome.p_value) == pytest.approx((t, p))


def test_holms_correction_steps_down_over_all_pairs():
    pairs = t_pairs(DEMSAR, 0.1)
    expected = multipletests(pairs["p_value"], method="holm")[1]
    assert list(pairs["holm"]) == pytest.approx(list(expected))


@pytest.mark.parametrize("n_methods", [2, 3, 9])
def test_too_few_data_sets_means_that_no_result_could_tell_a_pair_apart(n_methods):
    needed = sets_needed(n_methods)
    assert wilcoxon_pairs(ladder(needed - 1, n_methods))["holm"].min() > 0.05
    *_, short = across_data_sets(comparison_of(ladder(needed - 1, n_methods)))
    *_, enough = across_data_sets(comparison_of(ladder(needed, n_methods)))
    assert "too few" in short.note and not any(row[-1].bold for row in short.rows)
    assert "too few" not in enough.note and all(row[-1].bold for row in enough.rows)


def test_equal_scores_and_constant_differences_prove_nothing():
    equal = comparison_of(pd.DataFrame(0.5, range(8), list("abc")))
    assert "No pair differs" in across_data_sets(equal)[-1].note
    shifted = Problem("x", "x", pd.DataFrame({"a": [0.7, 0.8, 0.9], "b": [0.6, 0.7, 0.8]}), 0.5)
    note = within_data_set(shifted, equal, "tests").note
    assert "No pair differs" in note and "cannot be tested" in note


def test_no_bar_joins_two_methods_that_differ():
    differing = pd.DataFrame([("a", "c"), ("e", "d")], columns=["first", "second"])
    assert cliques("abcde", differing) == [(0, 1), (1, 3)]


@pytest.mark.parametrize("n", [6, 13, 14, 40])
def test_straight_wins_have_their_exact_chance_even_with_a_tie(n):
    wins = np.r_[1.0, np.arange(1.0, n)]
    assert wilcoxon(wins).p_value == pytest.approx(2 / 2**n)
    assert wilcoxon(np.r_[0.0, wins]).p_value == pytest.approx(2 / 2**n)
