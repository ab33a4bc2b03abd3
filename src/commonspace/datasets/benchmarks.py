"""Readers for the public benchmark files. Each takes the paths that its config lists."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.io
import scipy.ndimage
from sklearn.datasets import load_breast_cancer

from commonspace.datasets.dataset import Dataset
from commonspace.datasets.labelled import from_file
from commonspace.io.images import read_grey

_ROBOT_TOKENS = 1 + 15 * 6
_ROWS_PER_DIGIT = 200
_SUBJECTS, _PHOTOGRAPHS = 40, 10


def breast_cancer() -> Dataset:
    """Ten measurements of cell nuclei: their mean, standard error and worst value."""
    data = load_breast_cancer()
    views = dict(zip(("mean", "error", "worst"), np.hsplit(data.data, 3), strict=True))
    rows = Dataset.of(views, data.target_names[data.target])
    return replace(rows, names=tuple(data.feature_names.tolist()))


def robot(*paths: Path) -> Dataset:
    """Each instance is a class name, then 15 time steps of three forces and three torques."""
    tables = [np.reshape(path.read_text().split(), (-1, _ROBOT_TOKENS)) for path in paths]
    parts = np.repeat([path.stem for path in paths], [len(table) for table in tables])
    table = np.vstack(tables)
    steps = table[:, 1:].astype(float).reshape(len(table), -1, 2, 3)
    force, torque = (steps[:, :, view].reshape(len(table), -1) for view in range(2))
    return Dataset.of({"force": force, "torque": torque}, table[:, 0], parts)


def spectf(train: Path, test: Path) -> Dataset:
    """The diagnosis, then 22 regions of the heart, alternately at rest and under stress."""
    tables = [np.loadtxt(path, delimiter=",", dtype=int) for path in (train, test)]
    parts = np.repeat(["train", "test"], [len(table) for table in tables])
    table = np.vstack(tables)
    return Dataset.of({"rest": table[:, 1::2], "stress": table[:, 2::2]}, table[:, 0], parts)


def ionosphere(path: Path) -> Dataset:
    """Seventeen radar returns as pairs of real and imaginary parts, then the class."""
    table = np.loadtxt(path, delimiter=",", dtype=str)
    values = table[:, :-1].astype(float)
    return Dataset.of({"real": values[:, ::2], "complex": values[:, 1::2]}, table[:, -1])


def mfeat(*paths: Path) -> Dataset:
    """One file for each view, with the digits in order and no label column."""
    views = {path.name.removeprefix("mfeat-"): np.loadtxt(path) for path in paths}
    return Dataset.of(views, np.repeat(np.arange(10), _ROWS_PER_DIGIT))


def matlab(path: Path, views: list[str]) -> Dataset:
    """A multi-view MATLAB file, with names for its views."""
    data = from_file(str(path))
    return replace(data, views=dict(zip(views, data.views.values(), strict=True)))


def wikipedia(features: Path, train: Path, test: Path, categories: Path) -> Dataset:
    """The square roots of the histograms, with the given training and test rows pooled."""
    file = scipy.io.loadmat(features)
    image, text = (np.sqrt(np.vstack([file[f"{v}_tr"], file[f"{v}_te"]])) for v in "IT")
    labels = np.concatenate([np.loadtxt(path, usecols=2, dtype=int) for path in (train, test)])
    names = np.array(categories.read_text().split())
    return Dataset.of({"image": image, "text": text}, names[labels - 1])


def orl(archive: Path) -> Dataset:
    """Each photograph's grey levels, and its horizontal and vertical Sobel responses."""
    names = [f"s{s + 1}/{k + 1}.pgm" for s in range(_SUBJECTS) for k in range(_PHOTOGRAPHS)]
    with zipfile.ZipFile(archive) as faces:
        grey = np.array([read_grey(faces.open(name)) for name in names])
    views = {"grey": grey}
    for name, axis in ("horizontal", 1), ("vertical", 0):
        views[name] = np.array([scipy.ndimage.sobel(image, axis) for image in grey])
    return Dataset.of(views, np.repeat(np.arange(1, _SUBJECTS + 1), _PHOTOGRAPHS))
