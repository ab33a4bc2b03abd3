"""Reading a pickled array without running the code that a pickle can name."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from commonspace.core.errors import InputError

# NumPy keeps this function in a private module, which it renamed in version 2.
_EMPTY_ARRAY = np.empty(0).__reduce__()[0]
_ARRAY_PARTS = {
    ("numpy", "dtype"): np.dtype,
    ("numpy", "ndarray"): np.ndarray,
    ("numpy.core.multiarray", "_reconstruct"): _EMPTY_ARRAY,
    ("numpy._core.multiarray", "_reconstruct"): _EMPTY_ARRAY,
}


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ARRAY_PARTS:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}")
        return _ARRAY_PARTS[module, name]


def read_array(path: Path) -> np.ndarray:
    """The array of numbers in a pickle. A file that holds anything else is refused."""
    with path.open("rb") as file:
        try:
            array = _ArrayUnpickler(file).load()
        except (pickle.UnpicklingError, EOFError) as error:
            raise InputError(f"{path} is not a pickled array of numbers: {error}.") from error
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "biuf":
        raise InputError(f"{path} is not a pickled array of numbers.")
    return array
