"""A plot, which a notebook shows."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from . import _native
from ._errors import InputError


@dataclass(frozen=True, kw_only=True)
class Plot:
    """One plot of a report, as SVG text and as PNG bytes."""

    title: str
    caption: str = field(repr=False)
    svg: str = field(repr=False)
    png: bytes = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it in the format that the name ends with: .svg or .png."""
        formats = {"svg": self.svg.encode(), "png": self.png}
        if (suffix := Path(path).suffix[1:].lower()) not in formats:
            raise InputError(f"{os.fspath(path)}: the name must end in .svg or .png")
        _native.write(path, suffix, formats[suffix])

    def _repr_svg_(self) -> str:
        return self.svg

    def _repr_png_(self) -> bytes:
        return self.png
