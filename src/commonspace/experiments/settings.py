"""From a method's config to the settings that a search tries."""

import bisect
import itertools
import math
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from commonspace.core.errors import InputError

LABELS = ("regularizer", "decision", "variant")
RESERVED = (
    "name",
    "_target_",
    "variant",
    "variants",
    "regularizers",
    "scale",
    "vectorise",
    "separately",
    "needs_time_order",
)

Axes = dict[str, list[Any]]
"""The values to try for each parameter."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """An estimator's parameters, and the names that the tables know them by."""

    regularizer: str
    decision: str
    variant: str
    parameters: dict[str, Any]


def _choose(kind: str, wanted: Any, choices: Iterable[str], default: str, owner: str) -> list[str]:
    valid = list(choices)
    names = {"all": valid, "default": [default]}.get(str(wanted), listed(wanted))
    if unknown := [name for name in names if name not in valid]:
        raise InputError(
            f"{owner} has no {kind} {unknown[0]!r}. Choose from: {', '.join(valid)}, all."
        )
    return names


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _rules(wanted: Any, views: Sequence[str], owner: str, can_pool: bool) -> dict[str, Any]:
    """The chosen decision rules, from their published names to the estimator's.

    The first is the default. A sphere cannot pool its views, and so has the paper's rules alone.
    """
    rules: dict[str, Any] = {"pooled": "pooled"} if can_pool else {}
    rules |= {"ds1": "and", "ds2": "or"}
    rules |= {f"ds{index + 3}": index for index in range(len(views))}
    aliases = {str(rule): name for name, rule in rules.items()}
    aliases |= {view: f"ds{index + 3}" for index, view in enumerate(views)}
    if wanted != "all" or len(views) > 2:
        rules["majority"] = "majority"
    valid = rules if wanted == "all" else [*rules, "and", "or", *views]
    names = _choose("decision", aliases.get(str(wanted), wanted), valid, next(iter(rules)), owner)
    return {name: rules[name] for name in names}


def _sample(count: int, size: int | None, *seed: Any) -> Sequence[int]:
    """At most `size` of the positions below `count`, in order."""
    if size is None or size >= count:
        return range(count)
    generator = np.random.default_rng(zlib.crc32(repr(seed).encode()))
    return sorted(generator.choice(count, size, replace=False).tolist())


@dataclass(frozen=True)
class _Grid:
    """The candidates of one variant and regularizer. Of millions, only those tried are made."""

    variant: str
    regularizer: str
    axes: Axes
    points: Sequence[int]  # places in the product of the axes
    rules: list[tuple[str, Any]]

    def __len__(self) -> int:
        return len(self.points) * len(self.rules)

    def __getitem__(self, position: int) -> Candidate:
        point, rule = divmod(position, len(self.rules))
        rest, values = self.points[point], []
        for own in reversed(self.axes.values()):
            rest, place = divmod(rest, len(own))
            values.append(own[place])
        parameters = dict(zip(self.axes, reversed(values), strict=True))
        label, decision = self.rules[rule]
        if label:
            parameters["decision"] = decision
        return Candidate(self.regularizer, label, self.variant, parameters)


def _spend(budget: int, grids: list[_Grid], seed: int) -> list[Candidate]:
    """A seeded sample of `budget` candidates, shared as evenly as it can be among variants."""
    pools = {k: list(group) for k, group in itertools.groupby(grids, lambda grid: grid.variant)}
    starts = {k: [0, *itertools.accumulate(map(len, pool))] for k, pool in pools.items()}
    chosen: dict[str, list[Candidate]] = {variant: [] for variant in pools}
    for done, variant in enumerate(sorted(pools, key=lambda variant: starts[variant][-1])):
        share = budget // (len(pools) - done)
        for position in _sample(starts[variant][-1], share, seed, variant):
            k = bisect.bisect_right(starts[variant], position) - 1
            chosen[variant].append(pools[variant][k][position - starts[variant][k]])
        budget -= len(chosen[variant])
    return [candidate for own in chosen.values() for candidate in own]


def expand(
    config: Mapping[str, Any],
    defaults: Mapping[str, Any],
    views: Mapping[str, int],
    narrowed: Callable[[Axes], Axes],
) -> list[Candidate]:
    """Every candidate, in the order that breaks ties. `defaults` are the estimator's own.

    `narrowed` drops the values that are not worth trying.
    """
    method, seed = config["method"], config["seed"]
    name, variants = method["name"], method.get("variants", {"": {}})
    shared = {key: value for key, value in method.items() if key not in RESERVED}
    regularizers, rules = [""], {"": None}
    if choices := method.get("regularizers"):
        wanted = config["regularizer"]["name"]
        regularizers = _choose("regularizer", wanted, choices, defaults["regularizer"], name)
    if "decision" in defaults:
        can_pool = "ellipsoid" in listed(method.get("boundary", defaults.get("boundary")))
        rules = _rules(config["decision"]["name"], list(views), name, can_pool)

    grids = []
    wanted = method.get("variant", "default")
    for variant in _choose("variant", wanted, variants, next(iter(variants)), name):
        for regularizer in regularizers:
            axes = {key: listed(value) for key, value in (variants[variant] | shared).items()}
            if regularizer:
                axes["regularizer"] = [regularizer]
            axes = narrowed(axes)
            count = math.prod(map(len, axes.values()))
            points = _sample(count, config["grid"]["sample"], seed, variant, regularizer)
            grids.append(_Grid(variant, regularizer, axes, points, list(rules.items())))
    if not any(grids):
        raise InputError(f"{name} has no setting to try: one of its lists is empty.")
    if (budget := config["protocol"]["budget"]) is not None:
        return _spend(budget, list(filter(None, grids)), seed)
    return [grid[position] for grid in grids for position in range(len(grid))]
