//! Finding nvcc.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::cache::{Cache, identity};
use crate::{Error, Toolchain, process, variable};

/// The version that is installed when none is pinned, and the headers released with it.
const DEFAULT_VERSION: &str = "13.0.88";
const DEFAULT_HEADERS: [&str; 2] = ["nvidia-cuda-runtime==13.0.96", "nvidia-cuda-cccl==13.0.85"];

/// An nvcc.
#[derive(Clone, Debug)]
pub struct Compiler {
    /// Its absolute path.
    pub path: PathBuf,
    /// How it was found.
    pub origin: Origin,
}

/// Where a compiler came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// [`Toolchain::nvcc`] names it.
    Chosen,
    /// A CUDA toolkit on this machine.
    Toolkit,
    /// NVIDIA's wheels, in the cache.
    Wheels,
}

impl Compiler {
    /// The folder that holds `cuda_runtime.h`.
    pub fn include_folder(&self) -> Option<PathBuf> {
        let folder = self.path.canonicalize().ok()?.parent()?.parent()?.join("include");
        Some(folder).filter(|folder| holds_cuda_headers(folder))
    }

    pub(crate) fn ptxas(&self) -> Option<PathBuf> {
        process::locate(self.path.canonicalize().ok()?.with_file_name("ptxas"))
    }
}

impl Toolchain {
    /// The compiler to use, which is installed if need be.
    pub fn compiler(&self) -> Result<Compiler, Error> {
        if let Some(compiler) = self.find_compiler()? {
            return Ok(compiler);
        }
        let version = self.wheel_version();
        let installed = wheels(version).and_then(|wheels| self.install(&package(version), &wheels));
        if let Err(Error::Missing(why)) = &installed {
            let wanted = self.version.as_ref().map_or(String::new(), |pin| format!(" {pin}"));
            return Err(Error::Missing(format!(
                "no nvcc{wanted} was found. Install the CUDA toolkit and g++, and put nvcc in PATH \
                 or name it in WARPCHECK_NVCC. A .ptx source needs no compiler.\n{why}"
            )));
        }
        let folder = installed?;
        self.installed_compiler().ok_or_else(|| {
            Error::Missing(format!("{} holds no nvcc: remove that folder", folder.display()))
        })
    }

    /// The compiler to use, if it is there already.
    pub fn find_compiler(&self) -> Result<Option<Compiler>, Error> {
        if let Some(chosen) = &self.nvcc {
            let missing = || Error::Missing(format!("{} is not a program", chosen.display()));
            let path = process::locate(chosen).ok_or_else(missing)?;
            return Ok(Some(Compiler { path, origin: Origin::Chosen }));
        }
        let homes = [variable("CUDA_HOME"), variable("CUDA_PATH"), Some("/usr/local/cuda".into())];
        let homes = homes.into_iter().flatten().map(|home| home.join("bin/nvcc"));
        for path in [PathBuf::from("nvcc")].into_iter().chain(homes).filter_map(process::locate) {
            // nvcc looks for its headers beside the path that it is run by, not beside the file.
            let path = path.canonicalize().ok().filter(|to| to.ends_with("nvcc")).unwrap_or(path);
            let compiler = Compiler { path, origin: Origin::Toolkit };
            let fits = |pin| self.version_of(&compiler).is_ok_and(|it| satisfies(&it, pin));
            if self.version.as_deref().is_none_or(fits) {
                return Ok(Some(compiler));
            }
        }
        Ok(self.installed_compiler())
    }

    /// A compiler's version, such as `13.0.88`.
    pub fn version_of(&self, compiler: &Compiler) -> Result<String, Error> {
        Cache::open(self)?.remember(("version", identity(&compiler.path)), || {
            let banner = process::run(Command::new(&compiler.path).arg("--version"), self.timeout)?;
            let version = banner.split_once(", V").and_then(|(_, rest)| rest.lines().next());
            version.map(|version| version.trim().to_owned()).ok_or_else(|| {
                Error::Missing(format!("{} gives no version", compiler.path.display()))
            })
        })
    }

    fn installed_compiler(&self) -> Option<Compiler> {
        let version = self.wheel_version();
        let major = version.split('.').next()?;
        let folder = self.package_folder(&package(version));
        let path = process::locate(folder.join(format!("nvidia/cu{major}/bin/nvcc")))?;
        Some(Compiler { path, origin: Origin::Wheels })
    }

    fn wheel_version(&self) -> &str {
        let other = self.version.as_deref().filter(|pin| !satisfies(DEFAULT_VERSION, pin));
        other.unwrap_or(DEFAULT_VERSION)
    }
}

fn package(version: &str) -> String {
    format!("nvcc-{version}")
}

fn satisfies(version: &str, pin: &str) -> bool {
    version.strip_prefix(pin).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// What pip must install for this version of nvcc.
fn wheels(version: &str) -> Result<Vec<String>, Error> {
    let numbers: Result<Vec<u32>, _> = version.split('.').map(str::parse).collect();
    let Ok(&[major @ (13..), minor, ref patch @ ..]) = numbers.as_deref() else {
        return Err(Error::Missing(format!(
            "`{version}` cannot be installed: NVIDIA's wheels have versions such as \
             {DEFAULT_VERSION}, from 13.0 on"
        )));
    };
    let series = format!("{major}.{minor}.*");
    let exact = if patch.is_empty() { &series } else { version };
    let tools = ["cuda-nvcc", "nvvm", "cuda-crt"].map(|name| format!("nvidia-{name}=={exact}"));
    let headers = match version {
        DEFAULT_VERSION => DEFAULT_HEADERS.map(String::from),
        _ => ["runtime", "cccl"].map(|name| format!("nvidia-cuda-{name}=={series}")),
    };
    Ok(tools.into_iter().chain(headers).collect())
}

fn holds_cuda_headers(folder: &Path) -> bool {
    folder.join("cuda_runtime.h").exists() && folder.join("crt").is_dir()
}

/// Whether a path in line information is of the toolkit, the system or an installed Python
/// package, rather than of the user's own code. The PTX may come from another machine.
pub fn is_system_source(path: &str) -> bool {
    const ROOTS: [&str; 4] = ["/usr/include/", "/usr/lib/", "/usr/local/cuda", "/opt/cuda/"];
    const PACKAGES: [&str; 4] =
        ["/site-packages/", "/dist-packages/", "/include/cccl/", "/bin/..//include/"];
    ROOTS.iter().any(|root| path.starts_with(root))
        || PACKAGES.iter().any(|folder| path.contains(folder))
        || Path::new(path).ancestors().skip(1).any(holds_cuda_headers)
}
