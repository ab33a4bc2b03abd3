"""With `NUMBA_DISABLE_JIT=1` the solvers run as Python, and give the compiled answers.

Numba reads that variable on import, so this file also runs as a script in a process of its own.
"""

import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

from commonspace import MSSVDD, SVDD, SupCFA
from commonspace.oneclass.regularizers import OMEGAS
from commonspace.solvers.compilation import JIT_IS_DISABLED
from conftest import correlated_views

pytestmark = pytest.mark.xdist_group("no_jit")  # so that only one worker runs the script
WIDTHS = [5, 4]

# Python rounds a little differently, and a few steps do not magnify that.
mssvdd = partial(MSSVDD, WIDTHS, 2, beta=0.3, max_iter=3)

CASES = {
    "linear SVDD": (SVDD(), 30),
    "RBF SVDD": (SVDD(kernel="rbf"), 30),
    **{
        f"{variant} {name}": (mssvdd(variant=variant, regularizer=name), 20)
        for variant in ("linear", "kernel", "npt")
        for name in OMEGAS
    },
    "carried": (mssvdd(variant="npt", regularizer="omega5"), 60),
    "screened": (mssvdd(eta=1e-4), 1100),
    "SupCFA ovr": (SupCFA(WIDTHS, 2, max_iter=5), 30),
    "SupCFA published": (SupCFA(WIDTHS, 2, loss="published", max_iter=2), 30),
}


def scores(case):
    model, n_rows = CASES[case]
    X = correlated_views(np.random.default_rng(0), n_rows, WIDTHS)
    labels = X[:, 0].argsort().argsort() * 3 // n_rows
    return model.fit(X, labels).decision_function(X)


@pytest.fixture(scope="module")
def interpreted(tmp_path_factory):
    path = tmp_path_factory.mktemp("no_jit") / "scores.npz"
    command = [sys.executable, "-W", "error::RuntimeWarning", __file__, path]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    with np.load(path) as stored:
        return dict(stored)


@pytest.mark.filterwarnings("ignore:SupCFA did not converge")
@pytest.mark.parametrize("case", CASES)
def test_python_gives_the_compiled_scores(interpreted, case):
    assert interpreted[case] == pytest.approx(scores(case), abs=1e-8)


if __name__ == "__main__":
    assert JIT_IS_DISABLED
    np.savez(sys.argv[1], **{case: scores(case) for case in CASES})
