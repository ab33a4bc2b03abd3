"""The steps that turn a file of each older format into one of the next.

A step rewrites the JSON document and the archive's other members, and knows nothing of today's
classes. The names and numbers here describe files that exist, so they never follow the code.
"""

import copy
import io
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from commonspace.io.models.encoding import encode

Document = dict[str, Any]
Members = dict[str, bytes]


def upgrade(document: Document, members: Members, version: int) -> tuple[Document, Members]:
    """The contents of a file as format `version` would hold them."""
    for old in range(document["format"], version):
        document, members = _STEPS[old](document, members)
    return document | {"format": version}, members


def _replace_kinds(value: Any, replacements: Mapping[str, Callable[[Any], Any]]) -> Any:
    """`value` with each `{kind: content}` of the given kinds replaced, the innermost first."""
    if isinstance(value, list):
        return [_replace_kinds(item, replacements) for item in value]
    if not isinstance(value, dict):
        return value
    [(kind, content)] = value.items()
    if isinstance(content, dict):
        content = {name: _replace_kinds(item, replacements) for name, item in content.items()}
    else:
        content = _replace_kinds(content, replacements)
    return replacements[kind](content) if kind in replacements else {kind: content}


def _from_format_1(document: Document, members: Members) -> tuple[Document, Members]:
    """Format 1 gave each array a `.npy` member. Format 2 joins their bytes in one."""
    arrays = bytearray()

    def move(number: int) -> Any:
        member = io.BytesIO(members[f"{number}.npy"])
        return encode(np.lib.format.read_array(member, allow_pickle=False), arrays)

    model = _replace_kinds(document["model"], {"array": move})
    return document | {"model": model}, {"arrays.bin": bytes(arrays)}


# For each class that format 2 named, the fields whose key in format 3 is another word.
_RENAMED_FIELDS: dict[str, dict[str, str]] = {
    "Views": {},
    "Scaler": {},
    "Kernel": {},
    "KernelMap": {},
    "ViewMap": {},
    "Scatter": {"thin": "is_factor"},
    "Statistics": {"within": "within_scatter", "peak": "peak_scatter"},
    "Solved": {"H": "solved_sums", "P": "class_products"},
    "Solution": {},
    "GapFiller": {},
    "ViewModel": {"constant": "constant_columns"},
    "Agreement": {},
    "Evidence": {},
    "Calibration": {"z": "normal_terms", "complete": "normal_strangeness"},
}

# The constants that every model of formats 1 and 2 scored with, but did not store.
_IMPLIED_CONSTANTS: dict[str, dict[str, Any]] = {
    "Kernel": {"flush_level": 1e-17},
    "Statistics": {"rounding": 1e-12},
    "GapFiller": {"neighbours": 3},
    "ViewModel": {
        "n_components": 20,
        "residual_floor": 2e-5,
        "distance_floor": 2.5e-4,
        "move_tolerance": 1e-7,
        "value_limit": 1e100,
    },
    "Evidence": {"n_components": 20, "pair_floor": 1e-3},
    "Calibration": {
        "sharpness": 2.0,
        "term_limit": 300.0,
        "moved_constant_penalty": 100.0,
        "enough_alike": 200,
    },
}
_IMPLIED_CUTOFFS = {
    "least_ridge": 1e-10,
    "least_scatter": 1e-300,
    "least_ratio": 1e-12,
    "greatest_ratio": 1 - 1e-15,
}

_SPHERE = "C nu kernel sigma standardize solver"
_SUBSPACE = f"{_SPHERE} n_components regularizer beta eta max_iter variant"
_FACTORS = "views n_components kernel sigma standardize"

# For each estimator of format 2, its parameters and the attribute that showed it to be fitted.
_ESTIMATORS = {
    "SVDD": (_SPHERE, "offset_"),
    "SSVDD": (_SUBSPACE, "offset_"),
    "MSSVDD": (f"{_SUBSPACE} views decision", "offset_"),
    "CFA": (_FACTORS, "components_"),
    "SupCFA": (f"{_FACTORS} C1 C2 h loss max_iter", "components_"),
    "MvDA": ("views n_components ridge", "statistics_"),
    "Detector": ("views false_alarm_rate random_state", "calibration_"),
}

_FITTED_KEYS = {
    "n_features_in_": "n_features",
    "feature_names_in_": "feature_names",
    "views_": "views",
    "classes_": "classes",
    "maps_": "maps",
    "components_": "components",
    "center_": "centre",
    "offset_": "offset",
    "dual_coef_": "dual_coef",
    "coef_": "coef",
    "intercept_": "intercept",
    "objective_history_": "objective_history",
    "n_iter_": "n_iter",
    "scaler_": "scaler",
    "kernel_": "kernel",
    "support_points_": "support_points",
    "support_weights_": "support_weights",
    "squared_norm_": "squared_norm",
    "sample_shape_": "sample_shape",
    "statistics_": "statistics",
    "cache_": "view_solutions",
    "solved_for_": "solved_for",
    "solution_": "solution",
    "n_empty_cells_": "n_empty_cells",
    "n_normal_": "n_normal",
    "fillers_": "gap_fillers",
    "evidence_": "evidence",
    "calibration_": "calibration",
}


