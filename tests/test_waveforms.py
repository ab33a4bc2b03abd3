"""Waveforms: their spectra, their files and the commands."""

import json
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.signal
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from sklearn.pipeline import make_pipeline

from commonspace import Monitor, MvDA, Spectra, cut_frames, read_frames, review
from commonspace.datasets.labelled import from_file
from commonspace.experiments.splits import make_splits
from test_cli import commonspace

RATE = 8000


def noise(seed, seconds, channels=1):
    return np.random.default_rng(seed).normal(0, 0.1, (seconds * RATE, channels))


def band_of(sensor):
    return [float(hertz) for hertz in sensor.split()[-3].split("-")]


@pytest.fixture(scope="module")
def model():
    return make_pipeline(Spectra(), Monitor()).fit(cut_frames(noise(0, 30), RATE))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@given(st.integers(0, 2**32), st.integers(64, 700))
def test_a_band_has_the_power_that_scipy_finds_between_its_frequencies(seed, length):
    x = 3 + np.random.default_rng(seed).normal(size=length).cumsum()
    [row] = Spectra().fit_transform(cut_frames(x, RATE, frame=length / RATE)).to_dict("records")
    hertz, density = scipy.signal.periodogram(x, RATE, "hann")
    assert row["channel 1 mean"] == pytest.approx(x.mean())
    bands = [name for name in row if name.endswith("(dB)") and "envelope" not in name]
    assert band_of(bands[-1])[1] == RATE / 2
    for name in bands[:-1]:  # SciPy halves the very last bin.
        low, high = band_of(name)
        power = density[(low < hertz) & (hertz < high)].sum() * RATE / length
        assert row[name] == pytest.approx(10 * np.log10(power))


def test_healthy_sound_is_healthy(model):
    assert review(model, cut_frames(noise(1, 20), RATE, frame=model[0].frame_)).healthy


@pytest.mark.parametrize(("fault", "hertz"), [("tone", 1500), ("beat", 122)])
def test_a_fault_is_named_by_its_band_and_time(model, fault, hertz):
    x, t = noise(2, 15)[:, 0], np.arange(15 * RATE) / RATE
    wave = np.sin(2 * np.pi * hertz * t) * (np.abs(t - 8) < 3)
    # The beat leaves the spectrum as it was, so that only the envelope can show it.
    x = x + 0.05 * wave if fault == "tone" else x * (1 + 0.8 * wave) / np.where(wave, 1.149, 1)
    [found] = review(model, cut_frames(x, RATE, frame=model[0].frame_)).incidents.itertuples()
    low, high = band_of(found.sensor)
    assert low < hertz < high and ("envelope" in found.view) == (fault == "beat")
    assert abs(found.start.total_seconds() - 5) < 1 and abs(found.end.total_seconds() - 11) < 1.2


@pytest.mark.parametrize(
    "change", [lambda x: 0 * x, lambda x: x + 1, lambda x: x.clip(-0.05, 0.05)]
)
def test_silence_an_offset_and_clipping_are_incidents(model, change):
    assert len(
        review(model, cut_frames(change(noise(3, 5)), RATE, frame=model[0].frame_)).incidents
    )


def matlab_7_3(path, x):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["X1_v"], file["fs"] = x.T, [[RATE]]
    with Path(path).open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def csv(path, x, times):
    pd.DataFrame({"Time": times, "a": x[:, 0], "b": x[:, 1]}).to_csv(path, index=False, sep=";")


