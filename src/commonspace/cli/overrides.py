"""Hydra's overrides as people type them."""

from collections.abc import Sequence

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf

from commonspace.core.errors import InputError
from commonspace.experiments.config import as_text

_TEXT_KEYS = ("dataset.path", "dataset.label", "dataset.target", "dataset.sheet", "dataset.time")
# These change no result, and an address may hold a password.
_PLACES = ("workers", "cluster", "tracking", "data_dir")


def _parses(argument: str) -> bool:
    try:
        OverridesParser.create().parse_overrides([argument])
    except HydraException:
        return False
    return True


def _in_quotes(text: str) -> str:
    return "'" + text.replace("'", r"\'") + "'"


def quoted(argument: str, is_sweep: bool) -> str:
    """The argument with the quotes that Hydra needs around a name such as `data (1).csv`."""
    key, is_override, value = argument.partition("=")
    if not is_override or key.startswith("-") or _parses(argument):
        return argument
    if key.lstrip("+") in _TEXT_KEYS and not value.startswith("["):
        return f"{key}={','.join(map(_in_quotes, value.split(',') if is_sweep else [value]))}"
    raise InputError(
        f"Cannot read {argument!r}. Put names with brackets, accents or ~ in single quotes, "
        """and the whole in double ones: "dataset.views={heat:['Inlet (°C)'],rest:'x*'}"."""
    )


def values_set(overrides: Sequence[str], config: DictConfig) -> dict[str, str]:
    """What a job's overrides gave to single keys, as text. Groups and places are left out."""
    values = {}
    for override in OverridesParser.create().parse_overrides(list(overrides)):
        key = override.key_or_group
        value = OmegaConf.select(config, key)
        is_group = "." not in key and isinstance(value, DictConfig)
        if not is_group and key not in _PLACES:
            plain = (
                OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value
            )
            values[key] = as_text(plain)
    return values
