//! The commands, model files and Rust in the manual are run. python/tests runs its Python.

mod pages;
mod rust_blocks;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use rayon::prelude::*;

use crate::common::{Folder, Outcome, data, in_parallel, root};
use pages::{Block, Page, pages};

const FROM_SOURCE: &str = "cargo run --release -- ";

/// Runs a line as a user would, with the built command on the path.
fn shell(folder: &Folder, line: &str) -> Outcome {
    let built = Path::new(env!("CARGO_BIN_EXE_steinfit")).parent().unwrap();
    let path = format!("{}:{}", built.display(), env::var("PATH").unwrap());
    Outcome::of(Command::new("sh").args(["-c", line]).env("PATH", path).current_dir(folder.path()))
}

fn source(path: &str) -> String {
    fs::read_to_string(root().join(path)).unwrap()
}

/// For a command that takes too long to run here.
fn names_what_exists(line: &str) -> bool {
    let words: Vec<&str> = line.split_whitespace().take_while(|it| *it != "#").collect();
    let is_in = |path: &str, name: &str| name == "NAME" || source(path).contains(&format!("\"{name}\""));
    match words[..] {
        ["cargo", "run", "--release", "--example", name, ..] => is_in("examples/Cargo.toml", name),
        ["cargo", "install", .., "--path", path] => root().join(path).join("src/main.rs").is_file(),
        ["cargo", "build" | "test", ..] | ["pip", "install", ..] | ["maturin", "build", ..] => true,
        ["benchmarks/run", ref names @ ..] => names
            .iter()
            .all(|name| name.parse::<u32>().is_ok() || is_in("benchmarks/drivers/__main__.py", name)),
        ["python" | "python3", script, ..] | [script, ..] => root().join(script).is_file(),
        [] => true,
    }
}

/// Whether the shown lines stand together in the output, but for those that a line of `…` leaves out.
fn is_excerpt(shown: &str, output: &str) -> bool {
    let output = format!("\n{output}");
    let mut rest = output.as_str();
    shown.split("…\n").all(|part| {
        let found = rest.find(&format!("\n{part}"));
        found.inspect(|start| rest = &rest[start + part.len()..]).is_some()
    })
}

/// Gives the number of commands that it ran, and of outputs that it compared.
fn run_page(page: &Page) -> (usize, usize) {
    let (folder, name) = (Folder::new(), &page.name);
    fs::create_dir(folder.path().join("examples")).unwrap();
    std::os::unix::fs::symlink(root().join("examples/data"), folder.path().join("examples/data")).unwrap();
    let (mut commands, mut outputs) = (0, 0);
    for (index, block) in page.blocks.iter().enumerate().filter(|(_, it)| it.language == "sh") {
        let mut output = String::new();
        for line in block.text.replace("\\\n", " ").replace(FROM_SOURCE, "steinfit ").lines() {
            if line.split('|').any(|part| part.trim_start().starts_with("steinfit ")) {
                let outcome = shell(&folder, line);
                assert_eq!(outcome.status, Some(0), "{name}: {line}\n{}", outcome.stderr);
                output += &(outcome.stdout + &outcome.stderr);
                commands += 1;
            } else {
                assert!(names_what_exists(line), "{name}: `{line}` names something that is not there");
            }
        }
        let is_output = |next: &&Block| next.section == block.section && next.is_plain() && !next.is_model();
        if let Some(shown) = page.blocks.get(index + 1).filter(is_output).filter(|_| !output.is_empty()) {
            assert!(
                is_excerpt(&shown.text, &output),
                "{name} shows\n{}\nbut the output is\n{output}",
                shown.text
            );
            outputs += 1;
        }
    }
    (commands, outputs)
}

#[test]
fn commands_run_and_print_what_is_shown() {
    let counts: (Vec<usize>, Vec<usize>) =
        in_parallel(|| pages().par_iter().with_max_len(1).map(run_page).unzip());
    assert!([counts.0, counts.1].iter().all(|it| it.iter().sum::<usize>() > 0));
}

#[test]
fn an_excerpt_keeps_whole_lines_in_their_order() {
    let found = ["b\nc\n", "a\n…\nc\n", "a\n…\nb\n", "a\nc\n", "c\n…\na\n", "d\n"];
    assert_eq!(
        found.map(|shown| is_excerpt(shown, "a\nb\nc\ndd\n")),
        [true, true, true, false, false, false]
    );
}

#[test]
fn long_commands_in_the_text_name_what_exists() {
    for page in pages() {
        let is_long = |it: &&String| it.starts_with("cargo ") || it.starts_with("benchmarks/run");
        for span in page.spans.iter().filter(is_long).filter(|it| it.contains(" --") || it.contains('/')) {
            assert!(names_what_exists(span), "{}: `{span}` names something that is not there", page.name);
        }
    }
}

#[test]
fn model_files_can_be_fitted() {
    let blocks: Vec<Block> = pages().into_iter().flat_map(|it| it.blocks).filter(Block::is_model).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let folder = Folder::new();
        folder.write("m.stein", &block.text);
        // One table for each kind of domain, of which one must suit it.
        let fit = |table: &str| folder.run(&["fit", &data(table), "--model", "m.stein"]);
        let tables = ["student", "precip", "plane", "polar_xyz", "discoveries"];
        assert!(
            tables.iter().any(|it| fit(it).status == Some(0)),
            "{}\n{}",
            block.text,
            fit("student").stderr
        );
    }
}

#[test]
fn every_rust_block_is_among_those_that_are_run() {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let run = squeezed(include_str!("rust_blocks.rs"));
    for page in pages() {
        for block in page.blocks.iter().filter(|it| it.language == "rust") {
            assert!(run.contains(&squeezed(&block.text)), "copy {}'s Rust to rust_blocks.rs", page.name);
        }
    }
}

fn flags(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|it: char| !(it.is_ascii_lowercase() || it == '-'));
    words.filter(|it| it.starts_with("--") && it.trim_start_matches('-').len() > 1).map(String::from)
}

#[test]
fn the_manual_and_the_help_have_the_same_flags() {
    let folder = Folder::new();
    let commands = [
        "fit",
        "test",
        "graph",
        "train",
        "sample",
        "predict",
        "compare",
        "derive",
        "influence",
        "report",
        "models",
    ];
    let help = commands.map(|it| folder.run(&[it, "--help"]).success().stdout).concat();
    let real: BTreeSet<String> = flags(&(help + &folder.run(&["--help"]).stdout)).collect();
    let mut named = BTreeSet::new();
    for page in pages() {
        let lines = page.blocks.iter().flat_map(|block| block.text.lines());
        let code = page.spans.iter().map(String::as_str).chain(lines);
        named.extend(code.filter(|it| it.starts_with("--") || it.starts_with("steinfit ")).flat_map(flags));
    }
    assert_eq!(Vec::from_iter(real.difference(&named)), [""; 0], "these are not in the manual");
    let of_benchmarks = source("benchmarks/drivers/__main__.py");
    named.retain(|flag| !real.contains(flag) && !of_benchmarks.contains(&format!("\"{flag}\"")));
    assert!(named.is_empty(), "the manual has flags that do not exist: {named:?}");
}
