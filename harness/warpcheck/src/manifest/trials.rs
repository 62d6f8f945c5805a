//! Manifests as the tests of a [`Suite`].

use std::path::Path;

use super::{Error, discover, load};
use crate::{Check, Suite};

impl Suite {
    /// Calls `add` with the check and the path of each manifest in `folder`.
    ///
    /// The check of `kernels/blas/saxpy.toml` in the folder `kernels` is named `kernels::blas::saxpy`.
    /// A manifest that cannot be loaded becomes a test that fails, and so does an empty folder.
    ///
    /// ```no_run
    /// let mut suite = warpcheck::suite!();
    /// suite.add_manifests(warpcheck::source!("kernels"), |suite, check, _path| {
    ///     suite.add_with_snapshot(check);
    /// });
    /// suite.run();
    /// ```
    pub fn add_manifests(
        &mut self,
        folder: impl AsRef<Path>,
        mut add: impl FnMut(&mut Self, Check, &Path),
    ) -> &mut Self {
        let folder = folder.as_ref();
        let name = |path: &Path| {
            let path = path.strip_prefix(folder.parent().unwrap_or(folder)).unwrap_or(path);
            path.with_extension("").to_string_lossy().replace('/', "::")
        };
        let fail = |suite: &mut Self, error: Error| {
            suite.test(name(&error.file), move || panic!("{error}"));
        };
        for path in discover(folder).map_err(|error| fail(self, error)).unwrap_or_default() {
            match load(&path) {
                Ok(check) => add(self, check.named(name(&path)), &path),
                Err(error) => fail(self, error),
            }
        }
        self
    }
}
