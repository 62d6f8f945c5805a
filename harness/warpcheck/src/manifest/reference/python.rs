//! Starts Python on a reference, with NumPy from the cache if the interpreter has none.

use std::ffi::OsString;

use warpcheck_data::type_name;
use warpcheck_toolchain::Toolchain;

use super::{Launcher, Reference};

/// Keeps the working directory off the path, since a file there could hide a standard module.
const BOOTSTRAP: &str = "import sys; sys.path[:] = filter(None, sys.path); \
                         exec(compile(sys.argv.pop(1), '<worker>', 'exec'))";

/// `packages` is a folder to look in for NumPy, if the interpreter has none.
pub(super) fn launcher(
    reference: &Reference,
    toolchain: &Toolchain,
    packages: OsString,
) -> Launcher {
    let kinds = reference.model.arguments().iter().map(|argument| {
        let star = if argument.buffer.is_some() { "*" } else { "" };
        format!("{}{star}", type_name(argument.element())).into()
    });
    let timeout = reference.model.reference_timeout.as_secs().to_string();
    let python = ["-B", "-u", "-c", BOOTSTRAP, include_str!("worker.py")].map(OsString::from);
    let results = reference.model.arguments().iter().enumerate().filter(|(_, it)| it.is_result());
    let results = results.map(|(position, _)| position.to_string()).collect::<Vec<_>>().join(" ");
    let worker = [packages, reference.path.clone().into(), timeout.into(), results.into()];
    Launcher {
        program: toolchain.python.clone(),
        arguments: python.into_iter().chain(worker).chain(kinds).collect(),
    }
}

/// If a worker's first `message` asks for NumPy, the folder that has it, installed if need be.
pub(super) fn supply_numpy(
    toolchain: &Toolchain,
    message: &str,
) -> Option<Result<OsString, String>> {
    let interpreter = message.strip_prefix("needs NumPy for ")?;
    let installed = toolchain.install(&format!("numpy-{interpreter}"), &["numpy>=2,<3".to_owned()]);
    Some(installed.map(OsString::from).map_err(|cause| {
        format!(
            "a Python reference needs NumPy, which `{}` lacks. Install it, or name another \
             interpreter in WARPCHECK_PYTHON.\n{cause}",
            toolchain.python.display()
        )
    }))
}

/// Whether a line of a crash's traceback tells of the worker, or holds an address that varies.
pub(super) fn is_own_frame(line: &str) -> bool {
    line.starts_with("  File \"<") || line.starts_with("Current thread 0x")
}
