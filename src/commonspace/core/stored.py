"""Declaring what a fitted model stores, and turning that into plain data and back.

An estimator's fitted attribute, or a field of a dataclass that it holds, is stored by giving it a
key in its annotation:

    center_: Annotated[Vector, Key("centre")]
    sharpness: Annotated[float, Key("sharpness")] = 2.0

Only the key is stored, so attributes, fields and classes can be renamed freely. The type says what
to rebuild and what to check on the way back. It may be a dataclass whose fields all have keys, an
array, a plain class such as `float`, a list or tuple of such types, or a union of one with None.

A constant that scores depend on is a field with a default, as above. New fits take the default,
and a restored model takes the stored value.
"""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, is_dataclass
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import numpy as np

from commonspace.core.errors import StateError


@dataclass(frozen=True)
class Key:
    """The name that an attribute is stored under. Changing it changes the format of saved models.

    An `optional` attribute is one that some fits do not set.
    """

    name: str
    optional: bool = False


@dataclass(frozen=True)
class _ArrayOf:
    dtype: type[np.generic]
    ndim: int


Vector = Annotated[np.ndarray, _ArrayOf(np.floating, 1)]
Matrix = Annotated[np.ndarray, _ArrayOf(np.floating, 2)]
Tensor = Annotated[np.ndarray, _ArrayOf(np.floating, 3)]
Integers = Annotated[np.ndarray, _ArrayOf(np.integer, 1)]
Mask = Annotated[np.ndarray, _ArrayOf(np.bool_, 1)]
Labels = Annotated[np.ndarray, _ArrayOf(np.generic, 1)]

_ACCEPTED: dict[type, Any] = {float: Real, int: Integral, bool: (bool, np.bool_)}


def stored_attributes(owner: type) -> dict[str, tuple[Key, Any]]:
    """The key and the type of each attribute that a class stores, inherited ones included."""
    found = {}
    for base in reversed(owner.__mro__):
        # Other packages declare no keys, and their annotations need not even evaluate.
        if base.__module__.startswith("commonspace."):
            for name, hint in inspect.get_annotations(base).items():
                for mark in getattr(hint, "__metadata__", ()):
                    if isinstance(mark, Key):
                        found[name] = mark, hint
    if is_dataclass(owner):
        for field in fields(owner):
            if field.name not in found:
                raise TypeError(f"{owner.__name__}.{field.name} needs a Key to be stored.")
    return found


def to_plain(instance: object) -> dict[str, Any]:
    """The stored attributes by key, as dicts, lists, numbers and text. Arrays are not copied."""
    return {
        key.name: _plain_value(getattr(instance, name))
        for name, (key, _) in stored_attributes(type(instance)).items()
        if not key.optional or hasattr(instance, name)
    }


def _plain_value(value: Any) -> Any:
    if is_dataclass(value):
        return to_plain(value)
    if isinstance(value, list):
        return [_plain_value(item) for item in value]
    if isinstance(value, tuple):
        return tuple(_plain_value(item) for item in value)
    return value


def attributes_from(owner: type, data: Any, where: str) -> dict[str, Any]:
    """Undo `to_plain`: the checked values by attribute name. Errors call the data `where`."""
    declared = stored_attributes(owner)
    keys = [key for key, _ in declared.values()]
    required = [key.name for key in keys if not key.optional]
    check_keys(data, where, required, [key.name for key in keys if key.optional])
    return {
        name: _rebuild(hint, data[key.name], f"{where}.{key.name}")
        for name, (key, hint) in declared.items()
        if key.name in data
    }


def check_keys(
    data: Any, where: str, required: Collection[str], optional: Collection[str] = ()
) -> None:
    """Raise a `StateError` unless `data` maps the `required` keys, and at most the `optional`."""
    if not isinstance(data, Mapping):
        raise _wrong_kind(where, "a mapping", data)
    if missing := [key for key in required if key not in data]:
        raise StateError(f"{where} lacks the key {missing[0]!r}.")
    if unexpected := [key for key in data if key not in required and key not in optional]:
        raise StateError(f"{where} has the unexpected key {unexpected[0]!r}.")


def _rebuild(hint: Any, value: Any, where: str) -> Any:
    """The value of type `hint` that the plain `value` stands for."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        for mark in arguments[1:]:
            if isinstance(mark, _ArrayOf):
                _check_array(mark, value, where)
        return _rebuild(arguments[0], value, where)
    if origin in (Union, UnionType):
        if value is None and NoneType in arguments:
            return None
        return _rebuild(arguments[0], value, where)  # Only the first alternative can be stored.
    if origin in (list, tuple):
        return _rebuild_sequence(origin, arguments, value, where)
    if isinstance(hint, type) and is_dataclass(hint):
        return hint(**attributes_from(hint, value, where))
    is_bool_for_number = isinstance(value, bool) and hint in (int, float)
    if is_bool_for_number or not isinstance(value, _ACCEPTED.get(hint, hint)):
        raise _wrong_kind(where, f"of type {hint.__name__}", value)
    return value


def _rebuild_sequence(kind: type, hints: tuple[Any, ...], value: Any, where: str) -> Any:
    if not isinstance(value, list | tuple):
        raise _wrong_kind(where, "a list", value)
    if kind is list or hints[-1] is Ellipsis:
        hints = hints[:1] * len(value)
    if len(value) != len(hints):
        raise StateError(f"{where} should have {len(hints)} items, but has {len(value)}.")
    return kind(_rebuild(hint, value[i], f"{where}[{i}]") for i, hint in enumerate(hints))


def _check_array(wanted: _ArrayOf, value: Any, where: str) -> None:
    is_array = isinstance(value, np.ndarray)
    if not (is_array and value.ndim == wanted.ndim and np.issubdtype(value.dtype, wanted.dtype)):
        raise _wrong_kind(where, f"a {wanted.ndim}-D array of {wanted.dtype.__name__} type", value)


def _wrong_kind(where: str, wanted: str, value: Any) -> StateError:
    given = f"of type {type(value).__name__}"
    if isinstance(value, np.ndarray):
        given = f"a {value.ndim}-D array of {value.dtype}"
    return StateError(f"{where} should be {wanted}, but is {given}.")
