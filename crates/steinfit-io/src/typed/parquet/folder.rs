//! A folder of Parquet files that are one table, as Dask and Spark write it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Parquet;
use crate::Error;
use crate::format::{Format, Found, Opened, Parts, Stored};
use crate::source::{Source, Stamp};
use crate::typed::stacked;
use crate::writer::Writer;

/// Each file and its number of rows. They are opened in turn, since there may be thousands.
struct Folder(Vec<(PathBuf, Stamp, usize)>);

pub(crate) fn open(folder: &Path) -> Result<Opened, Error> {
    let name = folder.display().to_string();
    let paths = fs::read_dir(folder).and_then(|entries| entries.map(|it| Ok(it?.path())).collect());
    let mut paths: Vec<PathBuf> = paths.map_err(|cause| Error::unreadable(&name, cause))?;
    // Such as `_SUCCESS` and checksums.
    paths.retain(|it| !it.file_name().is_some_and(|it| it.to_string_lossy().starts_with(['_', '.'])));
    // `part.2` comes before `part.10`.
    alphanumeric_sort::sort_path_slice(&mut paths);
    let (mut files, mut found) = (Vec::new(), Vec::<Found>::new());
    for path in paths {
        let source = path.is_file().then(|| Source::open(&path, None)).transpose()?;
        let Some(source) = source.filter(|it| it.range(0, 4).is_ok_and(|magic| magic == b"PAR1")) else {
            let problem =
                "is not a Parquet file. A folder is read if it holds only those; else name one file";
            return Err(Error::new(name, format!("this is a folder, and {} {problem}", path.display())));
        };
        let file = Parquet::new(&source)?;
        if file.rows() == 0 {
            continue;
        } else if files.is_empty() {
            found = file.found();
        }
        let own = file.found();
        let agree = |(a, b): (&Found, &Found)| {
            a.name == b.name && (a.stored == b.stored || [a.stored, b.stored].contains(&Stored::Empty))
        };
        if own.len() != found.len() || !found.iter().zip(&own).all(agree) {
            return Err(Error::new(source.name, "its columns or their types differ from the earlier files'"));
        }
        found
            .iter_mut()
            .zip(own)
            .filter(|(all, _)| all.stored == Stored::Empty)
            .for_each(|(all, own)| *all = own);
        files.push((path, source.stamp()?, file.rows()));
    }
    if files.is_empty() { Err(Error::no_rows(&name)) } else { Ok(Opened::new(&name, found, Folder(files))) }
}

impl Format for Folder {
    fn parts(self: Arc<Self>, blank: Vec<Writer>) -> Parts {
        stacked(self.0.iter().map(|(.., rows)| *rows).collect(), move |index| {
            let (path, stamp, _) = &self.0[index];
            let source = Source::open(path, None)?;
            source.check_stamp(*stamp)?;
            Ok(Arc::new(Parquet::new(&source)?).parts(blank.clone()))
        })
    }
}
