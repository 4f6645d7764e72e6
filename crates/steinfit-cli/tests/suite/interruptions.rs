//! A closed pipe ends quietly. A full disk or a signal leaves the folder as it was.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::common::{Folder, Outcome, data};

/// Every command with all its outputs, whose names begin with `out`. Each prints something too.
const RUNS: [&str; 8] = [
    "fit small.csv --model normal --out out.json --trace out.csv --report out.html --plots out",
    "test small.csv --model normal --draws 99 --out out.json --report out.html --plots out",
    "graph plane.csv --model gaussian --out out.json --out out.csv --out out.graphml --report out.html --plots out",
    "train rows.csv --net experts --steps 9 --out out.safetensors --trace out.csv --report out.html --plots out",
    "report fit.json small.csv --out out.html --plots out --json",
    "sample fit.json -n 9000 --out out.csv --json",
    "predict fit.json small.csv --out out.csv --json",
    "influence fit.json small.csv --out out.csv --json",
];

const ONLY_PRINTING: [&str; 7] = [
    "--help",
    "--version",
    "fit --help",
    "models",
    "sample fit.json -n 9000",
    "predict fit.json small.csv",
    "influence fit.json small.csv",
];

/// The files that a run writes, with one of its plots.
fn outputs(run: &str) -> impl Iterator<Item = &str> {
    let plot = if run.starts_with("graph") { "out/network.svg" } else { "out/density.svg" };
    run.split(' ').filter(|it| it.starts_with("out")).map(move |it| if it == "out" { plot } else { it })
}

/// With the run's inputs, and an earlier file in the place of each output.
fn folder_before(run: &str) -> Folder {
    let folder = Folder::with_saved_fit();
    fs::copy(data("plane"), folder.path().join("plane.csv")).unwrap();
    fs::copy(data("student"), folder.path().join("rows.csv")).unwrap();
    fs::create_dir(folder.path().join("out")).unwrap();
    outputs(run).for_each(|name| folder.write(name, "earlier"));
    folder
}

/// Everything below a folder. What is not a plain file counts as empty.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (path, name) = (entry.path(), PathBuf::from(entry.file_name()));
        if path.is_dir() {
            found.extend(contents(&path).into_iter().map(|(below, bytes)| (name.join(below), bytes)));
        }
        found.insert(name, if path.is_file() { fs::read(path).unwrap() } else { Vec::new() });
    }
    found
}

#[track_caller]
fn assert_holds(folder: &Folder, expected: &BTreeMap<PathBuf, Vec<u8>>, run: &str) {
    let found = contents(folder.path());
    assert!(found == *expected, "`{run}` left {:?}", found.keys());
}

fn closed_pipe() -> Stdio {
    io::pipe().unwrap().1.into()
}

fn full_device() -> Stdio {
    File::options().write(true).open("/dev/full").unwrap().into()
}

#[test]
fn a_closed_pipe_ends_quietly_and_costs_no_file() {
    for run in RUNS.into_iter().chain(ONLY_PRINTING) {
        let usual = folder_before(run);
        let Outcome { stdout, stderr, .. } = usual.run_line(run).success();

        let folder = folder_before(run);
        assert_eq!(Outcome::of(folder.command(run).stdout(closed_pipe())).success().stderr, stderr, "{run}");
        assert_holds(&folder, &contents(usual.path()), run);

        let folder = folder_before(run);
        assert_eq!(Outcome::of(folder.command(run).stderr(closed_pipe())).success().stdout, stdout, "{run}");
        assert_holds(&folder, &contents(usual.path()), run);
    }
}

#[test]
fn a_closed_standard_error_keeps_draws_from_chains_and_a_failures_status() {
    let folder = Folder::new();
    let outcome = |run| Outcome::of(folder.command(run).stderr(closed_pipe()));
    let drawn = outcome("sample --model dirichlet --fix alpha=2,alpha[4]=2 -n 5").success();
    assert_eq!(drawn.stdout.lines().count(), 6);
    assert_eq!(outcome("fit absent.csv --model normal").status, Some(2));
    assert_eq!(outcome("fit --nonsense").status, Some(2));
}

#[test]
fn an_output_that_is_a_closed_pipe_costs_no_other() {
    let folder = Folder::new();
    let run = "fit small.csv --model normal --quiet --out /dev/stdout --trace out.csv";
    assert_eq!(Outcome::of(folder.command(run).stdout(closed_pipe())).success().stderr, "");
    assert!(folder.read("out.csv").starts_with("step,"));
}

