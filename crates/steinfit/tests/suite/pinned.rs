//! Values computed outside this project, from each estimator's definition by automatic differentiation.

use steinfit::{Method, Options};

use crate::common::*;

#[test]
fn bimodal_quartic() {
    let options = Options::formula("-a*x^2/2 - b*x^4/4").method(Method::Sm);
    let fit = fit(&data("bimodal"), &options);
    assert_estimate(&fit, "a", -1.9193757205326112, 0.2230162316361217);
    assert_estimate(&fit, "b", 1.0208411848969443, 0.0971846798118869);
    assert_close(fit.objective(), -1.4409518505648544, 1e-10);
}

#[test]
fn bimodal_quartic_by_likelihood() {
    let options = Options::formula("-a*x^2/2 - b*x^4/4").method(Method::Mle);
    let fit = fit(&data("bimodal"), &options);
    assert_estimate(&fit, "a", -1.8864929413010894, 0.20215237828787125);
    assert_estimate(&fit, "b", 1.007714451529046, 0.0938361535415629);
}

#[test]
fn full_quartic() {
    let options =
        Options::formula("t1*x + t2*x^2 + t3*x^3 + t4*x^4").method(Method::Sm).columns(["eruptions"]);
    let fit = fit(&data("faithful"), &options);
    assert_estimate(&fit, "t1", 152.9880443855783, 15.573927600571798);
    assert_estimate(&fit, "t2", -77.03790334981126, 7.869631451793428);
    assert_estimate(&fit, "t3", 16.107952174631937, 1.6381927688676965);
    assert_estimate(&fit, "t4", -1.2012621372827368, 0.12171929233814797);
}

#[test]
fn full_quartic_with_badly_scaled_monomials() {
    let options = Options::formula("t1*x + t2*x^2 + t3*x^3 + t4*x^4").method(Method::Sm).columns(["waiting"]);
    let fit = fit(&data("faithful"), &options);
    assert_estimate(&fit, "t1", 14.701015483626135, 2.3499709594571616);
    assert_estimate(&fit, "t2", -0.3361490775288945, 0.054532690144293204);
    assert_estimate(&fit, "t3", 0.0033627835956640518, 0.0005521256537694276);
    assert_estimate(&fit, "t4", -1.242311410716288e-05, 2.061433706111588e-06);
}

#[test]
fn normal() {
    let options = Options::model("normal").method(Method::Sm);
    let fit = fit(&data("galaxies"), &options);
    assert_estimate(&fit, "mean", 20828.170731707316, 500.9002676872995);
    assert_estimate(&fit, "sd", 4535.844839704625, 517.6082089683379);
}

#[test]
fn student_t_with_nu_fixed() {
    let options = Options::model("student-t").method(Method::Sm).columns(["DAX"]).fix("nu", 5.0);
    let fit = fit(&data("eustock_logret_pct"), &options);
    assert_estimate(&fit, "loc", 0.07611179413949776, 0.022998297969718286);
    assert_estimate(&fit, "scale", 0.7440295546063418, 0.02221303899644014);
}

#[test]
fn student_t_as_a_formula() {
    let options =
        Options::formula("-3*log(1 + ((x - m)/s)^2/5)").method(Method::Sm).init("m", 20.0).init("s", 8.0);
    let fit = fit(&data("student"), &options);
    assert_estimate(&fit, "m", 24.541037071433397, 0.8147774311684318);
    assert_estimate(&fit, "s", 9.988456084279148, 0.6455983118034394);
    assert_close(fit.objective(), -0.0037670295769480773, 1e-10);
}

#[test]
fn two_component_mixture() {
    let options = Options::formula("logsumexp([w - ((x - m1)/s1)^2/2, -((x - m2)/s2)^2/2])")
        .method(Method::Sm)
        .columns(["waiting"])
        .init("w", 0.0)
        .init("m1", 55.0)
        .init("s1", 6.0)
        .init("m2", 80.0)
        .init("s2", 6.0);
    let fit = fit(&data("faithful"), &options);
    assert_estimate(&fit, "w", -0.3558719346272301, 0.2407598751808998);
    assert_estimate(&fit, "m1", 54.764715439522654, 0.6856117696964849);
    assert_estimate(&fit, "s1", 5.974512883395162, 0.4671515869773274);
    assert_estimate(&fit, "m2", 80.26330755850415, 0.47396492418602065);
    assert_estimate(&fit, "s2", 5.696619266630243, 0.373845911341944);
}

#[test]
fn regression() {
    let options = regression_options();
    let fit = fit(&data("faithful"), &options);
    assert_estimate(&fit, "b0", -1.8740159864107362, 0.13518941808684376);
    assert_estimate(&fit, "b1", 0.0756279479518627, 0.0019060159302463808);
    assert_estimate(&fit, "v", 0.2447124107084553, 0.018461827468029306);
}

#[test]
fn built_in_quartic() {
    let fit = fit(&data("bimodal"), &Options::model("quartic").method(Method::Sm));
    assert_estimate(&fit, "a", -1.9193757205326112, 0.2230162316361217);
    assert_estimate(&fit, "b", 1.0208411848969443, 0.0971846798118869);
    assert_close(fit.objective(), -1.4409518505648544, 1e-10);
}

#[test]
fn built_in_mixture_from_its_own_start() {
    let fit =
        fit(&data("faithful"), &Options::model("normal-mixture").method(Method::Sm).columns(["waiting"]));
    assert_estimate(&fit, "mean1", 54.764715439522654, 0.6856117696964849);
    assert_estimate(&fit, "sd1", 5.974512883395162, 0.4671515869773274);
    assert_estimate(&fit, "mean2", 80.26330755850415, 0.47396492418602065);
    assert_estimate(&fit, "sd2", 5.696619266630243, 0.373845911341944);
}
