"""Many settings of one subspace estimator on the same rows, sharing all that they can.

Settings share their scaling, kernel maps and principal directions. They share a whole fit when
they differ only in the boundary or the decision rule, in a kernel width that gives the same matrix,
or in a `C` (and the regularizer's view of it) that no weight ever reaches.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from sklearn.base import clone

from commonspace.core.estimator import read_training
from commonspace.core.kernels import ViewMap
from commonspace.core.scaling import prepare
from commonspace.core.views import Blocks, split
from commonspace.oneclass.boundary import Ellipsoids
from commonspace.oneclass.decisions import decide
from commonspace.oneclass.ellipsoid import Measured
from commonspace.oneclass.mssvdd import SubspaceEstimator
from commonspace.oneclass.problem import SHAPING, TRAINING, Problem
from commonspace.oneclass.regularizers import UNBOUNDED_TWIN
from commonspace.solvers.sphere.explicit import squared_distances_from
from commonspace.solvers.subspace.training import Subspace

Values = tuple[Any, ...]
"""One setting's values of `TRAINING`, in that order."""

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
        if problem.admits(setting["n_components"], setting["C"]):
            twin = UNBOUNDED_TWIN.get(setting["regularizer"], setting["regularizer"])
            groups[tuple((setting | {"C": None, "regularizer": twin}).values())].append(setting)
    for pending in groups.values():
        pending.sort(key=lambda setting: setting["C"] or 0)
        while pending:
            loosest = pending.pop()
            fit, served = problem.solve(**loosest), [loosest]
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
    *,
    skip_blind: bool = False,
) -> tuple[np.ndarray, int]:
    """Each setting's `decision_function` on `X_test`, and the number of fits that it took.

    A setting's row is NaN if it is infeasible, or asks for more components than some view has
    directions to vary in. The caller has checked the settings' types and ranges.

    A sphere is *blind* if its kernel is so narrow that all test rows get the same features. It
    accepts all of them or none. With `skip_blind` it is not fitted, and its row is 0.
    """
    model = clone(estimator)
    training = read_training(model, X_train, model.views)
    views = model.views_
    test = split(X_test, views)
    defaults = {"decision": model.decision, **model.get_params()}

    settings = [{**defaults, **setting} for setting in settings]
    by_shaping: dict[str, Positions] = defaultdict(lambda: defaultdict(list))
    for i, setting in enumerate(settings):
        # With a C, nu has no say in training.
        training_values = setting if setting["C"] is None else setting | {"nu": defaults["nu"]}
        shaping = repr([setting[name] for name in SHAPING])  # A mapping could not be a key.
        by_shaping[shaping][tuple(map(training_values.get, TRAINING))].append(i)

    # Two kernel widths can give the same training features, and so the same fits, and still map
    # the test rows differently. They share their fits, but each keeps its own judge.
    by_digest: dict[bytes, list[tuple[_Judge, Positions]]] = defaultdict(list)
    decisions = np.full((len(settings), len(X_test)), np.nan)
    for positions in by_shaping.values():
        members = list(chain(*positions.values()))
        problem = Problem(training, views, **{name: settings[members[0]][name] for name in SHAPING})
        judge = _Judge(problem, prepare(test, problem.scalings, keep_outliers=True))
        if skip_blind and judge.is_blind_with(settings[i] for i in members):
            for i in members:
                if problem.admits(settings[i]["n_components"], settings[i]["C"]):
                    decisions[i] = 0
        else:
            by_digest[problem.digest()].append((judge, positions))

    scores = np.full((len(views), *decisions.shape), np.nan)
    by_rule, n_fits = defaultdict(list), 0
    for uses in by_digest.values():
        wanted = dict.fromkeys(values for _, positions in uses for values in positions)
        for fit, served in _distinct_fits(uses[0][0].problem, wanted):
            n_fits += 1
            for judge, positions in uses:
                members = [i for values in served for i in positions.get(values, ())]
                if on_sphere := [i for i in members if settings[i]["boundary"] == "sphere"]:
                    scores[:, on_sphere] = judge.sphere_scores(fit)[:, None]
                if others := [i for i in members if settings[i]["boundary"] != "sphere"]:
                    scores[:, others] = judge.ellipsoid_scores(fit, [settings[i] for i in others])
                for i in members:
                    by_rule[settings[i]["decision"]].append(i)

    for rule, members in by_rule.items():
        decisions[members] = decide(np.moveaxis(scores[:, members], 0, -1), rule, views)
    return decisions, n_fits


@dataclass(frozen=True)
class _Judge:
    """Gives the test rows' `view_scores` for any fit of one problem."""

    problem: Problem
    test: Blocks

    @cached_property
    def _features(self) -> list[np.ndarray]:
        test = self.test
        return [test.padded(m, f(test.rows_with(m))) for m, f in enumerate(self.problem.maps)]

    @cached_property
    def _measured(self) -> list[Measured]:
        return [
            view.spread.measure(self.problem.maps[m], self.test.rows_with(m))
            for m, view in enumerate(self.problem.training_views)
        ]

    def is_blind_with(self, settings: Iterable[Mapping[str, Any]]) -> bool:
        """Whether each of the settings must give all test rows the same scores."""
        return (
            all(setting["boundary"] == "sphere" for setting in settings)
            and bool(self.test.present.all())
            and all(map(ViewMap.is_blind_to, self.problem.maps, self.test.arrays, strict=True))
        )

    def sphere_scores(self, fit: Subspace) -> np.ndarray:
        """(views, rows)."""
        distances = [
            squared_distances_from(rows @ projection.T, fit.sphere.centre)
            for rows, projection in zip(self._features, fit.projections, strict=True)
        ]
        return fit.sphere.squared_radius - np.array(distances)

    def ellipsoid_scores(self, fit: Subspace, settings: Sequence[Mapping[str, Any]]) -> np.ndarray:
        """(views, settings, rows). The settings differ only in the decision rule and in `nu`.

        Under the pooled rule, each view gets the score of the whole row.
        """
        ellipsoids = Ellipsoids.around(self.problem, fit.projections)
        by_view = np.array(
            [
                self.test.padded(m, ellipsoid.squared_distances(self._measured[m]))
                for m, ellipsoid in enumerate(ellipsoids.by_view)
            ]
        )
        scores = np.empty((len(by_view), len(settings), by_view.shape[1]))
        for i, setting in enumerate(settings):
            rule = setting["decision"], setting["nu"]
            pool = ellipsoids.pool(*rule)
            scores[:, i] = ellipsoids.squared_radius(*rule) - (pool(by_view.T) if pool else by_view)
        return scores
