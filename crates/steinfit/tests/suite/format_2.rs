//! Files of format 2, as on users' disks: add to them, and never rewrite them.

use steinfit::Fit;

use crate::common::{assert_close, csv};
use crate::format_1::path;

#[test]
fn each_file_predicts_what_scipy_gives_for_its_estimates() {
    let rows = csv(
        "breaks,wool,tension,waiting,eruptions,hours,bearing,speed\n1,A,H,70,1,1,1,1\n30,B,M,65,3,700,2,6\n",
    );
    for (name, expected) in [
        ("regression", -2.6479095957083914),
        ("spline", -2.8651984236372154),
        ("mixture", -5.002438863941129),
        ("censored", -7.033771311606076),
        ("cylinder", -3.8388643616022486),
    ] {
        let fit = Fit::load(path(&format!("format-2-{name}.json"))).unwrap();
        assert_close(fit.predict(&rows, true).unwrap().columns[0][1], expected, 1e-8);
    }
}

#[test]
fn a_mixed_graph_predicts_what_its_six_normals_give() {
    let graph = steinfit::Graph::load(path("format-2-graph.json")).unwrap();
    let found = graph.predict(&csv("breaks,wool,tension\n30,B,M\n"), true).unwrap();
    assert_close(found.columns[0][0], -5.396084661259713, 1e-8);
}
