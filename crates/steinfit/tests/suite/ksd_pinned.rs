//! Both engines against values from automatic differentiation of the definitions.

use steinfit::{Kernel, Method, Options, Rank};

use crate::common::*;

type Expected<'a> = &'a [(&'a str, f64, f64)];

const PLANE: &str = "a*u + b*v - p*u^2/2 - q*v^2/2 - r*u*v";
const DIAGONAL: &str = "[1/(1 + u^2/4), 1 + v^2/9]";
const FULL: &str = "[[1, tanh(u)/2], [sin(v)/4, 1 + u^2/10]]";

#[track_caller]
fn assert_fit(name: &str, options: &Options, expected: Expected, tolerance: f64) {
    let fit = fit(&data(name), options);
    for (parameter, estimate, std_error) in expected {
        assert_estimate_within(&fit, parameter, *estimate, *std_error, tolerance);
    }
}

/// With as many landmarks as rows, they differ from all pairs only in the rows that are left out as isolated.
#[track_caller]
fn assert_both_engines(name: &str, options: Options, bandwidth: f64, expected: Expected) {
    let options = options.method(Method::Ksd).bandwidth([bandwidth]);
    assert_fit(name, &options.clone().rank(Rank::Exact), expected, 1e-4);
    assert_fit(name, &options.rank(Rank::Landmarks(500)), expected, 5e-3);
}

#[test]
fn a_quartic_under_each_kernel() {
    let quartic = Options::formula("-a*x^2/2 - b*x^4/4");
    assert_both_engines(
        "bimodal",
        quartic.clone(),
        1.0,
        &[("a", -1.9776686, 0.258644352), ("b", 1.04413401, 0.120016813)],
    );
    assert_both_engines(
        "bimodal",
        quartic.kernel([Kernel::Gaussian]),
        1.0,
        &[("a", -1.96391827, 0.224727687), ("b", 1.04152244, 0.103500993)],
    );
}

#[test]
fn a_scalar_diffusion() {
    let options = Options::formula("-(x - m)^2/2").diffusion("1/(1 + x^2)");
    assert_fit("contaminated", &options, &[("m", -0.0862004353, 0.114563822)], 1e-4);
    assert_both_engines("contaminated", options, 1.0, &[("m", -0.0439325799, 0.0908102699)]);
}

#[test]
fn a_student_t_with_no_diffusion_a_held_one_and_a_joint_one() {
    let student = Options::model("student-t").fix("nu", 5.0);
    assert_both_engines(
        "student",
        student.clone(),
        10.0,
        &[("loc", 24.6507676, 0.689440417), ("scale", 9.84379543, 0.628201152)],
    );
    let held = student.diffusion("1 + ((x - loc)/scale)^2");
    assert_both_engines(
        "student",
        held.clone(),
        10.0,
        &[("loc", 25.2140993, 0.912815614), ("scale", 9.92968997, 0.578745387)],
    );
    assert_both_engines(
        "student",
        held.joint(true),
        10.0,
        &[("loc", 25.4724119, 0.921942815), ("scale", 9.98012208, 0.658964043)],
    );
}

#[test]
fn a_bessel_density() {
    let options = Options::model("bessel").fix("s", 2.0).kernel([Kernel::Gaussian]);
    assert_both_engines(
        "bessel2",
        options,
        2.0,
        &[("loc", 0.141120096, 0.111506876), ("scale", 0.966472863, 0.0600716366)],
    );
}

#[test]
fn a_diagonal_diffusion() {
    let options = Options::formula(PLANE).diffusion(DIAGONAL);
    assert_fit(
        "plane",
        &options,
        &[
            ("a", 1.01262644, 0.192182144),
            ("b", -0.938787172, 0.153676522),
            ("p", 1.30543637, 0.181560715),
            ("q", 0.717107937, 0.0904092097),
            ("r", -0.292756438, 0.0958844392),
        ],
        1e-4,
    );
    assert_both_engines(
        "plane",
        options,
        2.0,
        &[
            ("a", 1.36028991, 0.217045135),
            ("b", -1.14875551, 0.165849358),
            ("p", 1.60750864, 0.212075441),
            ("q", 0.782576728, 0.0970310678),
            ("r", -0.487207846, 0.10824971),
        ],
    );
}

#[test]
fn a_full_diffusion() {
    let options = Options::formula(PLANE).diffusion(FULL);
    assert_fit(
        "plane",
        &options,
        &[
            ("a", 1.22724726, 0.193555611),
            ("b", -1.00096039, 0.167276959),
            ("p", 1.45996527, 0.16123409),
            ("q", 0.71231332, 0.0980451162),
            ("r", -0.420335464, 0.0971597827),
        ],
        1e-4,
    );
    assert_both_engines(
        "plane",
        options,
        2.0,
        &[
            ("a", 1.44925186, 0.210830279),
            ("b", -1.12267867, 0.177550095),
            ("p", 1.6762529, 0.187935989),
            ("q", 0.791861672, 0.107427703),
            ("r", -0.511704502, 0.110298973),
        ],
    );
}
