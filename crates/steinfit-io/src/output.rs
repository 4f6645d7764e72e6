//! Output files that appear whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

const MAX_LINKS: usize = 40;

/// A buffered file that replaces its target only on [`commit`](Self::commit).
///
/// Devices, pipes and open descriptors such as `/dev/stdout` are written directly.
#[derive(Debug)]
pub struct OutputFile {
    writer: BufWriter<File>,
    temporary_and_target: Option<(TempPath, PathBuf)>,
}

impl OutputFile {
    /// Prepares to write `path`, and fails now if that will not be possible.
    pub fn create(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        let is_special = existing.as_ref().is_some_and(|metadata| !metadata.is_file());
        let Some(target) = follow_links(path)?.filter(|_| !is_special) else {
            // Appending keeps what the shell's `>>` has already put behind a descriptor.
            let file = OpenOptions::new().append(true).open(path)?;
            return Ok(Self { writer: BufWriter::new(file), temporary_and_target: None });
        };
        if existing.as_ref().is_some_and(|metadata| metadata.permissions().readonly()) {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
        }
        // `File::create_new` gives the permissions of any new file, where tempfile's own are private.
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".steinfit-")
            .make_in(folder_of(&target), |path| File::create_new(path))?
            .into_parts();
        if let Some(metadata) = existing {
            // Some file systems have no permissions to set.
            file.set_permissions(metadata.permissions()).ok();
        }
        Ok(Self { writer: BufWriter::new(file), temporary_and_target: Some((temporary, target)) })
    }

    /// Puts the finished file in place. Dropping it instead leaves any earlier file as it was.
    pub fn commit(self) -> io::Result<()> {
        let file = self.writer.into_inner()?;
        if let Some((temporary, target)) = self.temporary_and_target {
            file.sync_all()?;
            drop(file);
            temporary.persist(target)?;
        }
        Ok(())
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Where `path` leads, whether or not a file is there yet; `None` if it names an open descriptor.
fn follow_links(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let folder = folder_of(&path).canonicalize()?;
        if folder.ends_with("fd") && (folder.starts_with("/proc") || folder.starts_with("/dev")) {
            return Ok(None);
        }
        match fs::read_link(&path) {
            Ok(link) => path = folder.join(link),
            Err(_) => return Ok(Some(path)),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
