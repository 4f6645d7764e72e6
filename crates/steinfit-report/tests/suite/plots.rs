//! What is drawn, against closed forms.

use std::f64::consts::{PI, TAU};

use steinfit::{Net, Options, Table, TrainOptions};
use steinfit_report::{Plot, Report};

use crate::common::*;

const HALF_THE_MASS: &str = "#f6a159";
const NINE_TENTHS: &str = "#fddfbd";

fn density(table: &Table, options: &Options) -> Plot {
    Plot::of_fit(&steinfit::fit(table, options).unwrap(), table, 0).unwrap()
}

fn sampled(options: &Options) -> Table {
    let draws = steinfit::sample(options, 500, None).unwrap();
    Table::from_columns(draws.names.into_iter().zip(draws.columns)).unwrap()
}

#[track_caller]
fn assert_curve(plot: &Plot, density: impl Fn(f64) -> f64, tolerance: f64) {
    let curve = in_units(&plot.svg(), MODEL).concat();
    assert!(curve.len() > 10);
    curve.into_iter().for_each(|[x, y]| assert_near(y, density(x), tolerance));
}

#[test]
fn the_curve_is_the_normalised_density_and_the_bars_have_area_one() {
    let plot = density(&draws("-x^2/2", &["x"], 500), &Options::formula("7 - x^2/2"));
    assert_curve(&plot, |x| (-x * x / 2.0).exp() / TAU.sqrt(), 1e-3);
    // A pixel is left between bars.
    assert_near(in_units(&plot.svg(), DATA_FILL).iter().map(|bar| area(bar)).sum(), 0.97, 0.03);
}

#[test]
fn two_parts_are_drawn_as_the_beta_density_of_the_first() {
    let options = Options::formula("log(x[1]) + 2*log(x[2])").columns(["a", "b"]).domain("simplex");
    assert_curve(&density(&sampled(&options), &options), |x| 12.0 * x * (1.0 - x).powi(2), 0.01);
}

#[test]
fn counts_are_drawn_with_their_probabilities() {
    let plot =
        density(&example("discoveries"), &Options::formula("x*log(3) - lgamma(x + 1)").domain("counts"));
    let poisson =
        |x: f64| (1..=x.round() as u32).map(|k| 3.0 / f64::from(k)).product::<f64>() * (-3f64).exp();
    assert_curve(&plot, poisson, 1e-3);
}

#[test]
fn weights_draw_as_repeated_rows() {
    let values: Vec<f64> = (0..40).map(|it| f64::from(it).sqrt()).collect();
    let weights: Vec<f64> = (0..40).map(|it| f64::from(1 + it % 3)).collect();
    let repeated =
        values.iter().zip(&weights).flat_map(|(value, weight)| vec![*value; *weight as usize]).collect();
    let options = Options::model("normal").columns(["x"]);
    let plain = density(&Table::from_columns([("x", repeated)]).unwrap(), &options);
    let weighted =
        density(&Table::from_columns([("x", values), ("w", weights)]).unwrap(), &options.weights("w"));
    assert_eq!(in_units(&weighted.svg(), DATA_FILL), in_units(&plain.svg(), DATA_FILL));
}

#[test]
fn regions_hold_their_share_of_a_normal() {
    let formula = "-(x[1] - 3)^2/2 - x[2]^2/8";
    let svg = density(&draws(formula, &["a", "b"], 500), &Options::formula(formula)).svg();
    for (colour, share) in [(HALF_THE_MASS, 0.5f64), (NINE_TENTHS, 0.9)] {
        let [ring] = &in_units(&svg, colour)[..] else { panic!("the region is not one ellipse") };
        // The level is a quantile of 20,000 draws, so the area's relative error is about 1%.
        assert_near(area(ring) / (-4.0 * PI * (1.0 - share).ln()), 1.0, 0.04);
        let ends =
            ring.iter().fold([f64::MAX, f64::MIN], |[low, high], it| [low.min(it[0]), high.max(it[0])]);
        assert_near((ends[0] + ends[1]) / 2.0, 3.0, 0.005);
    }
}

#[test]
fn the_spheres_projection_keeps_areas() {
    let options = Options::formula("2*x[2]").columns(["a", "b", "c"]).domain("sphere");
    let svg = density(&sampled(&options), &options).svg();
    let svg = parsed(&svg);
    // Half the mass lies above the height h where e^2h = cosh 2, on a share 1 − h of a hemisphere.
    let share = area(&pieces(&svg, HALF_THE_MASS)[0]) / area(&pieces(&svg, "#616e7c")[0]);
    assert_near(share, 1.0 - 2f64.cosh().ln() / 2.0, 0.014);
}

