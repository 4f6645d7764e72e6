//! The names of output files, the cells of their text, and failures to write them.

use std::fmt::Display;
use std::io;
use std::path::Path;

use steinfit::Error;
use steinfit_io::printable;

const FORMATS: [&str; 13] = [
    "csv",
    "graphml",
    "gz",
    "html",
    "json",
    "npy",
    "parquet",
    "pdf",
    "png",
    "safetensors",
    "svg",
    "tsv",
    "xlsx",
];

/// In lower case.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Any name will do but one that ends like another format's, which is thereby kept free for that format.
pub fn check_extension(path: &Path, format: &str) -> Result<(), Error> {
    let given = extension(path);
    if given != format && FORMATS.contains(&given.as_str()) {
        let name = path.display();
        return Err(Error::Input(
            format!("{name}: this output cannot be {given}; end its name with .{format}").into(),
        ));
    }
    Ok(())
}

/// The message for an output that failed.
pub fn cannot_write(name: impl Display, cause: io::Error) -> Error {
    Error::Input(format!("cannot write {name}: {cause}").into())
}

/// A spreadsheet would run text that begins like a formula.
fn as_text(text: &str) -> String {
    format!("{}{}", if text.starts_with(['=', '+', '-', '@', '\t']) { "'" } else { "" }, printable(text))
}

/// One line of CSV, without its end.
pub fn text_cells<'a>(cells: impl IntoIterator<Item = &'a str>) -> io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(cells.into_iter().map(as_text))?;
    let mut line = writer.into_inner().map_err(|error| error.into_error())?;
    line.pop();
    Ok(line)
}
