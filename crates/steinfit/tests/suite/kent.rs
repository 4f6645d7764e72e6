//! Kent's distribution. Expected values are the maximum of the likelihood in kappa, beta and a rotation, with the
//! constant from Kent's series in SciPy, and a sandwich by finite differences.

use steinfit::Options;

use crate::common::*;

const MU: [f64; 3] = [0.00760546, 0.18570467, -0.98257617];
const MAJOR: [f64; 3] = [0.24764683, 0.95164524, 0.18177566];
const MINOR: [f64; 3] = [0.96882052, -0.24471436, -0.03875147];

#[test]
fn the_fit_is_the_same_wherever_the_rows_lie() {
    let [x, y, z] = ["x", "y", "z"].map(|name| column("polar_xyz", name));
    let along = |axis: [f64; 3], sign: f64| -> Vec<f64> {
        (0..x.len()).map(|row| sign * (axis[0] * x[row] + axis[1] * y[row] + axis[2] * z[row])).collect()
    };
    // The mean direction is put on each end of each axis in turn.
    for (turn, sign) in (0..3).flat_map(|turn| [(turn, 1.0), (turn, -1.0)]) {
        let mut axes = [MU, MAJOR, MINOR];
        axes.rotate_right(turn);
        let [a, b, c] = axes.map(|axis| along(axis, sign));
        let fitted = fit(&table([("a", &a), ("b", &b), ("c", &c)]), &Options::model("kent"));
        assert_close(fitted.log_likelihood().unwrap(), -66.40735, 1e-5);
        assert_estimate_within(&fitted, "kappa", 4.565793, 0.832132, 2e-3);
        assert_estimate_within(&fitted, "beta", 0.992738, 0.529548, 2e-3);
        let element = |name: &str, place: usize| get(&fitted, &format!("{name}[{}]", (turn + place) % 3 + 1));
        assert_close(element("mu", 0).estimate, sign, 1e-5);
        assert_close(element("major", 1).estimate.abs(), 1.0, 1e-5);
        assert_close(element("minor", 2).estimate.abs(), 1.0, 1e-5);
        assert!(element("major", 1).ci.unwrap().iter().all(|end| end.abs() < 1.0 + 1e-12), "{fitted}");
    }
}
