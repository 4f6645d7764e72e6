"""The types of each function's keywords, which a test holds to the core's table. `None` is the default."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias, TypedDict

# Any text is allowed too, so that a loop over a list of names passes a type check.
Method: TypeAlias = Literal["auto", "mle", "sm", "ksd", "efficient", "cd", "mpf", "pseudo", "ratio"] | str


class Running(TypedDict, total=False):
    seed: int | None
    threads: int | None
    quiet: bool
    encoding: str | None


class ModelKeywords(Running, total=False):
    model: str | os.PathLike[str] | None
    formula: str | None
    columns: str | Sequence[str] | None
    domain: str | None
    degrees: bool
    lat_lon: bool
    components: int | None
    regress: str | Sequence[str] | None
    fix: Mapping[str, float] | None


class Series(TypedDict, total=False):
    serial: bool | int | None


class Roles(TypedDict, total=False):
    weights: str | None
    cluster: str | None


class KernelKeywords(Running, total=False):
    kernel: str | Sequence[str] | None
    bandwidth: float | Sequence[float] | None
    rank: Literal["auto", "exact"] | int | None
    no_standardize: bool


class FitKeywords(ModelKeywords, Roles, Series, KernelKeywords, total=False):
    event: str | None
    upper: str | None
    censor_at: tuple[float | None, float | None] | str | None
    missing: Literal["use", "drop"] | None
    init: Mapping[str, float] | None
    method: Method | None
    diffusion: str | None
    joint: bool
    robust: bool
    kernel_matrix: str | None
    level: float | None
    se: Literal["auto", "model", "none"] | bool | None
    optimizer: str | None
    batch: int | None
    step: float | None
    steps: int | None
    sweeps: int | None
    persistent: bool


class KsdKeywords(KernelKeywords, total=False):
    draws: int | None


class TestKeywords(KsdKeywords, Roles, Series, total=False):
    kernel_matrix: str | None


class GraphKeywords(Running, Roles, total=False):
    columns: Sequence[str] | None
    degrees: bool
    diffusion: str | None
    lambda_: float | None
    path: int | None
    select: Literal["ebic", "cv"] | None
    multiplier: float | None
    domain: str | None
    missing: Literal["use", "drop"] | None
    stability: bool | int | None
    group: str | None
    no_standardize: bool
    level: float | None


class TrainKeywords(Running, total=False):
    columns: str | Sequence[str] | None
    loss: str | None
    width: int | None
    experts: int | None
    steps: int | None
    step: float | None
