//! Runs the command in a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// Rows with mean 3 and standard deviation 2, and one without a value.
pub const SMALL: &str = "x,note\n1,a\n5,b\nNA,c\n1,d\n5,e\n";

/// The repository's.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The path of one of the tables in examples/data.
pub fn data(name: &str) -> String {
    format!("{}/examples/data/{name}.csv", root().display())
}

/// On a pool of its own, since the shared pool's panics would be shown under whichever test started it.
pub fn in_parallel<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().build().unwrap().install(work)
}

/// A temporary working folder that holds `SMALL` as small.csv.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("small.csv", SMALL);
        folder
    }

    /// Also holds the normal fit of small.csv as fit.json.
    pub fn with_saved_fit() -> Self {
        let folder = Self::new();
        folder.run(&["fit", "small.csv", "--model", "normal", "--out", "fit.json"]).success();
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path().join(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path().join(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path()).unwrap();
        let mut names: Vec<_> = entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        self.pipe("", arguments)
    }

    /// For arguments that hold no spaces.
    pub fn run_line(&self, line: &str) -> Outcome {
        Outcome::of(&mut self.command(line))
    }

    pub fn pipe(&self, input: &str, arguments: &[&str]) -> Outcome {
        let mut command = assert_cmd::Command::from_std(self.command(""));
        command.args(arguments).write_stdin(input).output().unwrap().into()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_steinfit"));
        command.current_dir(self.path()).args(line.split_whitespace());
        command
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.status, Some(0), "{self:?}");
        self
    }

    /// All of standard output, which must be one JSON value.
    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.success().stdout).unwrap()
    }

    /// Checks for this status, a message with `reason` in it, and nothing on standard output.
    #[track_caller]
    pub fn assert_failure(&self, status: i32, reason: &str) {
        assert!(self.status == Some(status) && self.stderr.contains(reason), "{self:?}");
        assert_eq!(self.stdout, "");
    }
}

#[track_caller]
pub fn assert_close(actual: &Value, expected: f64) {
    assert!(
        (actual.as_f64().unwrap() - expected).abs() <= 1e-6 * expected.abs(),
        "{actual} is not {expected}"
    );
}
