//! How a family turns its cases into checks: of the correct kernels, and of their faulty twins.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use warpcheck::{Case, Check, Kind, Report};

use crate::float::Float;

/// The compiler that the snapshots were made with.
pub const NVCC_VERSION: &str = "13.0.88";

/// A source file of kernels.
pub struct Family {
    /// What the names of its checks start with.
    pub name: &'static str,
    pub source: PathBuf,
    /// Its kernel templates. Naming them all lets every check share one compile.
    pub templates: &'static [&'static str],
}

impl Family {
    /// A check that must pass.
    pub fn check(&self, name: &str, case: impl Fn(&mut Case) + Send + Sync + 'static) -> Check {
        let instances =
            self.templates.iter().flat_map(|name| [f32::instance(name), f64::instance(name)]);
        Check::new(format!("{}::{name}", self.name), &self.source, case)
            .compiler_version(NVCC_VERSION)
            .kernels(instances)
    }

    /// A check of a copy of the source in which `right`, which must occur once, reads `wrong`.
    /// So a twin differs by exactly its mistake, and the correct kernel stays free of `#if`s.
    pub fn edited(
        &self,
        name: &str,
        [right, wrong]: [&str; 2],
        case: impl Fn(&mut Case) + Send + Sync + 'static,
    ) -> Check {
        let edit = |text: String| {
            assert_eq!(
                text.matches(right).count(),
                1,
                "`{right}` must occur once in {}",
                self.name
            );
            text.replace(right, wrong)
        };
        let executable = std::env::current_exe().expect("the test's own path");
        let folder = executable.with_file_name("twins").join(name).join(self.name);
        let source = folder.join(self.source.file_name().expect("a source file"));
        copy_with_includes(&self.source, &source, &edit).expect("a copy of the source");
        Self { source, ..*self }.check(name, case)
    }
}

fn copy_with_includes(from: &Path, to: &Path, edit: &dyn Fn(String) -> String) -> io::Result<()> {
    let text = edit(fs::read_to_string(from)?);
    if !fs::read_to_string(to).is_ok_and(|copied| copied == text) {
        // Tests in other processes may be reading it, so it must appear whole.
        let folder = to.parent().expect("a file in a folder");
        fs::create_dir_all(folder)?;
        let mut copy = tempfile::NamedTempFile::new_in(folder)?;
        copy.write_all(text.as_bytes())?;
        copy.persist(to)?;
    }
    let mut includes =
        text.lines().filter_map(|line| line.strip_prefix("#include \"")?.strip_suffix('"'));
    includes.try_for_each(|path| {
        copy_with_includes(&from.with_file_name(path), &to.with_file_name(path), &|same| same)
    })
}

/// What a twin must be reported for. It is asserted apart from the snapshot, so that accepting a
/// new snapshot cannot hide a missed bug.
pub trait Twin {
    /// The first finding must be of this kind, at a line that holds `code`.
    #[must_use]
    fn fails_at(self, kind: Kind, code: &'static str) -> Self;
}

impl Twin for Check {
    fn fails_at(self, kind: Kind, code: &'static str) -> Self {
        self.fails_with(kind).verify(move |report: &Report| {
            let at = &report.locations(&report.findings[0])[0];
            let source = fs::read_to_string(&at.file).expect("the source that the finding names");
            let line = source.lines().nth(at.line as usize - 1).unwrap_or_default();
            assert!(
                line.contains(code),
                "the finding is at `{}`, and not at `{code}`",
                line.trim()
            );
        })
    }
}
