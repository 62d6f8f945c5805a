//! Turns a `.cu` or `.ptx` file into a [`Program`](warpcheck_core::Program).
//!
//! nvcc runs as a child process, so a compiler that crashes or hangs is an [`Error`]. What it
//! makes is cached by the contents of the source and its includes, and a hit starts no process.
//!
//! ```no_run
//! use warpcheck_toolchain::{Build, Toolchain, find_kernel};
//!
//! let build = Build { kernels: vec!["reduce<float, 256>".into()], ..Build::new("reduce.cu") };
//! let program = Toolchain::from_env().build(&build)?;
//! println!("{}", find_kernel(&program, "reduce<float, 256>")?.name);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod build;
mod cache;
mod compiler;
mod error;
mod frames;
mod inputs;
mod install;
mod job;
mod names;
mod process;
mod ptxas;
mod registers;
mod wrapper;

use std::path::PathBuf;
use std::time::Duration;

pub use build::Build;
pub use compiler::{Compiler, Origin, is_system_source};
pub use error::Error;
pub use job::{Artifact, Job};
pub use names::{NameError, find_kernel, find_symbol, needs_instantiation};

/// Which compiler to use, and where to keep what it makes.
#[derive(Clone, Debug)]
pub struct Toolchain {
    /// The folder for compiled files and installed packages.
    pub cache: PathBuf,
    /// The nvcc to use, whatever its version.
    pub nvcc: Option<PathBuf>,
    /// The version that nvcc must have, such as `13.0.88` or `13.0`.
    pub version: Option<String>,
    /// Whether what is missing may be installed into the cache.
    pub may_install: bool,
    /// The interpreter whose pip installs it.
    pub python: PathBuf,
    /// How long one run of a compiler may take.
    pub timeout: Duration,
}

impl Toolchain {
    /// The defaults, as changed by `WARPCHECK_CACHE`, `WARPCHECK_NVCC`, `WARPCHECK_NVCC_VERSION`,
    /// `WARPCHECK_NO_INSTALL` and `WARPCHECK_PYTHON`.
    pub fn from_env() -> Self {
        let user_cache = || {
            let home = || std::env::home_dir().unwrap_or_default().join(".cache");
            variable("XDG_CACHE_HOME").unwrap_or_else(home).join("warpcheck")
        };
        Self {
            cache: variable("WARPCHECK_CACHE").unwrap_or_else(user_cache),
            nvcc: variable("WARPCHECK_NVCC"),
            version: variable("WARPCHECK_NVCC_VERSION").map(|pin| pin.display().to_string()),
            may_install: variable("WARPCHECK_NO_INSTALL").is_none_or(|no| no.as_os_str() == "0"),
            python: variable("WARPCHECK_PYTHON").unwrap_or_else(|| "python3".into()),
            timeout: Duration::from_secs(600),
        }
    }
}

/// An environment variable, unless it is empty.
fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