WRITERS = {
    "x.wav": lambda path, x: soundfile.write(path, x, RATE, "PCM_16"),
    "x.WAV": lambda path, x: soundfile.write(path, x, RATE, "FLOAT", format="WAV"),
    "x.flac": lambda path, x: soundfile.write(path, x, RATE, "PCM_24"),
    "x.npy": np.save,
    "wide.npy": lambda path, x: np.save(path, x.T),
    "x.mat": lambda path, x: scipy.io.savemat(path, {"X9_a": x[:, 0], "X9_b": x[:, 1], "rpm": 9}),
    "new.mat": matlab_7_3,
    "x.csv": lambda path, x: csv(path, x, np.arange(len(x)) / RATE),
    "milliseconds.csv": lambda path, x: csv(path, x, np.arange(len(x)) * 1000 // RATE),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_rows(name, folder):
    x = np.round(noise(4, 1, 2) * 2**15) / 2**15
    WRITERS[name](name, x)
    rows = Spectra().fit_transform(read_frames(name, rate=RATE, frame=0.1))
    expected = Spectra().fit_transform(cut_frames(x, RATE, frame=0.1))
    assert rows.to_numpy() == pytest.approx(expected.to_numpy(), abs=0.01)


REFUSED = {
    "sampled at 16000 Hz, but the training": (
        "x.wav",
        lambda p: soundfile.write(p, noise(0, 1), 16_000),
    ),
    "sampled at 500 Hz": ("x.mat", lambda p: scipy.io.savemat(p, {"v": noise(0, 1), "Fs": 500})),
    "x.wav is empty": ("x.wav", lambda p: Path(p).touch()),
    "x.wav cannot be read": ("x.wav", lambda p: Path(p).write_text("RIFF and no more")),
    "x.mat cannot be read": ("x.mat", lambda p: Path(p).write_text("no MATLAB" * 30)),
    "has 100 sample.*one frame takes": ("x.npy", lambda p: np.save(p, np.ones(100))),
    "lacks the channel 'channel 1'": ("x.mat", lambda p: scipy.io.savemat(p, {"v": noise(0, 1)})),
    "empty or infinite sample": ("x.npy", lambda p: np.save(p, np.full(RATE, np.nan))),
    "alters its spectrum": ("x.mp3", lambda p: Path(p).write_text("ID3")),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_file_that_would_be_misread_is_refused(message, model, folder):
    name, write = REFUSED[message]
    write(name)
    with pytest.raises(ValueError, match=message):
        review(model, read_frames(name, model=model))


def test_the_times_of_a_table_must_fit_the_rate(folder):
    times = np.arange(RATE) / RATE
    for given_times, message in (
        (2 * times, "does not fit"),
        (times + (times > 0.5), "row 4003.*leaps"),
    ):
        csv("x.csv", noise(0, 1, 2), given_times)
        with pytest.raises(ValueError, match=message):
            read_frames("x.csv", rate=RATE)


def test_a_file_that_is_cut_off_is_read_with_a_note(folder):
    soundfile.write("x.wav", noise(0, 2), RATE)
    Path("x.wav").write_bytes(Path("x.wav").read_bytes()[:20_000])
    assert "cut off. The 1.25 s" in read_frames("x.wav").attrs["notes"][0]


def test_memory_does_not_grow_with_the_recording(folder):
    peaks = []
    for n_samples in 6_000_000, 18_000_000:
        soundfile.write("x.wav", np.zeros(n_samples, np.int16), 48_000)
        tracemalloc.start()
        Spectra().fit_transform(read_frames("x.wav"))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 8 * 12_000_000 / 2


def test_recordings_of_classes_are_split_whole_and_classified(folder):
    for seed in range(8):
        Path(label := f"sounds/{'ab'[seed % 2]}").mkdir(parents=True, exist_ok=True)
        soundfile.write(f"{label}/{seed}.wav", noise(seed, 1) * (1 + seed % 2), RATE)
    data, frames = from_file("sounds"), read_frames("sounds")
    options = {"test_size": 0.3, "given_split": False, "folds": 2, "group_equal_rows": False}
    files = frames["recording"].to_numpy()
    for split in make_splits(data, data.y, 0, splits=3, **options):
        for first, second in [(split.train, split.test), *split.folds]:
            assert not set(files[first]) & set(files[second])
    classifier = make_pipeline(Spectra(), MvDA()).fit(frames.iloc[split.train], data.y[split.train])
    assert classifier.score(frames.iloc[split.test], data.y[split.test]) > 0.95


def test_the_commands_tell_damaged_bearings_from_the_healthy_one(mirror, folder):
    files = mirror / "extra/bearings"
    healthy = scipy.io.loadmat(files / "Normal/Normal_0.mat")
    for name, half in ("first", slice(120_000)), ("second", slice(120_000, None)):
        scipy.io.savemat(f"{name}.mat", {k: v[half] for k, v in healthy.items() if "time" in k})
    assert "Channels: DE_time, FE_time" in commonspace("fit first.mat --rate 48000 -o m")
    said = commonspace(f"score m second.mat {files}/48k_DE -o s.csv --report r.html --json")
    shares = pd.read_csv("s.csv").groupby("recording", sort=False)["alarm"].mean()
    assert len(shares) == 4 and (shares[1:] > 0.99).all()
    assert {one["recording"] for one in json.loads(said)["incidents"]} == set(shares.index[1:])
    assert "Added" in commonspace("update m second.mat -o m")
