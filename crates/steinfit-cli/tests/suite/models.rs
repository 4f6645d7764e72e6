//! `models` lists the built-in models and prints their source.

use crate::common::*;

#[test]
fn the_list_and_its_json_name_the_built_in_models() {
    let folder = Folder::new();
    let printed = folder.run(&["models"]).success().stdout;
    let names: Vec<&str> = printed.lines().map(|line| line.split(' ').next().unwrap()).collect();
    for name in ["normal", "multivariate-normal", "student-t", "quartic", "normal-mixture"] {
        assert!(names.contains(&name), "no `{name}` in\n{printed}");
    }
    let json = folder.run(&["models", "--json"]).json();
    assert_eq!(json["models"].as_array().unwrap().iter().map(|it| &it["name"]).collect::<Vec<_>>(), names);
}

#[test]
fn a_printed_source_is_a_model_file_that_gives_the_same_fit() {
    let folder = Folder::new();
    folder.write("mine.stein", &folder.run(&["models", "student-t"]).success().stdout);
    let [built_in, mine] = ["student-t", "mine.stein"]
        .map(|model| folder.run(&["fit", &data("student"), "--model", model, "--json"]).json());
    assert_eq!(mine["parameters"][2]["name"], "nu");
    assert_eq!(mine["parameters"], built_in["parameters"]);
}

#[test]
fn an_unknown_name_is_refused_with_the_known_ones() {
    Folder::new().run(&["models", "studentt"]).assert_failure(2, "student-t");
}
