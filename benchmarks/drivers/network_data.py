"""What networks learn from real data: draws that a classifier judges, and filters for image patches."""

import subprocess
from pathlib import Path

import numpy as np
import skimage
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import StratifiedKFold, cross_validate

from .measure import Array, Setting
from .network import train
from .product import binary

SACHS = Path(__file__).parents[2] / "examples" / "data" / "sachs.csv"
SIDE = 8


def judge(name: str, held_out: Array, draws: Array) -> None:
    rows, is_drawn = np.concatenate([held_out, draws]), np.repeat([0, 1], len(held_out))
    classifier = HistGradientBoostingClassifier(random_state=0)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    scores = cross_validate(classifier, rows, is_drawn, cv=folds, scoring=["accuracy", "roc_auc"])
    print(f"  {name:<44}{scores['test_accuracy'].mean():>10.3f}{scores['test_roc_auc'].mean():>10.3f}")


def proteins(setting: Setting) -> None:
    rows = np.random.default_rng(0).permutation(np.log(np.loadtxt(SACHS, delimiter=",", skiprows=1)))
    held_out, fitted = np.split(rows, [setting.size(len(rows) // 3, 200)])
    count = len(held_out)
    print(f"a classifier's accuracy and AUC, for {count:,} held-out rows against as many draws")
    judge("other real rows", held_out, fitted[:count])
    mixtures = [GaussianMixture(k, random_state=0).fit(fitted) for k in (1, 5, 10, 15, 20, 30, 50)]
    judge("fitted normal", held_out, mixtures[0].sample(count)[0])
    chosen = min(mixtures, key=lambda it: it.bic(fitted))
    for mixture, note in [(chosen, ", by BIC"), (mixtures[-1], "")]:
        judge(f"mixture of {mixture.n_components} normals{note}", held_out, mixture.sample(count)[0])
    for net in ("score", "energy"):
        train(fitted, setting.folder, "--net", net, *(["--steps", "100"] if setting.small else []))
        command = [str(binary("steinfit")), "sample", "net", "-n", str(count), "--out", "draws.csv"]
        subprocess.run(command, cwd=setting.folder, check=True)
        draws = np.loadtxt(setting.folder / "draws.csv", delimiter=",", skiprows=1)
        judge(f"steinfit, {net}", held_out, draws)


def describe(name: str, filters: Array) -> None:
    """The median spread of the squared coefficients about their centre, and the median share of the
    spectrum's power that agrees on one orientation."""
    energy, (y, x) = filters**2 / np.sum(filters**2, axis=1, keepdims=True), np.divmod(range(SIDE**2), SIDE)
    radius = np.sqrt(sum(energy @ axis**2 - (energy @ axis) ** 2 for axis in (x, y)))
    power = np.abs(np.fft.fft2(filters.reshape(-1, SIDE, SIDE), (31, 31))) ** 2
    angle = np.arctan2(*np.meshgrid(np.fft.fftfreq(31), np.fft.fftfreq(31)))
    orientation = np.abs(np.sum(power * np.exp(2j * angle), axis=(1, 2))) / power.sum(axis=(1, 2))
    print(f"  {name:<44}{np.median(radius):>10.2f}{np.median(orientation):>10.2f}")


def picture(filters: Array, across: int = 20, zoom: int = 5) -> Array:
    tiles = 0.5 + filters / np.abs(filters).max(axis=1, keepdims=True) / 2
    tiles = np.kron(tiles.reshape(-1, across, SIDE, SIDE), np.ones((zoom, zoom)))
    framed = np.pad(tiles, [(0, 0), (0, 0), (2, 2), (2, 2)], constant_values=1)
    return np.hstack(list(np.hstack(list(framed))))


def image_filters(setting: Setting) -> None:
    print("200 experts on 8 × 8 patches: the filters' median radius in pixels, and orientation from 0 to 1")
    photograph = skimage.color.rgb2gray(skimage.data.astronaut())  # type: ignore[no-untyped-call, unused-ignore]
    patches = np.lib.stride_tricks.sliding_window_view(photograph, (SIDE, SIDE)).reshape(-1, SIDE**2)
    patches = np.random.default_rng(0).choice(patches, 50_000, replace=False)
    patches -= patches.mean(axis=1, keepdims=True)
    for name, steps in [("at the random start", 1), ("trained", setting.size(20_000, 100))]:
        network = train(
            patches, setting.folder, "--net", "experts", "--experts", "200", "--steps", str(steps)
        )
        filters = np.array([expert["filter"] for expert in network["experts"]])
        describe(name, filters)
    path = binary("steinfit").parents[1] / "filters.png"
    skimage.io.imsave(path, np.round(255 * picture(filters)).astype(np.uint8))
    print(f"  the picture is {path}")
