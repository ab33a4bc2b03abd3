"""Saving and loading estimators, in a format that runs no code.

A model is a ZIP archive of `model.json` and `arrays.bin`. The JSON holds the format's version, the
estimator's public name, and its state (`core.state`) as `encoding` writes it.

The keys of that state are the format. Adding, removing or changing one after a release takes a new
`VERSION`, and a step in `upgrades`.
"""

import json
import os
import zipfile
from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

import commonspace
from commonspace.core.errors import InputError, StateError
from commonspace.core.estimator import Estimator
from commonspace.core.state import from_state, state_of
from commonspace.detection.stream import Stream
from commonspace.io.atomic import atomic
from commonspace.io.models import old_detector, old_monitor
from commonspace.io.models.encoding import decode, encode
from commonspace.io.models.upgrades import upgrade

VERSION = 4
STREAM, PIPELINE = "Stream", "Pipeline"


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write `model` to `path`. If that fails, an earlier file there is left as it was.

    Parameters
    ----------
    model : estimator, Pipeline or Stream
        One of commonspace's, fitted or not, or a `Pipeline` whose steps all are.
        Of a `TargetOnly`, save its `estimator_`.
    path : str or path-like
        The file to write.

    Raises
    ------
    ValueError
        If the model needs code: a callable kernel, a subclass, or another library's estimator.

    Examples
    --------
    >>> from commonspace import SVDD, save
    >>> save(SVDD().fit([[0, 1], [1, 0], [1, 1]]), "pump.model")
    """
    if isinstance(model, Stream):
        _write(STREAM, {"memory": model._memory(), "model": _inner(model._detector)}, path)
    elif type(model) is Pipeline:
        _write(PIPELINE, {"steps": [{"name": n} | _inner(step) for n, step in model.steps]}, path)
    else:
        _check_savable(model)
        _write(type(model).__name__, state_of(model), path)


def _inner(model: Any) -> dict[str, Any]:
    """An estimator that a stream or a pipeline holds."""
    _check_savable(model)
    return {"estimator": type(model).__name__, "state": state_of(model)}


def save_state(stream: Stream, path: Path) -> None:
    """Write the stream without its model, as `score --state` does."""
    _write(STREAM, {"memory": stream._memory(), "model": None}, path)


def load_state(path: Path, model: Any) -> Stream:
    """Return the stream that `save_state` or `save` wrote, going on with this model."""
    name, state = _read(path)
    if name != STREAM:
        raise InputError(f"{path} holds a {name}, and no state.")
    return _resumed(path, model, state["memory"])


def _resumed(path: str | os.PathLike[str], model: Any, memory: Any) -> Stream:
    try:
        return Stream._resumed(model, memory)
    except InputError as error:
        raise InputError(f"Cannot go on from the state {path}. {error}") from error
    except (KeyError, TypeError, IndexError) as error:
        raise InputError(f"The state {path} is damaged.") from error


def _write(name: str, state: Any, path: str | os.PathLike[str]) -> None:
    arrays = bytearray()
    document = {
        "format": VERSION,
        "commonspace": commonspace.__version__,
        "estimator": name,
        "state": encode(state, arrays),
    }
    text = json.dumps(document)
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr("model.json", text)
        archive.writestr("arrays.bin", arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path-like
        The file to read. No code in it is run.

    Returns
    -------
    estimator, Pipeline or Stream
        It gives the answers of the one that was saved. The exception is a `Monitor` of
        commonspace 0.3, which is fitted again on the training rows that it holds.

    Raises
    ------
    ValueError
        If the file is damaged, is no model, or has a newer format.

    Examples
    --------
    >>> from commonspace import SVDD, load, save
    >>> save(SVDD(nu=0.2), "pump.model")
    >>> load("pump.model")
    SVDD(nu=0.2)
    """
    name, state = _read(path)
    if name == PIPELINE:
        return _pipeline(path, state)
    if name != STREAM:
        return _estimator(path, name, state)
    if not (inner := state["model"]):
        raise InputError(f"{path} holds the state of `score --state`, and no model.")
    return _resumed(path, _estimator(path, inner["estimator"], inner["state"]), state["memory"])


def _pipeline(path: str | os.PathLike[str], state: Any) -> Pipeline:
    try:
        steps = [(str(step["name"]), step["estimator"], step["state"]) for step in state["steps"]]
    except (KeyError, TypeError, IndexError) as error:
        raise InputError(f"{path} is damaged, or is not a commonspace model.") from error
    return Pipeline([(name, _estimator(path, kind, inner)) for name, kind, inner in steps])


def _estimator(path: str | os.PathLike[str], name: Any, state: Any) -> Any:
    kind = _public_estimator(name)
    if kind is None:
        raise InputError(f"{path} is not a commonspace model: there is no estimator {name!r}.")
    try:
        if old_detector.holds_old_model(state):
            return old_detector.restore(state)
        if old_monitor.holds_training_rows(state):
            return old_monitor.restore(state)
        return from_state(kind, state)
    except StateError as error:
        raise InputError(f"{path} is damaged, or is not a commonspace model: {error}") from error


def _read(path: str | os.PathLike[str]) -> tuple[Any, Any]:
    """The estimator's name and its state, in the present format."""
    # A file that cannot be opened is not damaged, so that error is passed on as it is.
    with open(path, "rb") as file:  # noqa: PTH123
        try:
            with zipfile.ZipFile(file) as archive:
                document = json.loads(archive.read("model.json"))
                members = {n: archive.read(n) for n in archive.namelist() if n != "model.json"}
            if document["format"] <= VERSION:
                document, members = upgrade(document, members, VERSION)
                return document["estimator"], decode(document["state"], members["arrays.bin"])
        except Exception as error:  # Damage can surface as nearly any error.
            raise InputError(f"{path} is damaged, or is not a commonspace model.") from error
    raise InputError(
        f"{path} was saved by a newer commonspace ({document.get('commonspace')}, format "
        f"{document['format']}). This one reads up to format {VERSION}: please upgrade."
    )


def _public_estimator(name: Any) -> type[Estimator] | None:
    """The estimator that the package exports as `name`. A file can ask for no other class."""
    if name not in commonspace.__all__:
        return None
    found = getattr(commonspace, name)
    return found if isinstance(found, type) and issubclass(found, Estimator) else None


def _check_savable(model: Any) -> None:
    name = type(model).__name__
    if not hasattr(model, "fit"):
        raise ValueError(f"save takes an estimator and then a path; got a {name}.")
    ours = [base for base in type(model).__mro__ if _public_estimator(base.__name__) is base]
    if not ours and hasattr(model, "estimator_"):
        raise ValueError(f"Cannot save a {name}: save the model inside it, its estimator_.")
    if not ours:
        raise ValueError(f"Cannot save a {name}: a model file holds commonspace's own estimators.")
    if ours[0] is not type(model):
        parent = ours[0].__name__
        raise ValueError(
            f"Cannot save a {name}, which is a subclass of {parent}: a model file holds no code, "
            f"so it would come back as a plain {parent}. Use pickle or joblib for your own classes."
        )
