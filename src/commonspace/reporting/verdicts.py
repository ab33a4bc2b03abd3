"""What the tests allow one to say about a comparison, as tables and a diagram."""

import pandas as pd

from commonspace.reporting.diagram import critical_difference
from commonspace.reporting.items import Cell, Item, Note, Table, number
from commonspace.reporting.scores import Comparison, Problem, counted
from commonspace.reporting.significance import (
    LEVEL,
    cliques,
    friedman,
    sets_needed,
    t_pairs,
    wilcoxon_pairs,
)

_MOST_PAIRS = 45  # Those of ten methods fill a page.
_MOST_UNFOLDED = 15
_NO_PROOF = "Finding no difference does not show that methods are equal."


def _p(value: float, *, bold: bool = False) -> Cell:
    return Cell("< 0.001", bold) if value < 0.001 else number(value, ".3f", bold=bold)


def _found(pairs: pd.DataFrame) -> str:
    if not (n := pairs["differs"].sum()):
        return f"No pair differs at the {LEVEL:.0%} level. {_NO_PROOF}"
    verb = "differs" if n == 1 else "differ"
    return f"{n} of {counted(len(pairs), 'pair')} {verb} at the {LEVEL:.0%} level (bold)."


def _pairs_table(
    name: str, heading: str, note: str, pairs: pd.DataFrame, own: dict[str, list[Cell]]
) -> Table:
    """`own` has the columns that are particular to the test."""
    columns = {
        "method": list(map(Cell, pairs["first"])),
        "against": list(map(Cell, pairs["second"])),
        **own,
        "p": list(map(_p, pairs["p_value"])),
        "Holm's p": [_p(pair.holm, bold=pair.differs) for pair in pairs.itertuples()],
    }
    rows = list(zip(*columns.values(), strict=True))
    if len(rows) > _MOST_PAIRS:
        rows = [row for row in rows if row[0] == rows[0][0]]
        note += f" The correction is for all {len(pairs)} pairs. Only the best method's are listed."
    labels = [("", label) for label in columns]
    return Table(name, heading, note, labels, rows, 2, folded=len(rows) > _MOST_UNFOLDED)


def _friedman(merits: pd.DataFrame) -> tuple[bool, str]:
    """Whether pairs may be told apart, and a sentence on why."""
    n_sets, n_methods = merits.shape
    if n_methods == 2:
        return True, "Two methods need no Friedman test."
    outcome = friedman(merits)
    p = _p(outcome.p_value).text
    figures = (
        f"Friedman's test gives χ² = {outcome.statistic:.2f} with {n_methods - 1} degrees of "
        f"freedom, p {p if p.startswith('<') else f'= {p}'}"
    )
    if n_sets < sets_needed(2):
        return False, f"{figures}, but its approximation is not to be trusted on so few."
    if outcome.p_value < LEVEL:
        return True, f"{figures}: the methods do not all rank alike."
    return False, f"{figures}: it finds no difference, so no pair is declared different."


def _too_few(n_sets: int, n_methods: int) -> str:
    what = "conclude anything" if n_sets < sets_needed(2) else "tell any pair apart"
    return (
        f"{n_sets} data sets are too few to {what}: among {n_methods} methods, even one that "
        f"always wins needs {sets_needed(n_methods)}."
    )


def across_data_sets(comparison: Comparison) -> list[Item]:
    """Friedman's test, Wilcoxon's for each pair, and the diagram of both."""
    heading, ranks = "Tests across data sets", comparison.mean_ranks().sort_values(kind="stable")
    merits = comparison.merits()[ranks.index]
    n_sets, n_methods = merits.shape
    if n_sets < 2:
        reason = (
            f"With every method on {counted(n_sets, 'data set')}, there are too few to conclude "
            f"anything across data sets. {n_methods} methods need {sets_needed(n_methods)} or more."
        )
        return [Note("across", heading, reason)]

    may_differ, overall = _friedman(merits)
    is_enough = n_sets >= sets_needed(n_methods)
    pairs = wilcoxon_pairs(merits)
    pairs["differs"] = (pairs["holm"] < LEVEL) & may_differ & is_enough
    found = _found(pairs) if is_enough else _too_few(n_sets, n_methods)
    test = "Wilcoxon's signed-rank test with Holm's correction"
    verdict = f"{overall} {found}" if is_enough else f"{found} {overall}"
    note = f"{verdict} Pairs are compared by {test}, on the mean {comparison.metric} of each set."
    counts = {
        "wins": pairs["wins"],
        "ties": n_sets - pairs["wins"] - pairs["losses"],
        "losses": pairs["losses"],
    }
    cells = {label: [Cell(str(n)) for n in values] for label, values in counts.items()}
    caption = (
        f"Critical-difference diagram of {comparison.metric} on {n_sets} data sets. A bar joins "
        f"methods of which no two differ at the {LEVEL:.0%} level, by {test}."
    )
    bars = cliques(list(ranks.index), pairs[pairs["differs"]])
    return [
        critical_difference(ranks, bars, caption if is_enough else f"{caption} {found}"),
        _pairs_table("across", heading, note, pairs, cells),
    ]


def within_data_set(problem: Problem, comparison: Comparison, name: str) -> Item:
    """The corrected resampled t-test of each pair, or why there can be none."""
    heading, (n_splits, n_methods) = f"{problem.name}: tests of each pair", problem.scores.shape
    if n_methods < 2:
        return Note(name, heading, "Fewer than two methods have scores, so nothing is tested.")
    if n_splits < 2:
        return Note(name, heading, "One split shows no variation, so nothing is tested.")
    if problem.test_to_train is None:
        return Note(name, heading, "The parts' sizes are not on record, so nothing is tested.")

    means = problem.scores.mean().sort_values(ascending=comparison.lower_is_better, kind="stable")
    pairs = t_pairs(problem.scores[means.index], problem.test_to_train)
    pairs["differs"] = pairs["holm"] < LEVEL
    note = (
        f"{_found(pairs)} Nadeau and Bengio's corrected resampled t-test of {comparison.metric} "
        f"over {n_splits} splits, with {problem.test_to_train:.2f} test rows to a training row, "
        "and Holm's correction within this table."
    )
    if pairs["p_value"].isna().any():
        note += " A difference that is the same on every split cannot be tested (–)."
    cells = {
        "difference": [number(value, "+.3f") for value in pairs["difference"]],
        "t": list(map(number, pairs["statistic"])),
    }
    return _pairs_table(name, heading, note, pairs, cells)
