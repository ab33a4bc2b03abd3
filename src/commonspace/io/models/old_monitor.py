"""Monitors that commonspace 0.3 saved, which are fitted again on the training rows that they hold.

Their own answers were wrong for gross faults, so this is the one case where loading changes them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np

from commonspace.core.state import from_state
from commonspace.core.stored import Key, Labels, attributes_from
from commonspace.core.views import Views
from commonspace.detection.conditions.context import Context
from commonspace.detection.conditions.model import Roles
from commonspace.detection.layout import Layout
from commonspace.detection.monitor import Monitor
from commonspace.detection.sample import Sample
from commonspace.detection.series.model import SeriesModel, in_order
from commonspace.detection.timing import Pace


@dataclass(frozen=True)
class _Training:
    layout: Annotated[Layout, Key("layout")]
    sample: Annotated[Sample, Key("sample")]  # Its last column is 1 where history restarted.
    step: Annotated[float | None, Key("step")]


@dataclass(frozen=True)
class _Fitted:
    """What `upgrades` keeps of such a monitor."""

    n_features_in_: Annotated[int, Key("n_features")]
    views_: Annotated[Views, Key("views")]
    n_normal_: Annotated[int, Key("n_normal")]
    n_empty_cells_: Annotated[int, Key("n_empty_cells")]
    feature_names_in_: Annotated[Labels, Key("feature_names", optional=True)]
    training: Annotated[_Training, Key("training")]


def holds_training_rows(state: Any) -> bool:
    fitted = state.get("fitted") if isinstance(state, Mapping) else None
    return isinstance(fitted, Mapping) and "training" in fitted


def restore(state: dict[str, Any]) -> Any:
    """`from_state` for a monitor that `holds_training_rows`."""
    monitor: Any = from_state(Monitor, state | {"fitted": None})
    attributes = attributes_from(_Fitted, state["fitted"], "fitted")
    training = attributes.pop("training")
    vars(monitor).update(attributes)
    rows, restarts = training.sample.table[:, :-1], training.sample.table[:, -1]
    unknown = np.full(len(rows), np.nan)
    context = Context(unknown, unknown, 1 - restarts)
    sample = replace(training.sample, table=np.hstack([rows, context.as_columns()]))
    pace = Pace.fit(np.array([0, training.step]) if training.step else None)
    monitor.model_, monitor.faulty_rows_ = SeriesModel.fit(
        training.layout, monitor.n_features_in_, sample, pace, Roles.none(), in_order(sample), None
    )
    monitor._keep_lineage(monitor.model_)
    return monitor
