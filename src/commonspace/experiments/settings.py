"""From a method's config to the settings that a search tries."""

import itertools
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


def _rules(wanted: Any, views: Sequence[str], owner: str) -> dict[str, Any]:
    """The chosen decision rules, from their published names to the estimator's."""
    rules: dict[str, Any] = {"ds1": "and", "ds2": "or"}
    rules |= {f"ds{index + 3}": index for index in range(len(views))}
    aliases = {str(rule): name for name, rule in rules.items()}
    aliases |= {view: f"ds{index + 3}" for index, view in enumerate(views)}
    if wanted != "all" or len(views) > 2:
        rules["majority"] = "majority"
    valid = rules if wanted == "all" else [*rules, "and", "or", *views]
    names = _choose("decision", aliases.get(str(wanted), wanted), valid, "ds1", owner)
    return {name: rules[name] for name in names}


def _sample(items: list[Any], size: int | None, *seed: Any) -> list[Any]:
    if size is None or size >= len(items):
        return items
    generator = np.random.default_rng(zlib.crc32(repr(seed).encode()))
    return [items[i] for i in sorted(generator.choice(len(items), size, replace=False))]


def _spend(budget: int, candidates: list[Candidate], seed: int) -> list[Candidate]:
    """A seeded sample of `budget` candidates, shared as evenly as it can be among variants."""
    pools = {k: list(group) for k, group in itertools.groupby(candidates, lambda c: c.variant)}
    for done, variant in enumerate(sorted(pools, key=lambda variant: len(pools[variant]))):
        pools[variant] = _sample(pools[variant], budget // (len(pools) - done), seed, variant)
        budget -= len(pools[variant])
    return [candidate for pool in pools.values() for candidate in pool]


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
        rules = _rules(config["decision"]["name"], list(views), name)

    candidates = []
    wanted = method.get("variant", "default")
    for variant in _choose("variant", wanted, variants, next(iter(variants)), name):
        for regularizer in regularizers:
            axes = {key: listed(value) for key, value in (variants[variant] | shared).items()}
            if regularizer:
                axes["regularizer"] = [regularizer]
            axes = narrowed(axes)
            points = list(itertools.product(*axes.values()))
            for point in _sample(points, config["grid"]["sample"], seed, variant, regularizer):
                parameters = dict(zip(axes, point, strict=True))
                for label, rule in rules.items():
                    ruled = parameters | {"decision": rule} if label else parameters
                    candidates.append(Candidate(regularizer, label, variant, ruled))
    if not candidates:
        raise InputError(f"{name} has no setting to try: one of its lists is empty.")
    budget = config["protocol"]["budget"]
    return candidates if budget is None else _spend(budget, candidates, seed)
