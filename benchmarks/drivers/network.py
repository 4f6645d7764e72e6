"""Training steps of a 3 × 128 network at batch 256, against the same steps in jitted JAX, both in f32."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from . import network_jax
from .measure import Array, Setting, check_agreement, timed
from .product import binary, library_job


def train(rows: Array, folder: Path, *flags: str) -> dict[str, Any]:
    """`steinfit train`. It saves the network in the folder as `net`."""
    np.save(folder / "rows.npy", rows)
    command = [str(binary("steinfit")), "train", "rows.npy", "--out", "net", "--json", "--quiet", *flags]
    output = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout
    return dict(json.loads(output))


def training_step(setting: Setting) -> None:
    steps, rng = setting.size(500, 50), np.random.default_rng(0)
    rows = rng.standard_normal((10_000, 2)) + np.where(rng.random((10_000, 1)) < 0.8, 5, -5)
    print(f"{steps} steps of denoising score matching on two columns, in f32")
    for net in ("score", "energy"):
        levels = train(rows, setting.folder, "--net", net, "--steps", "1")["settings"]["noise_levels"]
        peer = network_jax.Trainer(rows, np.array(levels), is_energy=net == "energy", steps=steps)
        with library_job(f"{net}-steps", rows, setting.folder, steps) as job:
            ours, *peers = setting.race(
                {
                    f"steinfit, {net}": job,
                    "JAX, a jitted call a step": timed(peer.step_by_step),
                    "JAX, all steps in one jitted scan": timed(peer.scanned),
                }
            ).values()
        # A batch's mean loss has a standard deviation near 0.1.
        check_agreement("JAX's mean loss", ours.values, peers[-1].values, 0.6 / np.sqrt(steps))
        fastest = min(it.seconds for it in peers)
        setting.report("times as fast as the faster JAX", fastest / ours.seconds, least=1)
