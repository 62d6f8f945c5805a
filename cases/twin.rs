//! Faulty twins: a family's kernels and cases, with one mistake.
//!
//! A mistake in a kernel is an edit of a copy of its source. So a twin differs by exactly that, and
//! the correct kernel stays free of `#if`s. Its kind and line are asserted apart from its snapshot,
//! so that accepting a new snapshot cannot hide a missed bug.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use warpcheck::{Case, Check, Kind};

use crate::family::Family;

/// A twin that has yet to say how it must fail.
pub struct Twin {
    family: Family,
    name: &'static str,
    case: Box<dyn Fn(&mut Case) + Send + Sync>,
}

impl Twin {
    pub fn new(
        family: Family,
        name: &'static str,
        case: impl Fn(&mut Case) + Send + Sync + 'static,
    ) -> Self {
        Self { family, name, case: Box::new(case) }
    }

    /// Replaces `right`, which must occur once in the source, with `wrong`.
    pub fn edit(mut self, right: &str, wrong: &str) -> Self {
        match self.edited_copy(right, wrong) {
            Ok(copy) => self.family.source = copy,
            // A panic here would stop every test of the suite.
            Err(why) => self.case = Box::new(move |case| case.abort(&why)),
        }
        self
    }

    /// The first finding must be of this kind.
    pub fn fails_with(self, kind: Kind) -> Check {
        self.family.check(self.name, self.case).fails_with(kind)
    }

    /// The first finding must be of this kind, at a line that holds `code`.
    pub fn fails_at(self, kind: Kind, code: &'static str) -> Check {
        self.fails_with(kind).verify(move |report| {
            let at = &report.locations(&report.findings[0])[0];
            let source = fs::read_to_string(&at.file).expect("the source that the finding names");
            let line = source.lines().nth(at.line as usize - 1).unwrap_or_default().trim();
            assert!(line.contains(code), "the finding is at `{line}`, and not at `{code}`");
        })
    }

    /// The copy lies beside the test's executable, where the compiler's cache finds it again.
    fn edited_copy(&self, right: &str, wrong: &str) -> io::Result<PathBuf> {
        let Family { name: family, source, .. } = &self.family;
        let text = fs::read_to_string(source)?;
        if text.matches(right).count() != 1 {
            let source = source.display();
            return Err(io::Error::other(format!("`{right}` must occur once in {source}")));
        }
        // No executable has a dot in its name, and one is called `twins`.
        let folder = std::env::current_exe()?.with_file_name("twins.sources");
        let copy = folder.join(self.name).join(family).join(source.file_name().unwrap_or_default());
        write_with_includes(&text.replace(right, wrong), source, &copy)?;
        Ok(copy)
    }
}

/// Writes `text` to `copy`, and beside it whatever it includes from beside `original`.
fn write_with_includes(text: &str, original: &Path, copy: &Path) -> io::Result<()> {
    if !fs::read_to_string(copy).is_ok_and(|copied| copied == text) {
        // Tests in other processes may be reading it, so it must appear whole.
        let folder = copy.with_file_name("");
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.persist(copy)?;
    }
    for path in text.lines().filter_map(|line| line.strip_prefix("#include \"")?.strip_suffix('"'))
    {
        let (original, copy) = (original.with_file_name(path), copy.with_file_name(path));
        write_with_includes(&fs::read_to_string(&original)?, &original, &copy)?;
    }
    Ok(())
}
