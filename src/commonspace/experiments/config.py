"""Finding and composing the Hydra configs, and checking the names in overrides."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue

from commonspace.core.errors import InputError

_PACKAGE = Path(__file__).parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"
"""The configs: inside an installed wheel, or at the top of a checkout."""


def allow_view_names(arguments: Sequence[str]) -> None:
    """Let `modality=` and `decision=` take the names of views, which no file can list."""
    for argument in arguments:
        group, _, values = argument.partition("=")
        if group in ("modality", "decision"):
            for name in re.findall(r"[^,'\"]+", values):
                if not (CONF / group / f"{name}.yaml").exists():
                    ConfigStore.instance().store(name, {"name": name}, group)


def resolved(config: DictConfig) -> dict[str, Any]:
    """The config as plain containers, with every reference filled in."""
    try:
        plain = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} is needed: add {error.full_key}=...") from error
    return cast(dict[str, Any], plain)


def as_text(value: object) -> str:
    """A value of a config as it is shown in results: text as it is, anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def composed(overrides: Sequence[str]) -> DictConfig:
    """The config that `python -m run` would use with these overrides."""
    allow_view_names(overrides)
    with initialize_config_dir(str(CONF), version_base="1.3"):
        return compose("config", list(overrides))


def common_protocol(arguments: Sequence[str]) -> str | None:
    """The protocol under which a sweep's methods can be compared, if by default they cannot."""
    choices = dict(argument.split("=", 1) for argument in arguments if "=" in argument)
    methods = choices.get("method", "").split(",")
    are_ours = all((CONF / "method" / f"{name}.yaml").exists() for name in methods)
    if "protocol" in choices or len(methods) < 2 or not are_ours:
        return None
    protocols = [composed([f"method={name}"])["protocol"] for name in methods]
    common = {protocol.get("compared_under") for protocol in protocols}
    if len({protocol["name"] for protocol in protocols}) == 1 or len(common) > 1:
        return None
    return common.pop()


def check_keys(arguments: Sequence[str]) -> None:
    """Refuse an override of a key that does not exist, and list those that do."""
    pairs = [a.split("=", 1) for a in arguments if re.match(r"(?!hydra)\w[\w.]*=", a)]
    groups = {path.name for path in CONF.iterdir() if path.is_dir()}
    choices = {key: value for key, value in pairs if key in groups}
    if not all((CONF / group / f"{name}.yaml").exists() for group, name in choices.items()):
        pairs = [pair for pair in pairs if "." not in pair[0]]  # Hydra will judge the rest.
        choices = {}
    if all(key in groups for key, _ in pairs):
        return
    config = OmegaConf.to_container(composed([f"{g}={name}" for g, name in choices.items()]))
    for key, _ in pairs:
        node: Any = config
        for part in key.split(".")[:2]:
            if isinstance(node, dict) and part not in node:
                raise InputError(
                    f"There is no setting {key!r}. Choose from: {', '.join(node)}. "
                    f"To add a key, write +{key}=..."
                )
            node = node[part] if isinstance(node, dict) else None
