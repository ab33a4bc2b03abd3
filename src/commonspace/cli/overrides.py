"""Hydra's overrides as people type them."""

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from commonspace.core.errors import InputError

_TEXT_KEYS = ("dataset.path", "dataset.label", "dataset.target", "dataset.sheet", "dataset.time")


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
