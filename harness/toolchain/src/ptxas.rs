//! Asking ptxas what the machine code needs.

use std::path::Path;
use std::process::Command;

use crate::cache::{Cache, identity};
use crate::{Error, Toolchain, process};

impl Toolchain {
    /// What `ptxas -v` prints for these entries, or for all if none is named.
    pub(crate) fn ptxas_report(
        &self,
        text: &str,
        arch: &str,
        entries: &[&str],
    ) -> Result<String, Error> {
        // A chosen compiler may be a script with no toolkit around it.
        let ptxas = match self.compiler()?.ptxas().or_else(|| process::locate("ptxas")) {
            Some(ptxas) => Some(ptxas),
            None => Self { nvcc: None, ..self.clone() }.compiler()?.ptxas(),
        };
        let ptxas = ptxas.ok_or_else(|| Error::Missing("there is no ptxas beside nvcc".into()))?;
        let cache = Cache::open(self)?;
        cache.remember((identity(&ptxas), text, arch, entries), || {
            let workspace = cache.workspace()?;
            let input = Path::new("program.ptx");
            let ascii = text.replace(|character: char| !character.is_ascii(), " ");
            let path = workspace.path().join(input);
            std::fs::write(&path, ascii).map_err(Error::caching(&path))?;
            let mut command = Command::new(&ptxas);
            command.current_dir(workspace.path()).arg(input).arg("-v").arg(format!("-arch={arch}"));
            command.args(entries.iter().flat_map(|entry| ["-e", entry]));
            process::run(&mut command, self.timeout)
        })
    }
}

/// The number in a line such as `32 bytes stack frame`.
pub(crate) fn number_before(line: &str, words: &str) -> Option<u32> {
    line.split_once(words)?.0.rsplit(' ').next()?.parse().ok()
}
