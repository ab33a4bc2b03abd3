"""The one form that every data set takes."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from commonspace.core.errors import InputError
from commonspace.core.views import stack_views
from commonspace.io.atomic import atomic

TRAIN, CALIBRATION = "train", "calibration"
"""The parts of a time series that are given to fit on, and to set thresholds on."""


def label_of(value: Any) -> str:
    """One spelling for a class: `Normal` is `normal`, and `1.0` is `1`."""
    whole, mark, fraction = str(value).strip().casefold().replace(",", ".").partition(".")
    is_integer = mark and whole.lstrip("-").isdigit() and not fraction.strip("0")
    return whole if is_integer else str(value).strip().casefold()


@dataclass(frozen=True)
class Dataset:
    """Labelled rows of several views, side by side."""

    X: np.ndarray
    y: np.ndarray  # class labels, as text
    views: dict[str, int]  # each view's width, in the order of the columns
    parts: np.ndarray  # the file that each row came from; "test" marks a given test set
    name: str = ""
    target: tuple[str, ...] = ()  # the labels that one-class methods describe
    joined: tuple[int, ...] = ()  # the views' widths before they were concatenated
    names: tuple[str, ...] = ()  # of the columns, if the source has any
    times: pd.DatetimeIndex | None = None  # of the rows; a `Monitor` starts afresh after a gap
    groups: np.ndarray | None = None  # Rows with the same number stay on one side of every split.
    # The fitted `Cycles` or `Spectra` that made the rows. It is not saved with them.
    transformer: Any = None

    @classmethod
    def of(
        cls, views: Mapping[str, ArrayLike], y: ArrayLike, parts: ArrayLike | None = None
    ) -> Self:
        X, widths = stack_views(list(views.values()))
        y = np.asarray(y).astype(str)
        origin = np.full(len(y), "all") if parts is None else np.asarray(parts, dtype=str)
        return cls(np.ascontiguousarray(X, float), y, dict(zip(views, widths, strict=True)), origin)

    @property
    def columns(self) -> dict[str, list[str]]:
        """Each view's column names: the source's, or else those such as `force_1`."""
        if not self.names:
            return {v: [f"{v}_{j + 1}" for j in range(width)] for v, width in self.views.items()}
        names = iter(self.names)
        return {view: [next(names) for _ in range(width)] for view, width in self.views.items()}

    def _names_of(self, views: Sequence[str]) -> tuple[str, ...]:
        columns = self.columns
        return tuple(name for view in views for name in columns[view])

    @property
    def classes(self) -> list[str]:
        """The labels in order. Whole numbers go by their value, so 10 comes after 2."""
        labels = np.unique(self.y).tolist()
        return sorted(labels, key=lambda label: (0, int(label)) if label.isdecimal() else (1, 0))

    @property
    def is_target(self) -> np.ndarray:
        return np.isin(self.y, self.target)

    @property
    def present(self) -> np.ndarray:
        """(rows, views): whether the row has the view."""
        starts = np.cumsum([0, *self.views.values()])[:-1]
        return ~np.isnan(self.X[:, starts].reshape(len(self.X), len(starts), -1)[:, :, 0])

    @property
    def checksum(self) -> str:
        """The SHA-256 of everything that a result can depend on."""
        digest = hashlib.sha256(repr((self.X.shape, self.views, self.target)).encode())
        digest.update(np.ascontiguousarray(self.X).data)
        digest.update(repr((self.y.tolist(), self.parts.tolist())).encode())
        if self.groups is not None:
            digest.update(repr(self.groups.tolist()).encode())
        if self.times is None:
            return digest.hexdigest()
        steps = np.diff(self.times.as_unit("us").asi8)
        return hashlib.sha256(digest.hexdigest().encode() + steps.tobytes()).hexdigest()

    def target_or_outlier(self) -> np.ndarray:
        """Each row's side in a one-class experiment, which needs rows on both."""
        if self.is_target.all() or not self.is_target.any():
            raise InputError(
                "A one-class experiment needs target rows and other rows. Set dataset.target to "
                f"some of the labels: {', '.join(np.unique(self.y)[:30])}."
            )
        return np.where(self.is_target, "target", "outlier")

    def view(self, name: str) -> np.ndarray:
        if name not in self.views:
            raise InputError(
                f"{self.name} has no view {name!r}. Its views are: {', '.join(self.views)}."
            )
        start = sum(list(self.views.values())[: list(self.views).index(name)])
        return self.X[:, start : start + self.views[name]]

    def rows(self, index: np.ndarray) -> Self:
        times = None if self.times is None else self.times[index]
        groups = None if self.groups is None else self.groups[index]
        rows = replace(self, X=self.X[index], y=self.y[index], parts=self.parts[index])
        return replace(rows, times=times, groups=groups)

    def with_groups(self, names: ArrayLike) -> Self:
        return replace(self, groups=pd.factorize(np.asarray(names), use_na_sentinel=False)[0])

    def with_times(self, times: ArrayLike) -> Self:
        return replace(self, times=pd.DatetimeIndex(times))

    def with_views(self, names: Sequence[str]) -> Self:
        X = np.hstack([self.view(name) for name in names])
        widths = {name: self.views[name] for name in names}
        return replace(self, X=X, views=widths, names=self._names_of(names))

    def flattened(self) -> Self:
        """With each view's image as one long vector."""
        width = int(np.prod(self.X.shape[2:]))
        views = {name: height * width for name, height in self.views.items()}
        return replace(
            self,
            X=self.X.reshape(len(self.X), -1),
            views=views,
            names=self.names if width == 1 else (),
        )

    def as_modality(self, modality: str) -> Self:
        """These data with `all` views, with them `concatenated`, or with one view alone."""
        if modality == "all":
            return self
        if modality == "concatenated":
            joined, names = tuple(self.views.values()), self._names_of(list(self.views))
            return replace(self, views={modality: self.X.shape[1]}, joined=joined, names=names)
        return self.with_views([modality])

    def save(self, path: Path) -> None:
        """Write the data set. The same data give the same bytes."""
        path.parent.mkdir(parents=True, exist_ok=True)
        about = {"views": self.views, "name": self.name, "target": self.target, "names": self.names}
        arrays: dict[str, Any] = {"X": self.X, "y": self.y, "parts": self.parts}
        if self.groups is not None:
            arrays["groups"] = self.groups
        if self.times is not None:
            times = self.times
            if times.tz is not None:  # NumPy has no time zones, so the array is in UTC.
                about["time_zone"], times = str(times.tz), times.tz_convert(None)
            arrays["times"] = times.to_numpy()
        with atomic(path) as scratch:
            np.savez(scratch, **arrays, about=json.dumps(about))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            about = json.loads(file["about"].item())
            rows = file["X"], file["y"], about["views"], file["parts"]
            times = pd.DatetimeIndex(file["times"]) if "times" in file else None
            groups = file.get("groups")
        if times is not None and "time_zone" in about:
            times = times.tz_localize("UTC").tz_convert(about["time_zone"])
        names = tuple(about.get("names", ()))
        target = tuple(about["target"])
        return cls(*rows, about["name"], target, names=names, times=times, groups=groups)
