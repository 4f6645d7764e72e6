//! `steinfit train`, and the commands that take what it saves.

use crate::common::*;

fn train(folder: &Folder, flags: &str) -> Outcome {
    let data = data("faithful");
    folder.run(&["train", &data].into_iter().chain(flags.split(' ')).collect::<Vec<_>>())
}

#[test]
fn a_network_is_saved_and_then_draws_and_predicts() {
    let folder = Folder::new();
    let json = train(&folder, "--net energy --width 8 --steps 60 --out net --trace curve.csv --json").json();
    assert!(json["kind"] == "network" && json["n"] == 272 && json["hidden"][2] == 8, "{json}");
    let curve = folder.read("curve.csv");
    assert!(curve.starts_with("step,training,held_out\n0,") && curve.contains("\n60,"), "{curve}");

    let drawn = folder.run(&["sample", "net", "-n", "7"]).success().stdout;
    assert!(drawn.starts_with("eruptions,waiting\n") && drawn.lines().count() == 8, "{drawn}");
    let plain = folder.run(&["sample", "net", "-n", "7", "--sampler", "plain"]).success();
    assert!(plain.stdout != drawn && plain.stderr.contains("separated modes"), "{plain:?}");

    let predicted =
        folder.pipe("waiting,eruptions\n70,3\nNA,2\n", &["predict", "net", "-", "--noise", "0.2"]).success();
    let lines: Vec<&str> = predicted.stdout.lines().collect();
    assert_eq!(
        lines[0],
        "line,log_density,score_eruptions,score_waiting,denoised_eruptions,denoised_waiting"
    );
    assert_eq!(lines[2], "3,,,,,");
}

#[test]
fn few_experts_are_printed() {
    let printed = train(&Folder::new(), "--net experts --experts 3 --steps 60 --out net").success().stdout;
    assert!(["product of 3 experts", "kept", "Sharpness"].iter().all(|it| printed.contains(it)), "{printed}");
}

#[test]
fn a_failed_training_leaves_the_files_as_they_were() {
    let folder = Folder::new();
    folder.write("net", "earlier");
    train(&folder, "--net score --step 1e30 --out net --trace curve.csv").assert_failure(3, "not finite");
    train(&folder, "--net score --loss exact --out net").assert_failure(2, "--net energy");
    train(&folder, "--net score --out nowhere/net").assert_failure(2, "cannot write");
    folder
        .run(&["train", "small.csv", "--net", "score", "--out", "small.csv"])
        .assert_failure(2, "replace the input");
    assert_eq!(
        (folder.read("net").as_str(), folder.names()),
        ("earlier", vec!["net".into(), "small.csv".into()])
    );
}

#[test]
fn a_fit_refuses_the_flags_of_a_network() {
    let folder = Folder::with_saved_fit();
    folder.run(&["sample", "fit.json", "-n", "1", "--sampler", "plain"]).assert_failure(2, "saved network");
    folder.run(&["predict", "fit.json", "small.csv", "--noise", "1"]).assert_failure(2, "saved network");
}
