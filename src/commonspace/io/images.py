"""Reading a person's folder of images."""

from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps

from commonspace.core.errors import InputError
from commonspace.io.tables.limits import MOST_CELLS


def read_grey(source: Path | IO[bytes]) -> np.ndarray:
    try:
        with Image.open(source) as image:
            return np.asarray(ImageOps.exif_transpose(image).convert("F"))
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{source} cannot be read as an image: {error}") from error


def read_folder(root: Path) -> tuple[dict[str, np.ndarray], list[str]]:
    """Each view's images and their labels, from `root/<view>/<class>/<sample>.png`.

    A sample that a view has no file for is NaN in that view.
    """
    files: dict[str, dict[tuple[str, str], Path]] = {}
    for file in sorted(root.glob("*/*/*")):
        view, label, _ = parts = file.relative_to(root).parts
        hidden = any(part.startswith((".", "__")) for part in parts)
        if not hidden and file.suffix.lower() in Image.registered_extensions():
            sample = label.casefold(), file.stem.casefold()
            if files.setdefault(view, {}).setdefault(sample, file) != file:
                raise InputError(f"{file} and {files[view][sample]} are the same sample.")
    if not files:
        raise InputError(f"{root} has no images laid out as <view>/<class>/<sample>.png.")
    samples = sorted({sample for own in files.values() for sample in own})
    shapes = {view: read_grey(next(iter(own.values()))).shape for view, own in files.items()}
    if len({width for _, width in shapes.values()}) > 1:
        raise InputError(f"All views' images must have one width; their sizes are {shapes}.")
    if len(samples) * sum(height * width for height, width in shapes.values()) > MOST_CELLS:
        raise InputError(
            f"{root} has more than {MOST_CELLS:,} pixels, the limit of an experiment. "
            "Shrink the images, or stream them through MvDA.partial_fit."
        )
    views = {
        view: np.full((len(samples), *shape), np.nan, np.float32) for view, shape in shapes.items()
    }
    for row, sample in enumerate(samples):
        for view in (view for view in files if sample in files[view]):
            if (image := read_grey(files[view][sample])).shape != shapes[view]:
                raise InputError(
                    f"{files[view][sample]} is {image.shape} pixels, but the first image of "
                    f"{view} is {shapes[view]}."
                )
            views[view][row] = image
    return views, [label for label, _ in samples]
