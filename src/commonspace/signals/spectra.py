"""The transformer from the frames of waveforms to their spectra."""

from collections.abc import Sequence
from itertools import batched, pairwise
from numbers import Integral
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.utils.validation import check_is_fitted

from commonspace.core.errors import InputError
from commonspace.core.sklearn_private import Constraints, Interval
from commonspace.core.stored import Integers, Key
from commonspace.core.threads import side_by_side
from commonspace.core.views import LARGEST_VALUE
from commonspace.signals.pieces import FRAME, Chunk, Piece, Signal, in_chunks
from commonspace.signals.transformer import SignalTransformer

_SILENCE = 1e-30  # The power that stands in for none at all, which is -300 dB.
_RATE_TOLERANCE = 1e-4
# The envelope is made of the bins above this share of the spectrum. Its own spectrum lies below.
_ENVELOPE_SHARE = 1 / 8
_WINDOW_BINS = 3  # The window's own shape fills this many of the envelope's first bins.
_CHUNKS_AT_ONCE = 4


def band_edges(first: int, stop: int, count: int) -> np.ndarray:
    """The bins at which up to `count` bands begin, and `stop`. The bands widen in equal steps."""
    return np.unique(np.round(first + (stop - first) * np.linspace(0, 1, count + 1) ** 2)).astype(
        int
    )


def check_same_rate(signal: Signal, rate: float, whose: str) -> None:
    """Resampling would not do, since each recorder filters its highest frequencies differently."""
    if signal.rate is None or abs(signal.rate / rate - 1) > _RATE_TOLERANCE:
        raise InputError(
            f"{signal.name or 'The waveform'} is sampled at {signal.rate or 0:g} Hz, but {whose} "
            f"at {rate:g} Hz. Record at one rate, or fit a model for each."
        )


