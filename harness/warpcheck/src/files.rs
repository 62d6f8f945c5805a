//! Writing the files that checks leave behind.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Writes all of `bytes` to `path`, or leaves it as it was, even if the process is killed.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut file =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    Ok(())
}

/// A check's name, as part of a file's.
pub(crate) fn slug(name: &str) -> String {
    let name = name.replace("::", "/").replace('/', "__");
    let tame = |it: char| if it.is_alphanumeric() || "-.".contains(it) { it } else { '_' };
    let mut slug: String = name.chars().map(tame).collect();
    slug.truncate(slug.floor_char_boundary(200));
    slug
}
