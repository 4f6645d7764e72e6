//! `steinfit graph`, its files, and the commands that read a saved graph.

use crate::common::{Folder, data};

/// Two answers that mostly agree, under awkward names, and a third that is independent of them.
fn survey() -> Folder {
    let (folder, answer) = (Folder::new(), |is_yes: bool| if is_yes { "yes" } else { "no" });
    let row = |k: usize| {
        format!("{},{},{}\n", answer(k % 2 == 1), answer((k % 2 == 1) != (k % 5 == 1)), answer(k % 3 == 1))
    };
    folder.write("survey.csv", &format!("=a,b<&>,c\n{}", (0..300).map(row).collect::<String>()));
    folder
}

#[test]
fn each_extension_gets_its_format_and_names_stay_text() {
    let folder = survey();
    let outputs = ["--out", "g.json", "--out", "g.csv", "--out", "g.GraphML"];
    let graph =
        folder.run(&[&["graph", "survey.csv", "--model", "ising", "--json"], &outputs[..]].concat()).json();
    assert_eq!(serde_json::from_str::<serde_json::Value>(&folder.read("g.json")).unwrap(), graph);
    assert_eq!((&graph["kind"], graph["path"].as_array().unwrap().len()), (&"graph".into(), 50));
    let weight = &graph["edges"][0]["weight"];
    assert_eq!(folder.read("g.csv"), format!("from,to,weight\n'=a,b<&>,{weight}\n"));
    let xml = folder.read("g.GraphML");
    assert!(xml.contains(r#"<node id="n2"><data key="name">b&#60;&#38;&#62;</data></node>"#), "{xml}");
    assert!(
        xml.contains(&format!(r#"<edge source="n1" target="n2"><data key="weight">{weight}</data></edge>"#)),
        "{xml}"
    );
}

#[test]
fn without_a_penalty_the_edges_have_tests() {
    let folder = survey();
    let printed = folder
        .run(&["graph", "survey.csv", "--model", "ising", "--lambda", "0", "--out", "g.csv"])
        .success()
        .stdout;
    // The answers agree four times in five, so J = ½ log 4.
    assert!(printed.contains("no is −1 and yes is +1") && printed.contains("0.6931   <0.0001"), "{printed}");
    assert!(folder.read("g.csv").starts_with("from,to,weight,p_value,adjusted_p_value\n"));
    assert_eq!(folder.read("g.csv").lines().count(), 4);
}

#[test]
fn a_saved_graph_is_sampled_in_its_own_labels_and_predicts() {
    let folder = survey();
    folder.run(&["graph", "survey.csv", "--model", "ising", "--out", "g.json"]).success();
    let draws = folder.run(&["sample", "g.json", "-n", "20"]).success();
    assert!(draws.stderr.contains("R-hat") && draws.stdout.lines().count() == 21, "{draws:?}");
    assert!(
        draws.stdout.lines().skip(1).flat_map(|line| line.split(',')).all(|it| it == "yes" || it == "no")
    );
    let rows = folder.run(&["predict", "g.json", "survey.csv"]).success().stdout;
    assert!(rows.starts_with("line,log_density,score_=a,") && rows.lines().count() == 301);
    assert_ne!(folder.run(&["predict", "g.json", "survey.csv", "--normalize"]).success().stdout, rows);
    folder.run(&["sample", "g.json", "--at", "survey.csv"]).assert_failure(2, "--at");
    folder.run(&["influence", "g.json", "survey.csv"]).assert_failure(2, "not a fit");
}

#[test]
fn a_failed_run_leaves_every_file_alone() {
    let folder = Folder::new();
    folder.write("twins.csv", "a,b\n1,2\n2,4\n4,8\n5,10\n");
    folder.write("g.csv", "kept");
    let run = |data: &str, out: &str| {
        folder.run(&["graph", data, "--model", "gaussian", "--out", "g.csv", "--out", out])
    };
    run("twins.csv", "g.json").assert_failure(3, "twins");
    run("twins.csv", "twins.csv").assert_failure(2, "would replace the input");
    run(&data("plane"), "g.txt").assert_failure(2, ".graphml");
    assert_eq!((folder.read("g.csv").as_str(), folder.names().len()), ("kept", 3));
}
