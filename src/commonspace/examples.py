"""The files that the manual's examples start from. `commonspace example` writes them."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.io.atomic import atomic


def _csv(table: pd.DataFrame, *, index: bool) -> bytes:
    return str(table.to_csv(index=index, lineterminator="\n")).encode()


def pump() -> dict[str, bytes]:
    """Three made-up days of a pump. On the third, its bearing runs hot for an hour and a half."""
    rng, n_rows = np.random.default_rng(0), 3 * 1440
    times = pd.date_range("2026-03-02", periods=n_rows, freq="min", name="time")
    load = np.sin(2 * np.pi * np.arange(n_rows) / 170) + rng.normal(0, 0.15, n_rows)
    # Each sensor's mean, its response to the load, and its noise.
    sensors = {"flow": (32, 4, 0.3), "pressure": (5, -0.5, 0.05), "current": (11, 1.2, 0.1)}
    sensors["bearing_temp"] = (61, 2, 0.3)
    table = pd.DataFrame(
        {
            name: mean + gain * load + rng.normal(0, noise, n_rows)
            for name, (mean, gain, noise) in sensors.items()
        },
        times,
    )
    table.loc["2026-03-04 14:00":"2026-03-04 15:29", "bearing_temp"] += 6
    table = table.round(2)
    return {
        "normal.csv": _csv(table.loc[:"2026-03-03"], index=True),
        "today.csv": _csv(table.loc["2026-03-04"], index=True),
    }


def cancer() -> dict[str, bytes]:
    """scikit-learn's copy of the Wisconsin breast cancer data, with a column of labels."""
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer(as_frame=True)
    return {"cancer.csv": _csv(data.data.assign(label=data.target_names[data.target]), index=False)}


def fan() -> dict[str, bytes]:
    """The made-up sound of a fan. In the second recording, it whines from 4 to 6 seconds."""
    import soundfile

    rng, rate, files = np.random.default_rng(0), 16_000, {}
    for name, seconds, whine in ("healthy.wav", 30, 0), ("today.wav", 10, 0.02):
        t = np.arange(seconds * rate) / rate
        sound = 0.2 * np.sin(2 * np.pi * 120 * t) + rng.normal(0, 0.03, len(t))
        sound += whine * np.sin(2 * np.pi * 3000 * t) * (np.abs(t - 5) < 1)
        soundfile.write(content := io.BytesIO(), sound, rate, format="WAV")
        files[name] = content.getvalue()
    return files


def screws() -> dict[str, bytes]:
    """Real screw-tightening runs: the good ones of one half, and all of the other half."""
    from commonspace.datasets.download import download
    from commonspace.datasets.screws import halves, table_of
    from commonspace.experiments.config import composed, resolved
    from commonspace.experiments.folders import DATA

    paths = download(resolved(composed(["dataset=screws"]))["dataset"], DATA)
    first, second = halves(table_of(*paths))
    return {
        "good_runs.csv": _csv(first[first["result"] == "OK"], index=False),
        "new_runs.csv": _csv(second, index=False),
    }


EXAMPLES = {example.__name__: example for example in (pump, cancer, fan, screws)}


def write_example(name: str) -> list[str]:
    """Write the files into the current folder, and return their names. None is replaced."""
    files = EXAMPLES[name]()
    for path, content in zip(map(Path, files), files.values(), strict=True):
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} exists, and is not replaced. Use an empty folder.")
    for file, content in files.items():
        with atomic(Path(file)) as partial:
            partial.write_bytes(content)
    return list(files)
