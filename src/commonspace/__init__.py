"""Learning from several views of the same things, as scikit-learn estimators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from commonspace.core.views import stack_views as stack_views
    from commonspace.crossmodal.cfa import CFA as CFA
    from commonspace.crossmodal.cfa import SupCFA as SupCFA
    from commonspace.detection.detector import Detector as Detector
    from commonspace.detection.monitor import Monitor as Monitor
    from commonspace.detection.review import Review as Review
    from commonspace.detection.stream import Stream as Stream
    from commonspace.discriminant.mvda import MvDA as MvDA
    from commonspace.io.models.archive import load as load
    from commonspace.io.models.archive import save as save
    from commonspace.io.signals.cycle_files import read_cycles as read_cycles
    from commonspace.io.signals.waveform_files import read_frames as read_frames
    from commonspace.oneclass.mssvdd import MSSVDD as MSSVDD
    from commonspace.oneclass.mssvdd import SSVDD as SSVDD
    from commonspace.oneclass.svdd import SVDD as SVDD
    from commonspace.oneclass.target import TargetOnly as TargetOnly
    from commonspace.recordings.reading import read_recordings as read_recordings
    from commonspace.signals.cutting import cut_cycles as cut_cycles
    from commonspace.signals.cutting import cut_frames as cut_frames
    from commonspace.signals.cycle_review import CycleReview as CycleReview
    from commonspace.signals.cycles import Cycles as Cycles
    from commonspace.signals.reviewing import review as review
    from commonspace.signals.spectra import Spectra as Spectra

__version__ = "0.4.0"

# Loaded on first use, so that a command's --help need not wait for scikit-learn and Numba.
_MODULES = {
    "CFA": "crossmodal.cfa",
    "SupCFA": "crossmodal.cfa",
    "MvDA": "discriminant.mvda",
    "Detector": "detection.detector",
    "Monitor": "detection.monitor",
    "Review": "detection.review",
    "Stream": "detection.stream",
    "read_recordings": "recordings.reading",
    "Cycles": "signals.cycles",
    "Spectra": "signals.spectra",
    "CycleReview": "signals.cycle_review",
    "cut_cycles": "signals.cutting",
    "cut_frames": "signals.cutting",
    "read_cycles": "io.signals.cycle_files",
    "read_frames": "io.signals.waveform_files",
    "review": "signals.reviewing",
    "load": "io.models.archive",
    "save": "io.models.archive",
    "MSSVDD": "oneclass.mssvdd",
    "SSVDD": "oneclass.mssvdd",
    "SVDD": "oneclass.svdd",
    "TargetOnly": "oneclass.target",
    "stack_views": "core.views",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'commonspace' has no attribute {name!r}")
    return getattr(import_module(f"commonspace.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
