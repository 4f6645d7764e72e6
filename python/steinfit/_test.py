"""The result of a test of fit."""

import json
import math

from ._text import Text


class Test:
    """A test of fit, from `Fit.test`."""

    # It is no test for pytest to collect.
    __test__ = False

    ksd2: float
    """The squared kernel Stein discrepancy."""
    p_value: float
    loss: float
    """As `Fit.loss`, or NaN for a model that is too rough to have one."""
    disagreements: list[str]
    """Where model and data disagree most, if the p-value is 0.1 or less."""

    def __init__(self, saved: str, text: str) -> None:
        self._json, self._text, record = saved, Text(text), json.loads(saved)
        self.ksd2, self.p_value = record["ksd2"], record["p_value"]
        self.loss = math.nan if record["loss"] is None else record["loss"]
        self.disagreements = [it["message"] for it in record["disagreements"]]

    def to_json(self) -> str:
        """What `steinfit test --json` prints."""
        return self._json

    def __repr__(self) -> str:
        return str(self._text)

    def _repr_html_(self) -> str:
        return self._text._repr_html_()
