"""Plain data as JSON, with the bytes of its arrays kept apart.

Lists, numbers, text and None stand for themselves. Every other value is an object with one key,
which names its kind:

fields       : a mapping whose keys are all text
dict         : any other mapping, as a list of pairs
values       : an array's type, shape and order, and where its bytes start
objects      : the items of an array of Python objects
random       : the state of a `RandomState`
tuple        : its items
range, slice : its start, stop and step
"""

import math
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np


def encode(value: Any, arrays: bytearray) -> Any:
    """What stands for `value` in JSON. The bytes of its arrays are appended to `arrays`."""

    def each(items: Iterable[Any]) -> list[Any]:
        return [encode(item, arrays) for item in items]

    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return each(value)
    if isinstance(value, tuple):
        return {"tuple": each(value)}
    if isinstance(value, range | slice):
        return {type(value).__name__: each([value.start, value.stop, value.step])}
    if isinstance(value, np.random.RandomState):
        return {"random": each(value.get_state())}
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        if array.dtype == object:
            return {"objects": each(array)}
        # The order decides how products round, so it is kept.
        order: Literal["C", "F"] = "F" if array.flags.f_contiguous else "C"
        start = len(arrays)
        arrays += array.tobytes(order)
        return {"values": [array.dtype.str, array.shape, order, start]}
    if hasattr(value, "keys"):
        if all(isinstance(key, str) for key in value):
            return {"fields": {key: encode(item, arrays) for key, item in value.items()}}
        return {"dict": [each(pair) for pair in value.items()]}
    raise ValueError(
        f"Cannot save a {type(value).__name__}: a model file holds commonspace's own estimators "
        "and plain data, never code such as a callable kernel."
    )


def decode(value: Any, arrays: bytes) -> Any:
    """Undo `encode`."""
    if isinstance(value, list):
        return [decode(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    [(kind, content)] = value.items()
    if kind == "fields":
        return {key: decode(item, arrays) for key, item in content.items()}
    if kind == "values":
        dtype, shape, order, start = content
        flat = np.frombuffer(arrays, dtype, math.prod(shape), start)  # It refuses objects.
        return flat.copy().reshape(shape, order=order)
    items = decode(content, arrays)
    match kind:
        case "dict":
            return dict(items)
        case "tuple":
            return tuple(items)
        case "range":
            return range(*items)
        case "slice":
            return slice(*items)
        case "objects":
            return np.fromiter(items, object)
        case "random":
            generator = np.random.RandomState()
            generator.set_state(tuple(items))
            return generator
    raise ValueError(f"There is no kind of value called {kind!r}.")
