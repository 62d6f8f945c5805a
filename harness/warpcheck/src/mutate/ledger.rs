//! Mutation of Rust cases where they are: in tests, which collect their mutants in one file.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use super::{Error, Mutants};
use crate::Check;

/// The environment variable that makes each test of a check that passes go on to test its
/// mutants. It names a file, empty at first, for [`Mutants::from_ledger`] to read afterwards.
pub const LEDGER_VARIABLE: &str = "WARPCHECK_MUTATE";

impl Mutants {
    /// What tests have collected in the file that [`LEDGER_VARIABLE`] named.
    pub fn from_ledger(path: &Path) -> Result<Self, Error> {
        File::open(path)
            .and_then(|mut file| read(&mut file))
            .map_err(|why| Error::Ledger(path.into(), why))
    }
}

/// Tests take turns, so that each can skip what the others killed. Each uses every core.
pub(crate) fn test_into_ledger(check: &Check, path: &Path) -> Result<(), Error> {
    let unusable = |why| Error::Ledger(path.into(), why);
    let mut file = File::options().read(true).write(true).open(path).map_err(unusable)?;
    let mut mutants = file.lock().and_then(|()| read(&mut file)).map_err(unusable)?;
    mutants.test(check, &|_| ())?;
    rewrite(&mut file, &mutants).map_err(unusable)
}

fn read(file: &mut File) -> io::Result<Mutants> {
    let mut text = String::new();
    file.read_to_string(&mut text)?;
    Ok(if text.is_empty() { Mutants::default() } else { serde_json::from_str(&text)? })
}

fn rewrite(file: &mut File, mutants: &Mutants) -> io::Result<()> {
    file.set_len(0)?;
    file.rewind()?;
    file.write_all(&serde_json::to_vec(mutants)?)
}