class Spectra(SignalTransformer):
    """Turn each frame of a waveform into a row, with two views for each channel.

    The first view has the channel's mean, and its power in bands of frequencies, in decibels. The
    second is the envelope spectrum, which shows how often impacts repeat, as in a damaged bearing.

    Parameters
    ----------
    n_bands : int, default=32
        The most bands of the spectrum. They reach to half the sampling rate, and widen as they go.
    n_envelope_bands : int, default=12
        The most bands of the envelope spectrum. They reach to a sixteenth of the sampling rate.

    Attributes
    ----------
    rate_ : float
        The samples in a second. Frames at any other rate are refused.
    frame_ : float
        A frame's length in seconds, which `cut_frames` takes.
    feature_names_in_ : ndarray of shape (n_channels,)
        The channels.

    Notes
    -----
    The second view is the squared envelope spectrum of the signal, after that has been whitened.
    The manual's page on waveforms has the details.

    References
    ----------
    R. B. Randall and J. Antoni, "Rolling element bearing diagnostics: A tutorial", Mechanical
    Systems and Signal Processing, 2011.

    Examples
    --------
    >>> import numpy as np
    >>> from commonspace import Spectra, cut_frames
    >>> hum = np.sin(2 * np.pi * 1000 * np.arange(8000) / 8000)
    >>> frames = cut_frames(hum, rate=8000, frame=0.128)
    >>> spectra = Spectra().fit(frames)
    >>> spectra.transform(frames).iloc[0, 1:33].idxmax()
    'channel 1 887-1004 Hz (dB)'
    >>> len(spectra.get_feature_names_out())
    44
    """

    _constraints: ClassVar[Constraints] = {
        "n_bands": [Interval(Integral, 1, 1000, closed="both")],
        "n_envelope_bands": [Interval(Integral, 1, 1000, closed="both")],
    }
    _column = FRAME

    rate_: Annotated[float, Key("rate")]
    frame_rows_: Annotated[int, Key("frame_rows")]
    edges_: Annotated[Integers, Key("edges")]  # of the bands, in bins
    envelope_edges_: Annotated[Integers, Key("envelope_edges")]

    def __init__(self, n_bands: int = 32, n_envelope_bands: int = 12) -> None:
        self.n_bands = n_bands
        self.n_envelope_bands = n_envelope_bands

    @property
    def frame_(self) -> float:
        return self.frame_rows_ / self.rate_

    def fit(self, X: Any, y: None = None) -> Self:
        """Learn the channels, the sampling rate and the frames' length.

        Parameters
        ----------
        X : DataFrame of shape (n_frames, 2)
            What `cut_frames` or `read_frames` returns.
        y : None, default=None
            Ignored.

        Returns
        -------
        self
        """
        self._start_fit()
        first = self._pieces(X)[0][0]
        if first.signal.rate is None:
            raise ValueError("Spectra takes the frames of waveforms. For runs, use Cycles.")
        self._learn_channels(first.signal)
        self.rate_, self.frame_rows_ = float(first.signal.rate), first.n_rows
        n_bins = first.n_rows // 2 + 1
        self.edges_ = band_edges(1, n_bins, self.n_bands)
        highest = int(_ENVELOPE_SHARE * n_bins)
        self.envelope_edges_ = band_edges(_WINDOW_BINS, highest, self.n_envelope_bands)
        by_view = {}
        for channel in self.feature_names_in_:
            spectrum, envelope = f"{channel} spectrum", f"{channel} envelope"
            by_view[spectrum] = [f"{channel} mean", *self._names(channel, self.edges_)]
            by_view[envelope] = self._names(envelope, self.envelope_edges_)
        self._learn_columns(by_view)
        return self

    def _names(self, title: str, edges: np.ndarray) -> list[str]:
        """A bin reaches half a step to each side. The digits suffice to tell any two apart."""
        step = 1 / self.frame_
        hertz = np.minimum((edges - 0.5) * step, self.rate_ / 2)
        decimals = max(0, int(np.ceil(-np.log10(step / 2))))
        return [f"{title} {a:.{decimals}f}-{b:.{decimals}f} Hz (dB)" for a, b in pairwise(hertz)]

    def transform(self, X: Any) -> pd.DataFrame:
        """Describe each frame. Only a few frames are in memory at a time.

        Parameters
        ----------
        X : DataFrame of shape (n_frames, 2)

        Returns
        -------
        pandas.DataFrame of shape (n_frames, n_columns)
            An estimator of ours whose `views` is None takes its views from this table.
        """
        check_is_fitted(self)
        pieces, index = self._pieces(X)
        self._check_frames(pieces)
        rows = []
        for chunks in batched(in_chunks(pieces), _CHUNKS_AT_ONCE, strict=False):
            rows += side_by_side(self._describe, chunks)
        return self._table(np.vstack(rows), index)

    def _check_frames(self, pieces: Sequence[Piece]) -> None:
        for signal in dict.fromkeys(piece.signal for piece in pieces):
            check_same_rate(signal, self.rate_, "the training recordings were")
        if others := {piece.n_rows for piece in pieces} - {self.frame_rows_}:
            raise InputError(
                f"These frames have {min(others):,} samples, but those of training had "
                f"{self.frame_rows_:,}. Cut them with frame={self.frame_!r}, or give read_frames "
                "the model."
            )

    def _describe(self, chunk: Chunk) -> np.ndarray:
        columns = []
        for position in chunk.signal.positions(list(self.feature_names_in_)):
            samples = np.ascontiguousarray(chunk.rows[:, position], float)
            frames = sliding_window_view(samples, self.frame_rows_)[chunk.starts]
            if not (frames.min() >= -LARGEST_VALUE and frames.max() <= LARGEST_VALUE):
                raise InputError(
                    f"{chunk.signal.name or 'The waveform'} has an empty or infinite sample in "
                    f"{chunk.signal.channels[position]!r}. Cut the recording there, or fill it in."
                )
            columns += self._describe_channel(frames)
        return np.column_stack(columns)

    def _describe_channel(self, frames: np.ndarray) -> list[np.ndarray]:
        """Return the means, the spectra and the envelope spectra. `frames` is overwritten."""
        n, edges = self.frame_rows_, self.edges_
        means, window = frames.mean(axis=1), np.hanning(n + 1)[:-1]
        frames -= means[:, None]
        # With this scale, the bins' powers add up to the signal's variance.
        frames *= window * np.sqrt(2 / (n * (window @ window)))
        bins = scipy.fft.rfft(frames, overwrite_x=True)[:, 1:]
        powers = np.add.reduceat(_power(bins), edges[:-1] - 1, axis=1) + _SILENCE

        # Every band gets the same loudness, so that a strong tone does not hide weak impacts.
        widths, lowest = np.diff(edges), self.envelope_edges_[-1]
        bins *= np.repeat(np.sqrt(widths / powers), widths, axis=1)
        length = scipy.fft.next_fast_len(bins.shape[1])
        envelopes = _power(scipy.fft.ifft(bins[:, lowest:].astype(np.complex64), length))
        envelopes /= envelopes.sum(axis=1, keepdims=True) + _SILENCE
        lines = _power(scipy.fft.rfft(envelopes)[:, :lowest])
        # Impacts give narrow lines, which a sum over the band would drown.
        strongest = np.maximum.reduceat(lines, self.envelope_edges_[:-1], axis=1) + _SILENCE
        return [means, 10 * np.log10(powers), 10 * np.log10(strongest, dtype=float)]


def _power(values: np.ndarray) -> np.ndarray:
    return np.asarray(values.real**2 + values.imag**2)
