//! The survivors by source line, and the score.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use super::{Fate, Mutant, Mutants};
use crate::words::count;

impl fmt::Display for Mutants {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut files = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for mutant in self.iter().filter(|mutant| mutant.fate == Fate::Survived) {
            let lines = files.entry(from_here(&mutant.location.file)).or_default();
            lines.entry(mutant.location.line).or_default().push(mutant);
        }
        for (file, lines) in files {
            let source = std::fs::read(&file).unwrap_or_default();
            let source = String::from_utf8_lossy(&source);
            for (line, survivors) in lines {
                let code = line.checked_sub(1).and_then(|index| source.lines().nth(index as usize));
                match code {
                    Some(code) => writeln!(f, "{}:{line}: {}", file.display(), code.trim())?,
                    None if line == 0 => {
                        writeln!(f, "{}, in code that has no line:", file.display())?
                    }
                    None => writeln!(f, "{}:{line}:", file.display())?,
                }
                survivors.into_iter().try_for_each(|mutant| writeln!(f, "    {mutant}"))?;
                writeln!(f)?;
            }
        }
        self.write_score(f)
    }
}

impl Mutants {
    fn write_score(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(score) = self.score() else { return write!(f, "no mutant was run") };
        let (killed, counted) = self.tally();
        // Rounded down, so that 100% means all.
        write!(
            f,
            "killed {killed} of {} ({:.1}%)",
            count(counted, "mutant"),
            (score * 10.0).floor() / 10.0
        )?;
        for (fate, words) in [
            (Fate::TimedOut, "of them by running too long"),
            (Fate::Unchecked, "more could not be run"),
        ] {
            match self.iter().filter(|mutant| mutant.fate == fate).count() {
                0 => {}
                number => write!(f, "; {number} {words}")?,
            }
        }
        Ok(())
    }
}

impl fmt::Display for Mutant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { change, function, before, after, .. } = self;
        let after = if after.is_empty() { "(nothing)" } else { after };
        write!(f, "{change} in `{function}`: {before}  ->  {after}")
    }
}

/// The path from the working directory, if the file lies below it.
fn from_here(file: &str) -> PathBuf {
    let file = Path::new(file).canonicalize().unwrap_or_else(|_| file.into());
    let here = std::env::current_dir().unwrap_or_default();
    file.strip_prefix(here).map_or_else(|_| file.clone(), PathBuf::from)
}
