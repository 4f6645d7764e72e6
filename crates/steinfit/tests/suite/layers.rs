//! The library's source keeps the order of docs/architecture.md.

use std::fs;
use std::path::Path;

const LAYERS: [&[&str]; 12] = [
    &["base"],
    &["domain"],
    &["data"],
    &["solve", "kernel"],
    &["model"],
    &["mcmc"],
    &["normalize"],
    &["inference"],
    &["estimator"],
    &["diagnostics", "goodness"],
    &["fit", "graphical", "net"],
    &["api"],
];

/// Each file's path and its code, without comments.
fn code(path: &Path) -> Vec<(String, String)> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| code(&entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    let lines = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    vec![(path.display().to_string(), lines.collect::<Vec<_>>().join("\n"))]
}

fn names_after<'a>(text: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(prefix)
        .skip(1)
        .flat_map(|rest| rest.split(|it: char| !it.is_alphanumeric() && it != '_').next())
}

#[test]
fn each_module_imports_only_earlier_layers() {
    for entry in fs::read_dir("src").unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        if ["lib", "api"].contains(&module) {
            continue;
        }
        let place = LAYERS.iter().position(|layer| layer.contains(&module)).expect("it has a layer");
        for (file, text) in code(&path) {
            for used in names_after(&text, "crate::") {
                assert!(
                    used == module || LAYERS[..place].concat().contains(&used),
                    "{file} imports `{used}`"
                );
            }
        }
    }
}

#[test]
fn the_files_of_fit_import_each_other_in_one_direction() {
    let order = ["options", "record", "estimates", "display", "saved", "predict", "influence", "test", "run"];
    for (place, name) in order.iter().enumerate() {
        for (file, text) in code(Path::new(&format!("src/fit/{name}.rs"))) {
            assert_eq!(
                names_after(&text, "super::").find(|it| order[place..].contains(it)),
                None,
                "in {file}"
            );
        }
    }
}

#[test]
fn the_library_words_no_command_flag() {
    for (file, text) in code(Path::new("src")) {
        assert_eq!(names_after(&text, "--").find(|name| !name.is_empty()), None, "in {file}");
    }
}
