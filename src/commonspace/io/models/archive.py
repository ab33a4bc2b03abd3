"""Saving and loading estimators, in a format that runs no code.

A model is a ZIP archive of `model.json` and `arrays.bin`. The JSON holds the format's version and
the estimator's attributes. Lists, numbers and text stand for themselves, and every other value is
an object with one key, which names its kind. An array gives its type, shape and order, and where
its bytes start. Format 1 differed only in giving each array a `.npy` member of its own.

Attribute names are part of the format. Changing one takes a new `VERSION`, and a step in `load`
that upgrades older files.
"""

import json
import math
import os
import zipfile
from importlib import import_module
from typing import Any

import numpy as np

import commonspace
from commonspace.core.errors import InputError
from commonspace.io.atomic import atomic

VERSION = 2

_CLASSES = {
    "SVDD": "oneclass.svdd",
    "SSVDD": "oneclass.mssvdd",
    "MSSVDD": "oneclass.mssvdd",
    "Detector": "detection.detector",
    "CFA": "crossmodal.cfa",
    "SupCFA": "crossmodal.cfa",
    "MvDA": "discriminant.mvda",
    "Scatter": "discriminant.scatter",
    "Solution": "discriminant.solution",
    "Solved": "discriminant.solution",
    "Statistics": "discriminant.statistics",
    "Agreement": "detection.agreement",
    "Evidence": "detection.evidence",
    "ViewModel": "detection.novelty",
    "Calibration": "detection.calibration",
    "GapFiller": "detection.gaps",
    "Kernel": "core.kernels",
    "KernelMap": "core.kernels",
    "ViewMap": "core.kernels",
    "Scaler": "core.rows",
    "Views": "core.views",
}


def _class(name: str) -> Any:
    return getattr(import_module(f"commonspace.{_CLASSES[name]}"), name)


def _encode(value: Any, arrays: bytearray) -> Any:
    def each(values: Any) -> list[Any]:
        return [_encode(item, arrays) for item in values]

    name = type(value).__name__
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return each(value)
    if isinstance(value, tuple):
        return {"tuple": each(value)}
    if isinstance(value, range | slice):
        return {name: each([value.start, value.stop, value.step])}
    if hasattr(value, "keys") and not hasattr(value, "__array__"):
        return {"dict": [each(item) for item in value.items()]}
    if isinstance(value, np.random.RandomState):
        return {"random": each(value.get_state())}
    if hasattr(value, "__array__"):
        if (array := np.asarray(value)).dtype == object:
            return {"objects": each(array)}
        order: Any = "F" if array.flags.f_contiguous else "C"  # It decides how products round.
        start = len(arrays)
        arrays += array.tobytes(order)
        return {"values": [array.dtype.str, array.shape, order, start]}
    if name in _CLASSES and type(value) is _class(name):
        attributes = {key: _encode(item, arrays) for key, item in value.__getstate__().items()}
        return {name: attributes}
    raise ValueError(
        f"Cannot save a {name}: a model file holds commonspace's own estimators and plain data, "
        "never code such as a callable kernel."
    )


def _decode(value: Any, archive: zipfile.ZipFile, arrays: bytes) -> Any:
    if isinstance(value, list):
        return [_decode(item, archive, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    [(kind, content)] = value.items()
    if kind == "values":
        dtype, shape, order, start = content
        flat = np.frombuffer(arrays, dtype, math.prod(shape), start)  # It refuses objects.
        return flat.copy().reshape(shape, order=order)
    if kind == "array":
        with archive.open(f"{content}.npy") as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            member.read()  # Reaching the end is what checks the CRC.
        return array
    if kind in _CLASSES:
        instance = object.__new__(_class(kind))
        vars(instance).update(
            {key: _decode(item, archive, arrays) for key, item in content.items()}
        )
        return instance
    items = _decode(content, archive, arrays)
    if kind == "random":
        (generator := np.random.RandomState()).set_state(tuple(items))
        return generator
    if kind == "objects":
        return np.fromiter(items, object)
    if kind in ("range", "slice"):
        return (range if kind == "range" else slice)(*items)
    return {"tuple": tuple, "dict": dict}[kind](items)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write `model` to `path`. If that fails, an earlier file there is left as it was."""
    arrays = bytearray()
    if not hasattr(model, "fit"):
        raise ValueError(f"save takes an estimator and then a path; got a {type(model).__name__}.")
    header = {"format": VERSION, "commonspace": commonspace.__version__}
    text = json.dumps(header | {"model": _encode(model, arrays)})
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr("model.json", text)
        archive.writestr("arrays.bin", arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote."""
    with open(path, "rb") as file:  # noqa: PTH123
        try:
            with zipfile.ZipFile(file) as archive:
                document = json.loads(archive.read("model.json"))
                if document["format"] <= VERSION:
                    [(kind, attributes)] = document["model"].items()
                    arrays = archive.read("arrays.bin") if document["format"] > 1 else b""
                    model = {kind: attributes}
                    return _decode(model, archive, arrays)
        except Exception as error:  # Damage can surface as nearly any error.
            raise InputError(f"{path} is damaged, or is not a commonspace model.") from error
    raise InputError(
        f"{path} was saved by a newer commonspace ({document.get('commonspace')}, format "
        f"{document['format']}). This one reads up to format {VERSION}: please upgrade."
    )
