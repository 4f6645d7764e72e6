"""Writes predictions.json: what each saved file must predict, from the manual's formulas. Needs NumPy.

Fits and graphs are taken at the first row of rows.csv, their data. Networks are taken at (3, 60).
"""

import csv
import json
import math
import struct
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
with open(HERE / "rows.csv") as rows:
    ROW = next(csv.DictReader(rows))


def at(*names):
    return np.array([float(ROW[name]) for name in names])


def smooth(log_q, x):
    """log q and its gradient, by the complex step."""
    return [log_q(x), *(log_q(x + 1e-30j * step).imag * 1e30 for step in np.eye(len(x)))]


def along(normal, values):
    normal = normal / np.linalg.norm(normal)
    return [values[0], *(values[1:] - normal * (normal @ values[1:]))]


def vector(p, name, d):
    return np.array([p.get(f"{name}[{i + 1}]", 0) for i in range(d)])


def upper(p, name, d):
    return np.array([[p.get(f"{name}[{i + 1},{j + 1}]", 0) for j in range(d)] for i in range(d)])


def symmetric(p, d):
    return upper(p, "K", d) + np.triu(upper(p, "K", d), 1).T


def ising(p, _):
    x = np.array([1 if ROW[name] == plus else -1 for name, plus in [("a", "yes"), ("b", "up"), ("c", "1")]])
    h, pairs = vector(p, "h", 3), upper(p, "J", 3)
    return [h @ x + x @ pairs @ x, *(2 * (h + (pairs + pairs.T) @ x))]


def poles(p, _):
    lat, lon = np.radians(at("lat", "lon"))
    x = np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    return along(x, smooth(lambda x: vector(p, "eta", 3) @ x, x))


def parts(p, _):
    x = at("size", "rest") / at("size", "rest").sum()
    return along(np.ones(2), smooth(lambda x: (vector(p, "alpha", 2) - 1) @ np.log(x), x))


def counts(p, _):
    x, rate = float(ROW["count"]), math.log(p["lambda"])
    return [x * rate - p["nu"] * math.lgamma(x + 1), rate - p["nu"] * math.log(x + 1)]


def gaussian_graph(p, saved):
    origin, precision = np.array(saved["settings"]["origin"]), symmetric(p, 3)
    slope = vector(p, "eta", 3) - precision @ origin
    return smooth(lambda z: slope @ z - z @ precision @ z / 2, at("far", "u", "v") - origin)


def torus_graph(p, _):
    def log_q(x):
        own = vector(p, "cos_own", 2) @ np.cos(x) + vector(p, "sin_own", 2) @ np.sin(x)
        angles = {"diff": x[0] - x[1], "sum": x[0] + x[1]}
        return own + sum(
            p[f"{f.__name__}_{k}[1,2]"] * f(a) for f in (np.cos, np.sin) for k, a in angles.items()
        )

    return smooth(log_q, np.radians(at("angle", "lon")))


def flat(log_q, *names):
    return lambda p, _: smooth(lambda x: log_q(p, *x), at(*names))


def gamma_graph(p, *x):
    return vector(p, "eta", 2) @ np.log(x) - np.sqrt(x) @ symmetric(p, 2) @ np.sqrt(x)


MODELS = {
    "cd": counts,
    "degrees": lambda p, _: smooth(
        lambda x: p["kappa"] * np.cos(x[0] - np.radians(p["mu"])), np.radians(at("angle"))
    ),
    "efficient": flat(lambda p, x: (p["shape"] - 1) * np.log(x) - p["rate"] * x, "size"),
    "joint": flat(lambda p, u, v: -p["r"] * u**2 / 2 - p["q"] * v**2 / 2, "u", "v"),
    "ksd": flat(lambda p, y: (p["p"] + p["q"] * float(ROW["t"])) * y - p["r"] * y**2 / 2, "y"),
    "labels": ising,
    "lat-lon": poles,
    "minibatches": flat(lambda p, x: (p["shape"] - 1) * np.log(x) - p["rate"] * x, "size"),
    "mpf": counts,
    "polygon": flat(lambda p, u, v: p["p"] * u + p["q"] * v - p["r"] * (u**2 + v**2) / 2, "u", "v"),
    "ratio": ising,
    "robust": flat(lambda p, u: -(((u - p["mean"]) / p["sd"]) ** 2) / 2, "u"),
    "simplex": parts,
    "graph-gamma": flat(gamma_graph, "size", "rest"),
    "graph-gaussian": gaussian_graph,
    "graph-ising": ising,
    "graph-torus": torus_graph,
}


def network(data):
    (length,) = struct.unpack_from("<Q", data)
    header = json.loads(data[8 : 8 + length])
    record = json.loads(header.pop("__metadata__")["steinfit"])

    def tensor(name):
        entry = header[name]
        values = np.frombuffer(
            data[8 + length :][slice(*entry["data_offsets"])], {"F64": "<f8", "F32": "<f4"}[entry["dtype"]]
        )
        return values.astype(float).reshape(entry["shape"])

    sigma = (record["settings"]["noise_levels"] or [0])[-1]
    whiten = tensor("axes") / tensor("scales") / np.sqrt(tensor("variances") + sigma**2)[:, None]

    def correction(w):
        z = np.append(w, [2 * sigma**2 / (sigma**2 + a**2) - 1 for a in (0.02, 0.08, 0.3, 1.2)])
        for k in range(4):
            z = z * (1 + z / np.sqrt(z**2 + 4)) / 2 if k else z
            z = z @ tensor(f"layers.{k}.weights") + tensor(f"layers.{k}.biases")
        return z * np.sqrt((sigma**2 + 1) / (sigma**2 + 0.01)) / 4

    def experts(w):
        directions = tensor("experts.directions") / np.linalg.norm(tensor("experts.directions"), axis=0)
        sharpness = 1 / (1 + np.exp(-tensor("experts.logit_sharpness")))
        return -np.exp(tensor("experts.log_weights")) @ (
            np.log(np.cosh(sharpness * (w @ directions))) / sharpness**2
        )

    x = np.array([3, 60]) - tensor("means")
    if record["net"] == "score":
        return list((correction(whiten @ x) - whiten @ x) @ whiten)
    log_q = experts if record["net"] == "experts" else lambda w: correction(w)[0] - w @ w / 2
    return smooth(lambda x: log_q(whiten @ x), x)


predictions = {}
for name, model in MODELS.items():
    saved = json.loads((HERE / f"format-1-{name}.json").read_text())
    predictions[f"format-1-{name}.json"] = model(
        {it["name"]: it["estimate"] for it in saved["parameters"]}, saved
    )
for path in sorted(HERE.glob("format-1-*.safetensors")):
    predictions[path.name] = network(path.read_bytes())
lines = [f'  "{name}": {json.dumps([float(it) for it in values])}' for name, values in predictions.items()]
(HERE / "predictions.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