#[test]
fn bands_are_the_quantiles_given_the_covariate() {
    let options = Options::formula("-(waiting - 30 - 11*eruptions)^2 / 72").columns(["waiting"]);
    let svg = density(&example("faithful"), &options).svg();
    // Four standard errors of a quartile of 10,000 draws, with a standard deviation of 6.
    for [x, y] in in_units(&svg, "#fbc48c").concat() {
        assert_near((y - 30.0 - 11.0 * x).abs(), 6.0 * 0.6745, 0.33);
    }
}

#[test]
fn the_png_has_the_curve_where_the_svg_has_it() {
    let plot = density(&example("precip"), &Options::model("normal"));
    let image = lodepng::decode24(plot.png()).unwrap();
    assert_eq!(image.width, 1520);
    for [x, y] in pieces(&parsed(&plot.svg()), MODEL)[0].iter().skip(5).step_by(50) {
        let pixel = image.buffer[(2.0 * y) as usize * image.width + (2.0 * x) as usize];
        assert_eq!(format!("#{:02x}{:02x}{:02x}", pixel.r, pixel.g, pixel.b), MODEL);
    }
}

#[test]
fn a_far_outlier_is_counted_and_not_drawn() {
    let values = (0..100).map(f64::from).chain([1e7]).collect();
    let plot =
        density(&Table::from_columns([("x", values)]).unwrap(), &Options::formula("-abs(x - 50)^2/2000"));
    assert!(plot.caption().contains("1 row lies outside"), "{}", plot.caption());
    assert!(in_units(&plot.svg(), DATA_FILL).len() > 5);
}

#[test]
fn awkward_values_give_finite_pictures() {
    let spread = |scale: f64, shift: f64| (0..50).map(|it| shift + scale * f64::from(it * it % 17)).collect();
    let columns: [Vec<f64>; 6] = [
        vec![2.0],
        vec![0.0; 9],
        spread(1e-200, 0.0),
        spread(1e150, 0.0),
        spread(1e-3, 1e12),
        spread(0.25, 1e15),
    ];
    for values in columns {
        for dimension in 1..=3 {
            let table =
                Table::from_columns((0..dimension).map(|it| (format!("c{it}"), values.clone()))).unwrap();
            let fit = steinfit::fit(
                &draws("-dot(x, x)", &["c0", "c1", "c2"][..dimension], 20),
                &Options::formula("-dot(x, x)"),
            );
            let svg = Plot::of_fit(&fit.unwrap(), &table, 0).unwrap().svg();
            assert!(!svg.contains("NaN") && !svg.contains("inf"), "{values:?}");
            assert!(texts(parsed(&svg).root(), "text").contains(&"c0".to_string()));
        }
    }
}

#[test]
fn mass_outside_the_plot_is_owned_up_to() {
    // A normal that is centred on the plot's edge, far from the other.
    let table =
        Table::from_columns([("x", (0..=80).map(|it| 1.0 + f64::from(it) / 10.0).collect())]).unwrap();
    let plot = density(&table, &Options::formula("-x^2/2"));
    assert!(plot.caption().contains("About 50% of the model’s mass"), "{}", plot.caption());
}

#[test]
fn a_learned_normals_arrows_point_to_its_centre() {
    let table = draws("-(x[1] - 5)^2/2 - (x[2] / 100)^2/2", &["a", "b"], 2000);
    let network = steinfit::train(&table, &TrainOptions::new(Net::Experts).steps(300)).unwrap();
    let report = Report::of_network(&network, &table, 0).unwrap();
    let svg = report.plots().find(|it| it.name() == "score").unwrap().svg();
    let shafts: Vec<_> = in_units(&svg, MODEL).into_iter().filter(|it| it.len() == 2).collect();
    assert!(shafts.len() > 400);
    for shaft in shafts {
        let [tail, tip] = [0, 1].map(|end| (shaft[end][0] - 5.0).hypot(shaft[end][1] / 100.0));
        assert!(tip < tail || tail < 0.5, "{shaft:?}");
    }
}

#[test]
fn a_spin_is_drawn_as_its_share_at_each_value_of_a_covariate() {
    let (z, y) = (0..400).map(|row| (f64::from(row % 2), f64::from((row % 2 == 1) != (row % 8 < 2)))).unzip();
    let options = Options::formula("y*(a + b*z)").columns(["y"]).domain("binary");
    let report = report(&Table::from_columns([("y", y), ("z", z)]).unwrap(), &options);
    let svg = report.plots().find(|it| it.name() == "covariates").unwrap().svg();
    // The band runs out along its lower edge, and back along its upper one.
    let band = &in_units(&svg, MODEL)[0];
    assert_near(band[0][1].midpoint(band[band.len() - 1][1]), 0.25, 0.01);
    assert_near(band[band.len() / 2 - 1][1].midpoint(band[band.len() / 2][1]), 0.75, 0.01);
}
