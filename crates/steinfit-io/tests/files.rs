//! Output files, whole-file reads, and files that change.

use std::fs;
use std::io::Write;
use std::path::Path;

use steinfit_io::{Error, OutputFile, Table, read_text};

fn start(path: &Path, text: &str) -> OutputFile {
    let mut file = OutputFile::create(path).unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file.flush().unwrap();
    file
}

#[test]
fn only_a_commit_replaces_the_target() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fit.json");
    start(&path, "old").commit().unwrap();
    drop(start(&path, "failed"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    start(&path, "new").commit().unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "new");
    assert!(OutputFile::create(folder.path()).is_err());
    assert!(OutputFile::create(&folder.path().join("absent/fit.json")).is_err());
}

#[cfg(unix)]
#[test]
fn links_permissions_and_descriptors_are_kept() {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let [link, target, plain] = ["link", "target", "plain"].map(|name| folder.path().join(name));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    symlink("target", &link).unwrap();
    fs::write(&plain, "first ").unwrap();
    start(&link, "one").commit().unwrap();
    assert_eq!(mode(&target), mode(&plain));
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    start(&link, "two").commit().unwrap();
    assert!(link.is_symlink());
    assert_eq!((fs::read_to_string(&target).unwrap().as_str(), mode(&target)), ("two", 0o640));

    let redirected = fs::OpenOptions::new().append(true).open(&plain).unwrap();
    start(Path::new(&format!("/dev/fd/{}", redirected.as_raw_fd())), "second").commit().unwrap();
    assert_eq!(fs::read_to_string(&plain).unwrap(), "first second");
}

#[test]
fn text_follows_its_byte_order_mark() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (bytes, text) in [(&b"\xff\xfe\xb5\0"[..], "µ"), (b"\xef\xbb\xbfa", "a"), (b"a\xb5", "a\u{fffd}")] {
        fs::write(&file, bytes).unwrap();
        assert_eq!(read_text(file.path()).unwrap(), text);
    }
}

#[test]
fn a_huge_file_is_not_read_whole() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(17 << 20).unwrap();
    assert!(read_text(file.path()).unwrap_err().to_string().contains("over 16 MiB"));
}

#[test]
fn a_file_that_changes_between_scans_is_refused() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(b"a\n1\n").unwrap();
    let table = Table::open(file.path(), None).unwrap();
    file.write_all(b"2\n").unwrap();
    assert!(table.scan(&[], |_| Ok::<_, Error>(())).unwrap_err().to_string().contains("changed"));
}
