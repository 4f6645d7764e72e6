"""Exceptions and warnings."""

import warnings
from collections.abc import Iterable


class SteinfitError(Exception):
    """There is no result. The message names the cause and what to try."""


class InputError(SteinfitError, ValueError):
    """The data, the model or an option cannot be used."""


class EstimationError(SteinfitError, RuntimeError):
    """The input is valid but has no valid estimate: not identifiable, not converged or diverged."""


class SteinfitWarning(UserWarning):
    """Something to know before relying on a result. `code` is a stable name for its kind."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


def as_warnings(found: Iterable[tuple[str, str]]) -> list[SteinfitWarning]:
    return [SteinfitWarning(message, code) for code, message in found]


def warn(found: Iterable[tuple[str, str]], quiet: bool = False) -> None:
    """Points at the caller of the function that calls this."""
    for warning in [] if quiet else as_warnings(found):
        warnings.warn(warning, stacklevel=3)
