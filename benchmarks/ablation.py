"""What each part of Monitor is worth."""

from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np

from commonspace import Monitor
from commonspace.detection.incidents import finder
from commonspace.detection.series import channels, model, regression, windows
from commonspace.detection.series.signals import Signals
from commonspace.studies.monitor.families import load_families
from commonspace.studies.monitor.measuring import measure
from tests.machines import HEALTHY

SEEDS = range(100, 110)
FIGURES = {  # each column's families, figure and format
    "alert F1": (["spacecraft", "nab", "servers", "skab", "tep", "batadal"], "alert_f1", ".2f"),
    "average precision": (["spacecraft", "nab", "servers", "tsb_ad"], "average_precision", ".2f"),
    "turbofan warning": (["turbofan"], "warning", ".0f"),
    "hot weeks": (["ett"], "hot_weeks_caught", ".0f"),
    "pump: false alarms": (["skab"], "healthy_alarms", ".2f"),
}


@contextmanager
def edited(edit):
    """Within the block, every fitted model goes through `edit`."""
    fit = model.SeriesModel.fit

    def fit_and_edit(*arguments):
        fitted, faulty_rows = fit(*arguments)
        return edit(fitted), faulty_rows

    with patch.object(model.SeriesModel, "fit", fit_and_edit):
        yield


def without_channels(is_dropped):
    def silenced(channel):
        never = np.full(len(channel.bars), np.inf)
        return replace(channel, bars=never, highs=never) if is_dropped(channel) else channel

    return edited(lambda fitted: replace(fitted, channels=list(map(silenced, fitted.channels))))


def with_field(part, name, value):
    """Give a field of a part of the model one value for every sensor."""

    def edit(fitted):
        values = np.full_like(getattr(getattr(fitted, part), name), value)
        return replace(fitted, **{part: replace(getattr(fitted, part), **{name: values})})

    return edited(edit)


PARTS = {
    "nothing": nullcontext,
    "summaries": partial(without_channels, lambda channel: channel.kind == "summary"),
    "shapes": partial(without_channels, lambda channel: channel.kind == "shape"),
    "residuals": partial(without_channels, lambda channel: channel.kind == "residual"),
    "windows over 256 rows": partial(without_channels, lambda channel: channel.length > 256),
    "the machine's signal": partial(without_channels, lambda channel: channel.kind == "machine"),
    "coincidences": partial(patch.object, model, "add_coincidences", lambda *_: None),
    "the range: gross readings and stays": partial(with_field, "ranges", "is_exempt", True),
    "stays": partial(with_field, "stays", "limits", np.inf),
    "frozen sensors": partial(with_field, "silence", "most_unchanged", 2**62),
    "the memory of recent distances": partial(patch.object, windows, "FADING", 1.0),
    "habits": partial(patch.object, finder, "_HABIT", np.inf),
    "compressing far values": partial(
        patch.object, Signals, "compressed", lambda _, signal: signal.astype(np.float32)
    ),
    "allowing for heavy tails": partial(patch.object, model, "heavy_tails", lambda _: 0),
    "allowing for coarse sensors": partial(patch.object, channels, "_RESOLUTION", 0),
    "allowing for drift in the regression": partial(patch.object, regression, "_DRIFT", 0),
}


def _on_healthy_machines():
    """How many short files have an incident, and the incidents in all the long ones."""
    n_noisy = n_incidents = 0
    for machine, n in HEALTHY.items():
        for seed in SEEDS:
            is_long = seed in SEEDS[:2]
            X = machine(np.random.default_rng(seed), 21 * n if is_long else n + n // 3)
            raised = Monitor().fit(X[:n]).review(X[n:], positions=True).incidents["raised"]
            n_noisy += bool((raised < n // 3).any())
            n_incidents += len(raised) * is_long
    return {"noisy short files": n_noisy, "incidents in long files": n_incidents}


def parts():
    """`Monitor` with each part switched off in turn, on all the series of every family.

    Alert F1 is for spacecraft, NAB, servers, SKAB, Tennessee Eastman and BATADAL. Average precision
    is for spacecraft, NAB, servers and TSB-AD. The last two columns are for the 22 kinds of healthy
    machine in `tests/machines.py`: 220 files a third as long as their training, and 44 files twenty
    times as long. Those counts include gross readings, which must be reported.
    """
    families = load_families().values()
    for name, switched_off in PARTS.items():
        with switched_off():
            found, healthy = measure(Monitor(), families), _on_healthy_machines()
        values = found[found["subset"] == "all"].set_index(["family", "figure"])["value"]
        row = {"without": name}
        for title, (names, figure, spec) in FIGURES.items():
            row[title] = "; ".join(format(values[family, figure], spec) for family in names)
        yield row | healthy


TABLES = [parts]
