"""`review`, which gives a pipeline's findings in the terms of its cycles or waveforms."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from commonspace.core.estimator import table_for
from commonspace.detection.detector import Detector
from commonspace.detection.review import Review, review_of
from commonspace.detection.sources import split_recordings
from commonspace.signals.cycle_review import CycleReview, review_cycles
from commonspace.signals.cycles import Cycles
from commonspace.signals.transformer import transformer_of


def can_review(model: Any) -> bool:
    is_pair = isinstance(model, Pipeline) and len(model) == 2
    return is_pair and transformer_of(model) is not None and isinstance(model[-1], Detector)


def review(model: Pipeline, X: Any) -> Review | CycleReview:
    """Judge new cycles or waveforms, as `commonspace score` does.

    Parameters
    ----------
    model : Pipeline
        Fitted, with the two steps `Cycles` and `Detector`, or `Spectra` and `Monitor`.
    X : DataFrame of shape (n_pieces, n_columns)
        The runs or the frames, as the first step takes them.

    Returns
    -------
    CycleReview or Review
        The first for runs. In the second, a row is a frame and a sensor is a band of frequencies,
        and each recording is judged by itself.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.pipeline import make_pipeline
    >>> from commonspace import Monitor, Spectra, cut_frames, review
    >>> healthy, today = np.random.default_rng(0).normal(size=(2, 80_000))
    >>> today[40_000:] += np.sin(2 * np.pi * 1000 * np.arange(40_000) / 8000)
    >>> model = make_pipeline(Spectra(), Monitor()).fit(cut_frames(healthy, 8000))
    >>> found = review(model, cut_frames(today, 8000, frame=model[0].frame_))
    >>> found.incidents["sensor"].tolist()
    ['channel 1 891-1016 Hz (dB)']
    """
    if not can_review(model):
        raise ValueError(
            "review takes a Pipeline of two steps: Cycles or Spectra, and then a Detector or a "
            "Monitor. For a table of readings, call the model's own review."
        )
    check_is_fitted(model)
    transformer, detector = model
    if isinstance(transformer, Cycles):
        return review_cycles(transformer, detector, X)
    table = transformer.transform(X)
    table.attrs = {}  # pandas would copy them for every column that is looked at.
    names = np.array([piece.signal.name for piece in transformer._pieces(X)[0]], object)
    has_several = len(set(names)) > 1
    sources = [
        replace(one, name=one.label or None, label=one.label if has_several else None)
        for one in split_recordings(table_for(detector, table), names)
    ]
    return review_of(detector, sources, positions=False)
