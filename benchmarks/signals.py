"""Cycles and waveforms."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv
import pyarrow.parquet
import scipy.io
import scipy.signal
import soundfile
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import config, duration
from commonspace import Cycles, Detector, Monitor, Spectra, cut_cycles, cut_frames, review
from commonspace.datasets.download import Remote, download, fetch
from commonspace.datasets.screws import halves, table_of

PROGRAM = Path(sys.executable).with_name("commonspace")
RATE = 48_000
BEARINGS_URL = "https://raw.githubusercontent.com/XiongMeijing/CWRU-1/06ee2dbb5a323ace727a1d6ba97421869c8540b5/Data"
BEARINGS = {
    "Normal/Normal_0.mat": "16bf48babcf1c7ac224bc1a81cd9eafdb27e42d5cf559761907e067e8eeadf3c",
    "48k_DE/B007_0.mat": "f392129bf3b43360b964d4e5b3479d0797d1647af8359934b0f56b9abab4739a",
    "48k_DE/IR007_0.mat": "daddef5f784879becdf8fefbe2453f11c3cfc8d061a2a671da2f546d1bb48460",
    "48k_DE/IR014_0.mat": "ca7113a900d9217aa5632e0dad4f8791caed4d314321daa011719e1bc99f3026",
}


def _knn(train, test, rate):
    """Minus the mean distance to five neighbours, with 0 at the leave-one-out threshold."""
    neighbours = NearestNeighbors(n_neighbors=5).fit(train)
    threshold = np.quantile(neighbours.kneighbors()[0].mean(axis=1), 1 - rate)
    return threshold - neighbours.kneighbors(test)[0].mean(axis=1)


def _padded(runs, length):
    curves = (piece.to_frame().to_numpy()[:length] for piece in runs["cycle"])
    return np.array([np.pad(curve, [(0, length - len(curve)), (0, 0)]) for curve in curves])


def _screw_scores(train, test):
    model = make_pipeline(Cycles(), Detector(false_alarm_rate=0.01)).fit(train)
    yield "`Cycles` and `Detector`", model.decision_function(test)
    length = max(piece.n_rows for piece in train["cycle"])
    A, B = _padded(train, length), _padded(test, length)
    A, B = (X.transpose(0, 2, 1).reshape(len(X), -1) for X in (A, B))
    scaler = StandardScaler().fit(A)
    yield "zero-padded curves and kNN", _knn(scaler.transform(A), scaler.transform(B), 0.01)
    detector = Detector([length] * 3, false_alarm_rate=0.01).fit(A)
    yield "zero-padded curves and `Detector`", detector.decision_function(B)


def screws():
    """The screws: fitted on the good runs of every other `id code`, and scored on the rest.

    The figures are the means of both ways round, with 1% false alarms asked for. We chose the
    features of `Cycles` on these same runs and on made-up ones, so expect less on others.
    """
    table = table_of(*download(config("dataset=screws")["dataset"], Path("data")))
    first, second = (cut_cycles(half, "run", time="time") for half in halves(table))
    rows = []
    for train, test in (first, second), (second, first):
        is_good = (test["result"] == "OK").to_numpy()
        for method, scores in _screw_scores(train[train["result"] == "OK"], test):
            f1 = f1_score(is_good, scores >= 0, average="macro")
            rows.append([method, roc_auc_score(is_good, scores), f1, np.mean(scores[is_good] < 0)])
    means = pd.DataFrame(rows).groupby(0, sort=False).mean()
    for method, auc, f1, alarms in means.itertuples():
        figures = {"AUC": f"{auc:.3f}", "macro-F1": f"{f1:.3f}", "false alarms": f"{alarms:.1%}"}
        yield {"method": method} | figures


def bearings():
    """Case Western Reserve University's bearings, fitted on the first half of the healthy file.

    Each damaged file is given the mean and the loudness of the healthy one.
    """
    files = [Remote(f"extra/bearings/{n}", f"{BEARINGS_URL}/{n}", h) for n, h in BEARINGS.items()]
    waves = {}
    for path in fetch(files, Path("data/raw/bearings")):
        variables = sorted(scipy.io.loadmat(path).items())
        waves[path.stem] = np.hstack([value for name, value in variables if name.endswith("time")])
    train, rest = np.array_split(waves.pop("Normal_0"), 2)
    model = make_pipeline(Spectra(), Monitor()).fit(cut_frames(train, RATE))
    for name, wave in waves.items():
        waves[name] = (wave - wave.mean(0)) / wave.std(0) * train.std(0) + train.mean(0)
    for name, wave in ({"the healthy half": rest} | waves).items():
        found = review(model, cut_frames(wave, RATE, frame=model[0].frame_))
        share = f"{found.rows['alarm'].mean():.1%}"
        yield {"recording": name, "frames in alarm": share, "incidents": len(found.incidents)}


def _machine(rng, seconds, impact, resonance):
    """Noise, two tones and a wavering load, and a ringing impact 162 times a second."""
    t = np.arange(seconds * RATE) / RATE
    white, other = rng.normal(size=(2, len(t)))
    x = 0.7 * white + scipy.signal.lfilter([0.15], [1, -0.95], other)
    x += np.sin(2 * np.pi * 30 * t) + 0.5 * np.sin(2 * np.pi * 720 * t)
    x *= 1 + 0.1 * np.sin(2 * np.pi * t / 3.1 + rng.uniform(0, 2 * np.pi))
    hits, times = np.zeros(len(t)), np.arange(0, seconds - 0.01, 1 / 162)
    hits[((times + rng.uniform(0, 1e-4, len(times))) * RATE).astype(int)] = impact
    ringing = np.exp(-1200 * t[:300]) * np.sin(2 * np.pi * resonance * t[:300])
    return x + scipy.signal.fftconvolve(hits, ringing)[: len(t)]


def _plain_spectra(x, length):
    return np.abs(scipy.signal.stft(x, nperseg=length, boundary=None, padded=False)[2]).T


def impacts():
    """A made-up bearing fault: the weakest impacts at which half of the frames alarm.

    Each model is fitted on 20 healthy seconds, for 5% false alarms. The peer is kNN on each frame's
    plain spectrum, and gets the better of amplitudes and logarithms. A `Monitor` also draws on the
    frames before, so the column for a `Detector` is the like-for-like one.
    """
    rng, amplitudes = np.random.default_rng(1), 0.2 * 2 ** np.arange(0, 5, 0.25)
    healthy = _machine(rng, 20, 0, 0)
    frames = cut_frames(healthy, RATE)
    spectra = Spectra().fit(frames)
    models = [kind().fit(spectra.transform(frames)) for kind in (Monitor, Detector)]
    plain = _plain_spectra(healthy, spectra.frame_rows_)[::2]  # No two of these overlap.
    for resonance in 2000, 7000, 15_000:
        least = np.full(4, np.inf)
        for amplitude in amplitudes[::-1]:
            x = _machine(rng, 4, amplitude, resonance)
            rows = spectra.transform(cut_frames(x, RATE, frame=spectra.frame_))
            new = _plain_spectra(x, spectra.frame_rows_)
            scores = [model.decision_function(rows) for model in models]
            scores += [_knn(plain, new, 0.05), _knn(np.log(plain), np.log(new), 0.05)]
            least[np.mean(np.less(scores, 0), axis=1) >= 0.5] = amplitude
        names = "`Spectra` and `Monitor`", "`Spectra` and `Detector`", "plain spectrum and kNN"
        found = (f"{value:.2f}" for value in (*least[:2], least[2:].min()))
        yield {"ringing at": f"{resonance:,} Hz"} | dict(zip(names, found, strict=True))


def _measured(folder, *words):
    start = time.perf_counter()
    # The command is started by a new, small process. Its peak would otherwise include our memory.
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
    script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    command = [sys.executable, "-S", "-c", script, PROGRAM, *words]
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    megabytes = int(done.stdout.split()[-1]) / (1e6 if sys.platform == "darwin" else 1e3)
    return f"{duration(time.perf_counter() - start)}, {megabytes:,.0f} MB"


def _write_sound(path, minutes):
    rng = np.random.default_rng(0)
    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as file:
        for _ in range(minutes):
            file.write(0.1 * rng.standard_normal(60 * RATE, np.float32))


def _write_runs(path, n_runs):
    rng, t, writer = np.random.default_rng(0), np.arange(500) / 500, None
    for first in range(0, n_runs, 1000):
        columns = {"run": np.arange(first, first + 1000).repeat(500), "time": np.tile(t, 1000)}
        for number, name in enumerate(["force", "travel", "current"], start=1):
            curves = rng.normal(1, 0.03, (1000, 1)) * np.sin(number * np.pi * t)
            columns[name] = (curves + rng.normal(0, 0.02, curves.shape)).round(3).ravel()
        table = pyarrow.table(columns)
        kind = pyarrow.csv.CSVWriter if path.suffix == ".csv" else pyarrow.parquet.ParquetWriter
        writer = writer or kind(path, table.schema)
        writer.write(table)
    writer.close()


def commands():
    """The commands' time and peak memory. `score` also writes the scores and the report."""
    cases = [(f"{n} minutes of 48 kHz sound", "x.wav", _write_sound, n, []) for n in (6, 60)]
    for n_runs, name in (1000, "x.csv"), (100_000, "x.csv"), (100_000, "x.parquet"):
        case = f"{n_runs:,} runs of 500 rows by 3, as {Path(name).suffix}"
        cases.append((case, name, _write_runs, n_runs, ["--cycle", "run"]))
    for case, name, write, size, options in cases:
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder, name), size)
            fit = _measured(folder, "fit", name, *options, "-o", "model")
            score = _measured(folder, "score", "model", name, "-o", "y.csv", "--report", "y.html")
        yield {"input": case, "`fit`": fit, "`score`": score}


TABLES = screws, bearings, impacts, commands
