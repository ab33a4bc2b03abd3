"""Errors that callers tell apart."""


class InfeasibleSettingError(ValueError):
    """A setting cannot be fitted on these rows, though it might on more. Searches skip it."""


class InputError(ValueError):
    """A file, name or option that a person gave is at fault. Commands print it as one line."""


class MissingExtraError(InputError, ImportError):
    """An optional package is needed but not installed. The message says how to install it."""


class StateError(ValueError):
    """Plain data do not describe a model: a key is missing or unexpected, or a value is wrong."""
