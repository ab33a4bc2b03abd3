"""Many settings of one subspace estimator on the same rows, sharing all that they can.

Settings share their scaling, kernel maps and principal directions. They share a whole fit when
they differ only in the decision rule, in a kernel width that gives the same matrix, or in a `C`
(and the regularizer's view of it) that no weight ever reaches.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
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


def _fits(problem: Problem, wanted: Sequence[Values]) -> Iterator[tuple[Subspace, list[Values]]]:
    """Each distinct fit, with the values of `TRAINING` that it serves."""
    families = defaultdict(list)
    for values in wanted:
        setting = dict(zip(TRAINING, values, strict=True))
        if (setting["n_components"] or 0) <= problem.rank:
            twin = UNBOUNDED_TWIN.get(setting["regularizer"], setting["regularizer"])
            families[tuple((setting | {"C": None, "regularizer": twin}).values())].append(setting)
    for pending in families.values():
        pending.sort(key=lambda setting: setting["C"] or 0)
        while pending:
            served = [pending.pop()]
            try:
                fit = problem.solve(**served[0])
            except InfeasibleSettingError:
                continue
            # Where several weightings are optimal, another C may lead the solver to another.
            while pending and (C := pending[-1]["C"] or 0) > fit.heaviest * (1 + 1e-6):
                if not (fit.unique or served[0]["C"] == C):
                    break
                served.append(pending.pop())
            yield fit, [tuple(setting.values()) for setting in served]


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

    plans: dict[Values, dict[Values, list[int]]] = defaultdict(lambda: defaultdict(list))
    by_rule = defaultdict(list)
    for i, setting in enumerate(settings):
        full = {**defaults, **setting}
        plans[tuple(map(full.get, SHAPING))][tuple(map(full.get, TRAINING))].append(i)
        by_rule[full["decision"]].append(i)

    # Shapings that train alike may still map test rows differently.
    alike: dict[bytes, tuple[Problem, list[Any]]] = {}
    for shaping, plan in plans.items():
        problem = Problem(training, views, **dict(zip(SHAPING, shaping, strict=True)))
        features = [test.padded(m, f(test.rows_with(m))) for m, f in enumerate(problem.maps)]
        alike.setdefault(problem.digest(), (problem, []))[1].append((plan, features))

    scores = np.full((len(views), len(settings), len(X_test)), np.nan)
    feasible, count = np.zeros(len(settings), bool), 0
    for problem, users in alike.values():
        wanted = list({values: None for plan, _ in users for values in plan})
        for fit, served in _fits(problem, wanted):
            count += 1
            for plan, features in users:
                if members := [i for values in served for i in plan.get(values, ())]:
                    feasible[members] = True
                    scores[:, members] = _view_scores(fit, features)[:, None]

    decisions = np.full(scores.shape[1:], np.nan)
    for rule, members in by_rule.items():
        done = np.array(members)[feasible[members]]
        decisions[done] = decide(np.moveaxis(scores[:, done], 0, -1), rule, views)
    return decisions, count


def _view_scores(fit: Subspace, features: list[np.ndarray]) -> np.ndarray:
    distances = [
        squared_distances_from(rows @ projection.T, fit.sphere.centre)
        for rows, projection in zip(features, fit.projections, strict=True)
    ]
    return fit.sphere.squared_radius - np.array(distances)
