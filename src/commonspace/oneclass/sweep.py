"""Many settings of one subspace estimator on the same rows, sharing all that they can.

Settings share their scaling, kernel maps and principal directions. They share a whole fit when
they differ only in the decision rule, in a kernel width that gives the same matrix, or in a `C`
(and the regularizer's view of it) that no weight ever reaches.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from commonspace.core.errors import InfeasibleSettingError
from commonspace.core.estimator import read_training
from commonspace.core.views import split
from commonspace.oneclass.decisions import decide
from commonspace.oneclass.mssvdd import SubspaceEstimator
from commonspace.oneclass.problem import SHAPING, TRAINING, Problem
from commonspace.oneclass.regularizers import UNBOUNDED_TWIN
from commonspace.solvers.sphere.explicit import squared_distances_from
from commonspace.solvers.subspace.training import Subspace

Values = tuple[Any, ...]
"""One setting's values of `SHAPING` or of `TRAINING`, in that order."""

Positions = dict[Values, list[int]]
"""For some values of `TRAINING`, the positions of the settings that have them."""


def _distinct_fits(
    problem: Problem, wanted: Iterable[Values]
) -> Iterator[tuple[Subspace, list[Values]]]:
    """Each distinct fit, with the values of `TRAINING` that it serves."""
    # The settings of one group give the same fit for as long as no weight reaches C.
    groups = defaultdict(list)
    for values in wanted:
        setting = dict(zip(TRAINING, values, strict=True))
        if (setting["n_components"] or 0) <= problem.rank:
            twin = UNBOUNDED_TWIN.get(setting["regularizer"], setting["regularizer"])
            groups[tuple((setting | {"C": None, "regularizer": twin}).values())].append(setting)
    for pending in groups.values():
        pending.sort(key=lambda setting: setting["C"] or 0)
        while pending:
            loosest = pending.pop()
            try:
                fit = problem.solve(**loosest)
            except InfeasibleSettingError:
                continue
            served = [loosest]
            while pending and _also_serves(fit, loosest["C"], pending[-1]["C"]):
                served.append(pending.pop())
            yield fit, [tuple(setting.values()) for setting in served]


def _also_serves(fit: Subspace, fitted_C: float | None, C: float | None) -> bool:
    """Whether training with `C`, which is at most `fitted_C`, would give `fit` again."""
    if C is None or fit.largest_weight * (1 + 1e-6) >= C:
        return False
    # Where several weightings are optimal, another C may lead the solver to another.
    return fit.weights_are_unique or fitted_C == C


def sweep(
    estimator: SubspaceEstimator,
    settings: Sequence[Mapping[str, Any]],
    X_train: np.ndarray,
    X_test: np.ndarray,
) -> tuple[np.ndarray, int]:
    """Each setting's `decision_function` on `X_test`, and the number of fits that it took.

    A setting's row is NaN if it is infeasible, or asks for more components than some view has
    directions to vary in. The caller has checked the settings' types and ranges.
    """
    model = clone(estimator)
    training = read_training(model, X_train, model.views)
    views = model.views_
    test = split(X_test, views)
    defaults = {"decision": model.decision, **model.get_params()}

    by_shaping: dict[Values, Positions] = defaultdict(lambda: defaultdict(list))
    by_rule = defaultdict(list)
    for i, setting in enumerate(settings):
        full = {**defaults, **setting}
        by_shaping[tuple(map(full.get, SHAPING))][tuple(map(full.get, TRAINING))].append(i)
        by_rule[full["decision"]].append(i)

    # Two kernel widths can give the same training features, and so the same fits, and still map
    # the test rows differently. They share a problem, but each keeps its own test features.
    problems: dict[bytes, Problem] = {}
    uses: dict[bytes, list[tuple[Positions, list[np.ndarray]]]] = defaultdict(list)
    for shaping, positions in by_shaping.items():
        problem = Problem(training, views, **dict(zip(SHAPING, shaping, strict=True)))
        features = [test.padded(m, f(test.rows_with(m))) for m, f in enumerate(problem.maps)]
        digest = problem.digest()
        problems.setdefault(digest, problem)
        uses[digest].append((positions, features))

    scores = np.full((len(views), len(settings), len(X_test)), np.nan)
    feasible, n_fits = np.zeros(len(settings), bool), 0
    for digest, problem in problems.items():
        wanted = dict.fromkeys(values for positions, _ in uses[digest] for values in positions)
        for fit, served in _distinct_fits(problem, wanted):
            n_fits += 1
            for positions, features in uses[digest]:
                if members := [i for values in served for i in positions.get(values, ())]:
                    feasible[members] = True
                    scores[:, members] = _view_scores(fit, features)[:, None]

    decisions = np.full(scores.shape[1:], np.nan)
    for rule, members in by_rule.items():
        done = np.array(members)[feasible[members]]
        decisions[done] = decide(np.moveaxis(scores[:, done], 0, -1), rule, views)
    return decisions, n_fits


def _view_scores(fit: Subspace, features: list[np.ndarray]) -> np.ndarray:
    distances = [
        squared_distances_from(rows @ projection.T, fit.sphere.centre)
        for rows, projection in zip(features, fit.projections, strict=True)
    ]
    return fit.sphere.squared_radius - np.array(distances)
