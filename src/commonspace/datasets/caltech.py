"""Caltech-7: Gabor and wavelet features, computed from the images or read as published."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import scipy.fft
from joblib import cpu_count
from PIL import Image

from commonspace.core.errors import InputError
from commonspace.core.extras import require
from commonspace.datasets.dataset import Dataset
from commonspace.datasets.labelled import from_file

_ROWS, _COLUMNS = 384, 256
_ORIENTATIONS, _SCALES = 6, 4
_PUBLISHED_SHAPES = [(1474, 48), (1474, 40)]


@cache
def _log_gabor_bank() -> np.ndarray:
    """The filters' frequency responses, with the scale varying fastest."""
    v, u = np.meshgrid(np.fft.fftfreq(_ROWS), np.fft.fftfreq(_COLUMNS), indexing="ij")
    radius, angle = np.hypot(u, v), np.arctan2(-v, u)
    radius[0, 0] = 1
    low_pass = 1 / (1 + (radius / 0.4) ** 20)
    low_pass[0, 0] = 0
    bank = []
    for direction in np.arange(_ORIENTATIONS) * np.pi / _ORIENTATIONS:
        turn = np.angle(np.exp(1j * (angle - direction)))
        spread = np.exp(-(turn**2) / (2 * (np.pi / 7.2) ** 2))
        for wavelength in 3 * 2.1 ** np.arange(_SCALES):
            band = np.exp(-(np.log(radius * wavelength) ** 2) / (2 * np.log(0.55) ** 2))
            bank.append(band * low_pass * spread)
    return np.where(np.array(bank) < 1e-12, 0, bank).astype(np.float32)


def features(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """One image's 48 Gabor features and 40 wavelet moments."""
    require("wavelets", "Computing Caltech-7's features")
    import pywt

    with Image.open(path) as image:
        grey = image.convert("RGB").resize((_COLUMNS, _ROWS), Image.Resampling.BICUBIC).convert("L")
    levels = np.asarray(grey, np.float32) / 255
    spectrum = scipy.fft.fft2(levels)
    energies, means = [], []
    for response in _log_gabor_bank():
        amplitude = np.abs(scipy.fft.ifft2(spectrum * response, overwrite_x=True))
        energies.append(np.square(amplitude).sum(dtype=float))
        means.append(amplitude.mean(dtype=float))

    square = Image.fromarray(levels).resize((256, 256), Image.Resampling.BICUBIC)
    coarse = pywt.wavedec2(np.asarray(square, float).T, "coif1", mode="symmetric", level=4)[0]
    return np.array(energies + means), np.append(coarse.mean(axis=0), coarse.std(axis=0, ddof=1))


def recomputed(*images: Path) -> Dataset:
    """Each image's folder names its class."""
    with ThreadPoolExecutor(cpu_count()) as pool:
        gabor, moments = zip(*pool.map(features, images), strict=True)
    return Dataset.of({"gabor": gabor, "wm": moments}, [path.parent.name for path in images])


def published(path: str) -> Dataset:
    """The first two views of `Caltech101-7.mat`."""
    data = from_file(path=path)
    views = [data.view(name) for name in data.views][:2]
    if (shapes := [view.shape for view in views]) != _PUBLISHED_SHAPES:
        raise InputError(f"{path} should begin with views of {_PUBLISHED_SHAPES}, not {shapes}.")
    return Dataset.of({"gabor": views[0], "wm": views[1]}, data.y)