def _from_format_2(document: Document, members: Members) -> tuple[Document, Members]:
    """Format 2 held objects under their class and attribute names, and no constants."""
    replacements = {kind: partial(_keyed_fields, kind) for kind in _RENAMED_FIELDS}
    [(name, attributes)] = _replace_kinds(document["model"], replacements).items()
    parameter_names, marker = _ESTIMATORS[name]
    is_fitted = marker in attributes
    parameters = {key: attributes.pop(key) for key in parameter_names.split()}
    if name in ("SSVDD", "MSSVDD"):
        parameters["boundary"] = "sphere"
    # A failed fit left some of these on an estimator that was not fitted. They are dropped.
    fitted = {key: attributes.pop(old) for old, key in _FITTED_KEYS.items() if old in attributes}
    if name == "Detector" and is_fitted:  # See `old_detector`.
        model = {key: fitted.pop(key) for key in ("gap_fillers", "evidence", "calibration")}
        fitted["model"] = {"fields": model | {"views": fitted["views"]}}
        fitted["faulty_rows"] = {"values": ["<i8", [0], "C", 0]}
    if name == "MvDA":
        fitted["cutoffs"] = {"fields": _IMPLIED_CUTOFFS}
    if name == "SupCFA" and is_fitted:
        fitted |= _untrained_probabilities(len(fitted["components"]), parameters["h"])
    output = attributes.pop("_sklearn_output_config", {"dict": []})
    state = {
        "parameters": {"fields": parameters},
        "fitted": {"fields": fitted} if is_fitted else None,
        "output": dict(output["dict"]).get("transform"),
        "extras": {"fields": attributes},
    }
    header = {key: value for key, value in document.items() if key != "model"}
    return header | {"estimator": name, "state": {"fields": state}}, members


def _untrained_probabilities(n_views: int, margin: float) -> dict[str, Any]:
    """A SupCFA's file has no rows to calibrate on: a typical sharpness, and no readouts."""
    return {
        "calibration": {"fields": {"sharpness": [2.5 / margin] * n_views, "pooling": 0.0}},
        "retrieval": {"fields": {"readouts": None, "pooling": 0.0, "cosine_weight": 0.01}},
    }


def _keyed_fields(kind: str, fields: dict[str, Any]) -> Any:
    keyed = {_RENAMED_FIELDS[kind].get(name, name): value for name, value in fields.items()}
    return {"fields": keyed | _IMPLIED_CONSTANTS.get(kind, {})}


def _from_format_3(document: Document, members: Members) -> tuple[Document, Members]:
    """A Detector had no ranges. Of a Monitor only the training rows are kept: see `old_monitor`."""
    document = copy.deepcopy(document)
    fitted = document["state"]["fields"]["fitted"]
    _add_scalings(document["estimator"], document["state"]["fields"])
    if document["estimator"] == "Monitor":
        document["state"]["fields"]["parameters"]["fields"] |= {"inputs": None, "angles": None}
    if fitted and document["estimator"] == "Detector":
        model = fitted["fields"]["model"]["fields"]
        if "evidence" not in model:  # That of an earlier format has none, and needs none.
            model["ranges"] = None
            model["burst"] = 1.0 + model["terms"]["fields"]["memory"]["fields"]["reach"]
    if fitted and document["estimator"] == "Monitor":
        fields = fitted["fields"]
        model, series = fields.pop("model")["fields"], fields.pop("series")["fields"]
        training = {"layout": model["layout"], "sample": series["sample"], "step": series["step"]}
        fields["training"] = {"fields": training}
        del fields["faulty_rows"]
    return document, members


def _add_scalings(estimator: str, state: dict[str, Any]) -> None:
    """Before format 4, all views were standardised or none was, and MvDA had one ridge."""
    parameters = state["parameters"]["fields"]
    standardize = parameters.setdefault("standardize", True)
    if not state["fitted"] or estimator == "Monitor":
        return
    fields = state["fitted"]["fields"]
    n_views = len(fields["views"]["fields"]["names"]["tuple"])
    kind = "standardized" if standardize else "unscaled"
    if estimator != "Detector":
        fields["scalings"] = [{"fields": {"kind": kind, "wild": None, "counts": None}}] * n_views
    elif "evidence" not in (model := fields["model"]["fields"]):
        model["kinds"] = {"fields": {"by_view": [kind] * n_views, "counted": []}}
    if estimator == "MvDA":
        ridge, fields["solved_components"] = fields.pop("solved_for")["tuple"]
        fields["solved_ridges"], fields["chosen_ridges"] = [ridge] * n_views, [0.01] * n_views


_STEPS = {1: _from_format_1, 2: _from_format_2, 3: _from_format_3}
