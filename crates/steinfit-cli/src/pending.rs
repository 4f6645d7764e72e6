//! The files and folders that the run has begun. They are kept in one place, so that a signal can remove them.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use steinfit::Error;
use steinfit_front::cannot_write;
use steinfit_io::OutputFile;

static PENDING: Mutex<Pending> = Mutex::new(Pending { files: Vec::new(), folders: Vec::new() });

pub struct Pending {
    files: Vec<(PathBuf, OutputFile)>,
    /// Those that were made, each after its parent.
    folders: Vec<PathBuf>,
}

/// A signal waits for as long as this is held.
pub fn pending() -> MutexGuard<'static, Pending> {
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pending {
    pub fn add_file(&mut self, path: &Path) -> io::Result<PendingFile> {
        self.files.push((path.into(), OutputFile::create(path)?));
        Ok(PendingFile(self.files.len() - 1))
    }

    pub fn add_folder(&mut self, path: &Path) -> io::Result<()> {
        let absent: Vec<&Path> = path.ancestors().take_while(|it| !it.exists()).collect();
        self.folders.extend(absent.into_iter().rev().map(PathBuf::from));
        fs::create_dir_all(path)
    }

    pub fn commit(&mut self) -> Result<(), Error> {
        for (path, file) in self.files.drain(..) {
            file.commit().map_err(|error| cannot_write(path.display(), error))?;
        }
        self.folders.clear();
        Ok(())
    }

    pub fn discard(&mut self) {
        self.files.clear();
        for folder in self.folders.drain(..).rev() {
            // One that something else has been put in stays.
            fs::remove_dir(folder).ok();
        }
    }
}

/// One of the files, by its place among them.
pub struct PendingFile(usize);

impl Write for PendingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        pending().files[self.0].1.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        pending().files[self.0].1.flush()
    }
}
