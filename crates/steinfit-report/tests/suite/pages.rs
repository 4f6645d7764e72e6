//! What the page says.

use steinfit::{GraphModel, GraphOptions, Method, Net, Options, Table, TrainOptions};
use steinfit_report::{Plot, Report};

use crate::common::*;

const MARKUP: [&str; 3] = ["<script>x</script>", "R&D \"$a$\"", "]]><!--&lt;"];

#[track_caller]
fn assert_names_stay_text(report: &Report) {
    let html = report.html();
    let page = parsed(&html);
    assert!(texts(page.root(), "script").is_empty());
    for name in MARKUP {
        assert!(texts(page.root(), "h1")[0].contains(name));
        assert!(texts(parsed(&report.plots().next().unwrap().svg()).root(), "text").contains(&name.into()));
    }
    let links = page.descendants().flat_map(|it| it.attribute("href").or(it.attribute("src")));
    links.for_each(|link| assert!(link.starts_with('#') || link.starts_with("data:"), "{link}"));
}

#[test]
fn names_and_formulas_stay_text() {
    let table = draws("-dot(x, x) + x[1]*x[2]", &MARKUP, 200);
    let formula =
        format!("-a*`{}`^2 - `{}`^2 - where(`{}`<1e9, 1, 2)*`{2}`^2", MARKUP[0], MARKUP[1], MARKUP[2]);
    let report = report(&table, &Options::formula(&formula));
    assert_names_stay_text(&report);
    assert_eq!(texts(parsed(&report.html()).root(), "dd")[0], format!("log q = {formula}"));
    let graph = steinfit::graph(&table, &GraphOptions::new(GraphModel::Gaussian)).unwrap();
    assert_names_stay_text(&Report::of_graph(&graph, &table, 0).unwrap());
    let network = steinfit::train(&table, &TrainOptions::new(Net::Experts).steps(50)).unwrap();
    let report = Report::of_network(&network, &table, 0).unwrap();
    assert_names_stay_text(&report);
    assert_eq!(names(&report), ["density", "correlations", "draws", "score", "filters", "loss"]);
}

#[test]
fn labels_stay_text_and_control_characters_do_not_break_the_svg() {
    let rows = ["<b>,0", "<b>,1", "<i>&,1", "<i>&,0", "<i>&,1"].repeat(8).join("\n");
    let table = Table::from_reader(format!("a\u{1}z,b\n{rows}").as_bytes(), "spins").unwrap();
    let html = report(&table, &Options::model("ising").columns(["a\u{1}z", "b"])).html();
    assert!(texts(parsed(&html).root(), "text").contains(&"a\\u0001z = <i>&".into()));
}

#[test]
fn the_most_influential_row_is_named_with_its_shift() {
    let values = vec![1.0, -2.0, 0.5, 12.0, -1.5, 2.0, -3.0, -1.0, 99.0];
    let weights = [vec![1.0; 8], vec![0.0]].concat();
    let table = Table::from_columns([("x", values), ("w", weights)]).unwrap();
    let fit = steinfit::fit(&table, &Options::formula("-(x - m)^2/2").weights("w")).unwrap();
    let html = Report::of_fit(&fit, &table, None, 0).unwrap().html();
    let cells = texts(section(&parsed(&html), "influence"), "td");
    assert_eq!(cells[..3], ["4", "12", "m"]);
    // The mean is 1, and to first order it falls by (12 − 1)/8.
    assert_near(cells[3].parse().unwrap(), -11.0 / 8.0 / fit.get("m").unwrap().std_error.unwrap(), 1e-3);
}

#[test]
fn a_fit_that_is_no_density_says_so_and_shows_the_data() {
    for (table, formula) in
        [("precip", "a*x + b*x^3"), ("plane", "a*u + b*v^3"), ("polar_xyz", "a*x + b*y + c*z^3")]
    {
        let report = report(&example(table), &Options::formula(formula).method(Method::Sm));
        let plot = report.plots().next().unwrap();
        assert!(
            plot.caption().contains("Only the data") && plot.caption().contains("a density"),
            "{}",
            plot.caption()
        );
        assert!(
            !plot.svg().contains(MODEL) && (plot.svg().contains(DATA_FILL) || plot.svg().contains("<circle"))
        );
        assert!(!texts(section(&parsed(&report.html()), "warnings"), "li").is_empty());
    }
}

