//! The outputs of one run. None replaces an input or another output, and all appear together or not at all.

use std::path::{self, Path, PathBuf};

use same_file::Handle;
use steinfit::Error;
use steinfit_front::{cannot_write, check_extension};
use steinfit_io::OutputFile;

use crate::pending::pending;
use crate::signals;
use crate::sink::Sink;

/// Outputs are created before the work, so that a bad path costs none. Dropping this discards them.
pub struct Outputs {
    inputs: Vec<PathBuf>,
    reads_stdin: bool,
    taken: Vec<PathBuf>,
}

impl Outputs {
    pub fn apart_from(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let (stdin, files): (Vec<_>, Vec<_>) =
            inputs.into_iter().partition(|it| it.as_ref() == Path::new("-"));
        let inputs = files.iter().filter_map(|it| it.as_ref().canonicalize().ok()).collect();
        Self { inputs, reads_stdin: !stdin.is_empty(), taken: Vec::new() }
    }

    pub fn file(&mut self, path: &Path) -> Result<Sink, Error> {
        let name = path.display();
        if path == Path::new("-") {
            return Err(Error::Input(
                "`-` stands only for standard input; name a file, or /dev/stdout".into(),
            ));
        }
        // A pipe or a device replaces nothing, and may keep its writer waiting, which must not delay a signal.
        let sink = if path.exists() && !path.is_file() {
            OutputFile::create(path).map(|file| Sink::new(&name, file))
        } else {
            self.take(path)?;
            signals::watch()?;
            pending().add_file(path).map(|file| Sink::new(&name, file))
        };
        sink.map_err(|error| cannot_write(name, error))
    }

    /// A file that can have only this format. Without a path, the sink is closed.
    pub fn file_as(&mut self, format: &str, path: Option<&PathBuf>) -> Result<Sink, Error> {
        let Some(path) = path else { return Ok(Sink::default()) };
        let sink = self.file(path)?;
        check_extension(path, format).map(|()| sink)
    }

    pub fn folder(&mut self, path: &Path) -> Result<(), Error> {
        signals::watch()?;
        pending().add_folder(path).map_err(|error| cannot_write(path.display(), error))
    }

    /// The last step of a run, after anything else that can fail.
    pub fn commit(self) -> Result<(), Error> {
        pending().commit()
    }

    fn take(&mut self, path: &Path) -> Result<(), Error> {
        let (name, place) = (path.display(), place(path).unwrap_or_else(|| path.into()));
        if self.inputs.contains(&place) || self.reads_stdin && feeds_stdin(path) {
            return Err(Error::Input(
                format!("the output would replace the input {name}; give another name").into(),
            ));
        }
        if self.taken.contains(&place) {
            return Err(Error::Input(
                format!("two outputs name the same file, {name}; give each its own").into(),
            ));
        }
        self.taken.push(place);
        Ok(())
    }
}

impl Drop for Outputs {
    fn drop(&mut self) {
        pending().discard();
    }
}

fn feeds_stdin(path: &Path) -> bool {
    matches!((Handle::stdin(), Handle::from_path(path)), (Ok(stdin), Ok(file)) if stdin == file)
}

/// One name for a file that may not be there yet, whatever links lead to it.
fn place(path: &Path) -> Option<PathBuf> {
    let in_folder =
        || Some(path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder)
}
