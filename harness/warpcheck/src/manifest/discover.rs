//! Finds the manifests in a folder.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::error::Error;
use super::read;

/// The manifests at `path`: the file itself, or in a folder each TOML file below it that has a
/// `source` key, in order. Hidden files and folders are left out. Finding none is an error.
pub fn discover(path: impl AsRef<Path>) -> Result<Vec<PathBuf>, Error> {
    let path = path.as_ref();
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_shown = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let is_toml = |path: &Path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml"));
    let mut found = Vec::new();
    for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_shown) {
        let file = entry.map_err(|cause| Error::whole(path, cause))?.into_path();
        // One that cannot be read may be a manifest, and loading it will say what is wrong.
        if is_toml(&file)
            && file.is_file()
            && read::text(&file).ok().is_none_or(|text| read::has_source_key(&text))
        {
            found.push(file);
        }
    }
    if found.is_empty() {
        let message = "no TOML file in this folder has a `source` key; `warpcheck init` drafts one";
        return Err(Error::whole(path, message));
    }
    Ok(found)
}
