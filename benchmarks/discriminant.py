"""MvDA's updates."""

import copy
from functools import partial

import numpy as np

from benchmarks.harness import dataset, generated, peak_megabytes, seconds, versus
from commonspace import MvDA
from commonspace.studies.discriminant.task import held_bytes
from tests.dense_mvda import DenseMvDA


def _updating(model, method, *arguments):
    """The time of an update, until the model can predict. Updates change no array in place."""
    return seconds(lambda: getattr(copy.copy(model), method)(*arguments).components_)


def _dense(data, names):
    views = [(np.atleast_3d(np.ascontiguousarray(data.view(name))), data.y) for name in names]
    return seconds(partial(DenseMvDA, views, 0.01))


def mfeat():
    """On mfeat: 2,000 rows of six views. A dense refit solves the full generalised eigenproblem."""
    data = dataset("mfeat")
    names, model = list(data.views), MvDA(list(data.views.values())).fit(data.X, data.y)
    whole = _dense(data, names)
    for name in "mor", "pix":
        others = [view for view in names if view != name]
        five = copy.copy(model).remove_views(names.index(name))
        case = f"{name} ({data.views[name]} columns)"
        yield versus(
            f"add {case}",
            _updating(five, "add_views", data.view(name), data.y),
            "dense refit",
            whole,
        )
        deleting = _updating(model, "remove_views", names.index(name))
        yield versus(f"delete {case}", deleting, "dense refit", _dense(data, others))


def images():
    """On the ORL images: the last 40 of 400 samples arrive."""
    data = dataset("orl_images")
    for case, last in (
        ("one of each class", np.arange(400) % 10 == 9),
        ("four new classes", np.arange(400) >= 360),
    ):
        model = MvDA(list(data.views.values())).fit(data.X[~last], data.y[~last])
        ours = _updating(model, "partial_fit", data.X[last], data.y[last])
        held = held_bytes(model.fit(data.X, data.y))
        share = {"model / (data + model)": f"1 / {(data.X.nbytes + held) / held:.1f}"}
        yield versus(case, ours, "dense 2DMvDA", _dense(data, data.views)) | share


def streaming():
    """Streaming chunks of 2,000 rows of 600 columns."""

    def stream(chunks):
        model = MvDA([200, 200, 200])
        for seed in range(chunks):
            model.partial_fit(generated(2000, 600, seed), np.arange(2000) % 10)
        return model.components_

    for chunks in 5, 50:
        yield {"rows": f"{2000 * chunks:,}", "peak MB": peak_megabytes(partial(stream, chunks))}


TABLES = [mfeat, images, streaming]
