"""SupCFA."""

from functools import partial

import numpy as np

from benchmarks.harness import config, dataset, duration, peak_megabytes, seconds, versus
from commonspace import SupCFA
from commonspace.experiments.study import Study
from commonspace.studies.crossmodal.baselines import Separate
from tests import literal_supcfa


def _training_fold():
    study = Study.of(config("method=supcfa"), dataset("wikipedia"))
    return study.data.rows(study.splits[0].train)


def wikipedia():
    """Fits on one Wikipedia training fold: 2,579 rows of 128 and 10 columns."""
    train = _training_fold()
    X, y, views = train.X, train.y, [train.view("image"), train.view("text")]
    setting = {"C1": 1e-3, "C2": 0.1, "h": 1.0}
    published = SupCFA([128, 10], 10, loss="published", max_iter=30, **setting).fit(X, y)
    steps = published.n_iter_
    slow = seconds(partial(literal_supcfa.fit, *views, y, d=10, iterations=steps, **setting))
    yield versus("the published form", seconds(partial(published.fit, X, y)), "cvxpy", slow)
    ours, theirs = (seconds(partial(m([128, 10]).fit, X, y)) for m in (SupCFA, Separate))
    yield versus("`SupCFA`, defaults", ours, "a LogisticRegression for each view", theirs)


def growth():
    """`SupCFA.fit` on that fold, and on ten noisy copies of it."""
    train = _training_fold()
    X, y = np.tile(train.X, (10, 1)), np.tile(train.y, 10)
    X += 0.3 * X.std(axis=0) * np.random.default_rng(0).normal(size=X.shape)
    forms = {
        "default": {},
        "published": {"loss": "published", "C1": 1e-3, "C2": 0.1},
        "RBF, 20 components": {"kernel": "rbf", "n_components": 20},
    }
    for name, form in forms.items():
        fits = [
            partial(SupCFA([128, 10], **form).fit, *rows) for rows in ((train.X, train.y), (X, y))
        ]
        small, large = map(seconds, fits)
        times = {"2,579 rows": duration(small), "25,790 rows": duration(large)}
        memory = " and ".join(str(peak_megabytes(fit)) for fit in fits)
        yield {"form": name, **times, "ratio": f"{large / small:.1f}", "peak MB": memory}


TABLES = [wikipedia, growth]
