"""The symmetric Bessel law with a free shape, whose derivatives in that shape are integrals."""

import numpy as np

from .measure import Setting, check_agreement
from .product import fit_command


def free_shape(setting: Setting) -> None:
    rows = 300
    print(f"the whole command with standard errors, n = {rows}")
    for shape, columns, method in [
        (2, 1, "auto"),
        (2, 1, "ksd"),
        (1.2, 1, "auto"),
        (3, 2, "auto"),
        (4, 4, "auto"),
    ]:
        rng, path = np.random.default_rng(0), setting.folder / "rows.npy"
        # It is a normal whose variance has a gamma law.
        np.save(path, np.sqrt(rng.gamma(shape, 2, (rows, 1))) * rng.standard_normal((rows, columns)))
        name = f"s = {shape}, d = {columns}, {method}"
        (ours,) = setting.race({name: fit_command(path, "--model", "bessel", "--method", method)}).values()
        estimates, std_errors = ours.values
        truth = np.array([*np.zeros(columns), 1, shape])
        check_agreement("the truth to 4.5 standard errors", estimates, truth, 4.5 * std_errors)
        setting.report("seconds", ours.seconds, most=2)