#[test]
fn one_output_on_a_full_disk_keeps_all_as_they_were() {
    for (run, full) in RUNS.into_iter().flat_map(|run| outputs(run).map(move |name| (run, name))) {
        let folder = folder_before(run);
        fs::remove_file(folder.path().join(full)).unwrap();
        symlink("/dev/full", folder.path().join(full)).unwrap();
        let before = contents(folder.path());
        folder.run_line(run).assert_failure(2, &format!("cannot write {full}: No space"));
        assert_holds(&folder, &before, run);
    }
}

#[test]
fn standard_output_on_a_full_disk_is_a_failure() {
    for run in RUNS.into_iter().chain(ONLY_PRINTING) {
        let folder = folder_before(run);
        let before = contents(folder.path());
        Outcome::of(folder.command(run).stdout(full_device()))
            .assert_failure(2, "cannot write standard output");
        assert_holds(&folder, &before, run);
    }
}

#[test]
fn a_limit_on_the_size_of_files_is_a_failure() {
    for run in RUNS {
        let folder = folder_before(run);
        let before = contents(folder.path());
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("ulimit -f 0; exec \"$0\" {run}"), env!("CARGO_BIN_EXE_steinfit")]);
        Outcome::of(shell.current_dir(folder.path())).assert_failure(2, "File too large");
        assert_holds(&folder, &before, run);
    }
}

/// A stream with no room left, which holds a run at its printing, and the end that must stay open.
fn jammed_stream() -> (Stdio, UnixStream) {
    let (mut writer, reader) = UnixStream::pair().unwrap();
    writer.set_nonblocking(true).unwrap();
    for size in [4096, 1] {
        while writer.write(&vec![0; size]).is_ok() {}
    }
    writer.set_nonblocking(false).unwrap();
    (OwnedFd::from(writer).into(), reader)
}

/// Returns once the child has begun a file in this folder.
fn wait_for_writing(child: &mut Child, folder: &Path) {
    let is_temporary = |it: fs::DirEntry| it.file_name().to_string_lossy().starts_with(".steinfit-");
    while !fs::read_dir(folder).is_ok_and(|entries| entries.flatten().any(is_temporary)) {
        assert_eq!(child.try_wait().unwrap(), None, "the run ended too soon");
        sleep(Duration::from_millis(5));
    }
}

fn send(child: &Child, signal: i32) {
    Outcome::of(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())])).success();
}

#[test]
fn a_signal_ends_the_run_and_leaves_the_folder_as_it_was() {
    for (run, signal) in RUNS.into_iter().flat_map(|run| [(run, SIGINT), (run, SIGTERM)]) {
        if run.starts_with("train") && signal == SIGINT {
            continue;
        }
        let folder = folder_before(run);
        let (before, (stdout, _reader)) = (contents(folder.path()), jammed_stream());
        let mut child = folder.command(run).stdout(stdout).stderr(Stdio::null()).spawn().unwrap();
        // The plots are the last files to be begun.
        let last = folder.path().join(if run.contains("--plots") { "out" } else { "." });
        wait_for_writing(&mut child, &last);
        send(&child, signal);
        assert_eq!(child.wait().unwrap().signal(), Some(signal), "{run}");
        assert_holds(&folder, &before, run);
    }
}

#[test]
fn ctrl_c_while_waiting_for_rows_removes_the_new_folder_of_plots() {
    let folder = Folder::new();
    let run = "fit - --model normal --out out.json --plots new/plots";
    let mut child = folder.command(run).stdin(Stdio::piped()).spawn().unwrap();
    let _rows = child.stdin.take();
    wait_for_writing(&mut child, folder.path());
    send(&child, SIGINT);
    assert_eq!((child.wait().unwrap().signal(), folder.names()), (Some(SIGINT), vec!["small.csv".into()]));
}

#[test]
fn ctrl_c_saves_the_best_weights_of_a_training() {
    // So wide a network needs minutes to stop by itself.
    let run = "train plane.csv --net score --width 1024 --out out.safetensors";
    let folder = folder_before(run);
    let stopped_after = |milliseconds| {
        let mut child = folder.command(run).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        wait_for_writing(&mut child, folder.path());
        sleep(Duration::from_millis(milliseconds));
        send(&child, SIGINT);
        Outcome::from(child.wait_with_output().unwrap())
    };
    // While the rows are still being read there are no weights, and the signal ends the run.
    let outcome =
        [50, 500, 5000].into_iter().map(stopped_after).find(|it| it.status.is_some()).unwrap().success();
    assert!(outcome.stderr.contains("was stopped"), "{outcome:?}");
    folder.run_line("predict out.safetensors plane.csv").success();
}
