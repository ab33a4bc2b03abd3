"""A whole estimator as plain data, and back.

The state is a dict with these keys:

parameters : the constructor's arguments, by name
fitted     : the attributes that `core.stored` declares, by key; None if it is not fitted
output     : what `set_output` chose, or None
extras     : any other attributes, which a user has set
"""

import inspect
from collections.abc import Mapping
from typing import Any

from commonspace.core.errors import StateError
from commonspace.core.estimator import Estimator
from commonspace.core.sklearn_private import OUTPUT_CONFIG
from commonspace.core.stored import attributes_from, check_keys, stored_attributes, to_plain


def state_of(estimator: Estimator) -> dict[str, Any]:
    """All that `from_state` needs to make an equal estimator."""
    parameters = estimator.get_params(deep=False)
    known = _own_names(estimator)
    return {
        "parameters": parameters,
        "fitted": to_plain(estimator) if estimator.__sklearn_is_fitted__() else None,
        "output": getattr(estimator, OUTPUT_CONFIG, {}).get("transform"),
        "extras": {name: value for name, value in vars(estimator).items() if name not in known},
    }


def from_state(kind: type[Estimator], state: Any) -> Estimator:
    """The estimator of class `kind` that `state` describes, or else a `StateError`."""
    check_keys(state, "The model", ["parameters", "fitted", "output", "extras"])
    check_keys(state["parameters"], "parameters", kind().get_params(deep=False))
    estimator = kind(**state["parameters"])
    if state["fitted"] is not None:
        for name, value in attributes_from(kind, state["fitted"], "fitted").items():
            setattr(estimator, name, value)
        estimator._check_restored()
    if state["output"] is not None:
        if not (isinstance(state["output"], str) and hasattr(estimator, "set_output")):
            raise StateError(f"output cannot be {state['output']!r} for {kind.__name__}.")
        estimator.set_output(transform=state["output"])
    if not isinstance(state["extras"], Mapping):
        raise StateError("extras should be a mapping.")
    for name, value in state["extras"].items():
        if not isinstance(name, str) or name in _own_names(estimator) or _is_code(kind, name):
            raise StateError(f"extras has the unexpected key {name!r}.")
        setattr(estimator, name, value)
    return estimator


def _own_names(estimator: Estimator) -> set[str]:
    """The attributes that have a place of their own in the state."""
    return {*estimator.get_params(deep=False), *stored_attributes(type(estimator)), OUTPUT_CONFIG}


def _is_code(kind: type, name: str) -> bool:
    """Whether `name` is a method or a property, which data must not replace."""
    return hasattr(inspect.getattr_static(kind, name, None), "__get__")