#[test]
fn a_poor_model_is_rejected_with_its_disagreements() {
    let html = report(&example("faithful"), &Options::model("normal").columns(["eruptions"])).html();
    let page = parsed(&html);
    assert!(texts(section(&page, "test"), "dd").iter().any(|it| it.contains("strong evidence against")));
    assert!(texts(section(&page, "test"), "li")[0].contains("eruptions"));
}

#[test]
fn other_rows_are_plotted_and_tested_but_have_no_influence() {
    let fit = steinfit::fit(&example("student"), &Options::model("normal")).unwrap();
    let report = Report::of_fit(&fit, &example("bimodal"), None, 0).unwrap();
    assert_eq!(names(&report), ["density", "residuals", "tails", "path"]);
    assert!(report.html().contains("500 new rows") && report.html().contains("Influence needs the rows"));
    assert!(
        Report::of_fit(&fit, &example("faithful"), None, 0)
            .unwrap_err()
            .to_string()
            .contains("no column `x`")
    );
}

#[test]
fn the_first_plot_can_be_had_alone() {
    let table = example("student");
    let fit = steinfit::fit(&table, &Options::model("student-t")).unwrap();
    let report = Report::of_fit(&fit, &table, None, 0).unwrap();
    assert_eq!(names(&report), ["density", "residuals", "tails", "influence", "path"]);
    assert_eq!(Plot::of_fit(&fit, &table, 0).unwrap().svg(), report.plots().next().unwrap().svg());
}

#[test]
fn a_saved_plot_says_that_it_hides_an_outlier() {
    let svg = report(&example("chem"), &Options::model("normal")).plots().next().unwrap().svg();
    assert!(
        texts(parsed(&svg).root(), "text").iter().any(|it| it.starts_with("1 row lies outside the plot."))
    );
}

#[test]
fn many_rows_make_a_small_page() {
    let report = report(&draws("-dot(x, x)", &["a", "b"], 50_000), &Options::model("multivariate-normal"));
    assert!(report.plots().next().unwrap().caption().contains("1500 of the 50000 rows"));
    assert!(report.html().len() < 1_000_000);
}

#[test]
fn a_graph_has_its_network_its_path_and_its_edges() {
    let table = example("eustock_logret_pct");
    let options = GraphOptions::new(GraphModel::Gaussian);
    let graph = steinfit::graph(&table, &options).unwrap();
    let report = Report::of_graph(&graph, &table, 0).unwrap();
    assert_eq!(names(&report), ["network", "strengths", "path", "density", "correlations"]);
    assert_eq!(texts(section(&parsed(&report.html()), "edges"), "tr").len(), 1 + graph.edges().len());

    let empty = Report::of_graph(&steinfit::graph(&table, &options.lambda(1e3)).unwrap(), &table, 0).unwrap();
    assert_eq!(names(&empty), ["network", "density", "correlations"]);
    assert_eq!(empty.plots().next().unwrap().caption(), "No edge was found.");
}

#[test]
fn of_tested_pairs_only_the_discoveries_are_drawn() {
    // Every combination of four digits occurs once, so only `a` and `b` are correlated at all.
    let digit = |place: u32| (0..625).map(move |row| f64::from(row / 5i32.pow(place) % 5));
    let sum = digit(0).zip(digit(1)).map(|(a, b)| a + b).collect();
    let columns: [Vec<f64>; 4] = [digit(0).collect(), sum, digit(2).collect(), digit(3).collect()];
    let table = Table::from_columns(["a", "b", "c", "d"].into_iter().zip(columns)).unwrap();
    let graph = steinfit::graph(&table, &GraphOptions::new(GraphModel::Gaussian).lambda(0.0)).unwrap();
    let report = Report::of_graph(&graph, &table, 0).unwrap();
    assert_eq!(report.plots().next().unwrap().svg().matches("<path").count(), 1);
    assert_eq!(texts(section(&parsed(&report.html()), "edges"), "tr").len(), 1 + 6);
    assert!(report.html().contains("1 of 6 pairs have an adjusted p-value below 0.05"));
}
