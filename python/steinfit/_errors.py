"""Exceptions and warnings."""

import sys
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

    def __init__(self, message: str, *, code: str = "") -> None:
        super().__init__(message)
        self.code = code


def as_warnings(found: Iterable[tuple[str, str]]) -> list[SteinfitWarning]:
    return [SteinfitWarning(message, code=code) for code, message in found]


def warn(found: Iterable[tuple[str, str]], quiet: bool = False) -> None:
    """Points at the nearest caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    for warning in [] if quiet else as_warnings(found):
        warnings.warn(warning, stacklevel=level)
