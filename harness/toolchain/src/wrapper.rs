//! The file that nvcc is given: it includes the user's, and instantiates kernel templates.
//!
//! nvcc passes its input's path through a shell, so the user's path is kept off its command line.

use std::collections::BTreeSet;
use std::path::Path;

use crate::Error;
use crate::cache::digest;
use crate::names::needs_instantiation;

pub(crate) struct Wrapper<'a> {
    pub text: String,
    /// The instance on each line after the first.
    instances: Vec<&'a str>,
}

impl<'a> Wrapper<'a> {
    pub fn new(source: &Path, kernels: &'a [String]) -> Result<Self, Error> {
        let path = source.to_str().filter(|path| !path.contains(['"', '\n', '\r']));
        let path = path.ok_or_else(|| {
            Error::source(format!(
                "cannot compile {source:?}: its path must be UTF-8, with no quote or line break"
            ))
        })?;
        let mut wrapper = Self { text: format!("#include \"{path}\"\n"), instances: Vec::new() };
        let kernels: BTreeSet<&str> = kernels.iter().map(String::as_str).collect();
        let mut variables = BTreeSet::new();
        for kernel in kernels.into_iter().filter(|kernel| needs_instantiation(kernel)) {
            let variable = address_variable(kernel);
            if variables.insert(variable.clone()) {
                wrapper.text += &format!("__device__ void *{variable} = (void *)({kernel});\n");
                wrapper.instances.push(kernel);
            }
        }
        Ok(wrapper)
    }

    /// Restates an error in the wrapper, which is at `path`, as one in a kernel's spelling.
    pub fn explain(&self, error: Error, path: &Path, source: &Path) -> Error {
        let Error::Source { message, location: Some((file, line)) } = &error else { return error };
        let instance = (*line as usize).checked_sub(2).and_then(|at| self.instances.get(at));
        let Some(kernel) = instance.filter(|_| file == path) else { return error };
        let first = message.lines().next().unwrap_or_default();
        let reason = first.split_once("error: ").map_or(first, |(_, reason)| reason);
        Error::source(format!("{} has no kernel `{kernel}`: {reason}", source.display()))
    }
}

/// The variable whose initializer, in the PTX, names the instance that `kernel` spells.
pub(crate) fn address_variable(kernel: &str) -> String {
    format!("warpcheck_instance_{}", digest(kernel.replace(' ', "")))
}
