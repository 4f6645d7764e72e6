//! Keeps a file's name from promising another format than it holds.

use std::path::Path;

use steinfit::Error;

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
        return Err(Error::Input(format!(
            "{name}: this output cannot be {given}; end its name with .{format}"
        )));
    }
    Ok(())
}
