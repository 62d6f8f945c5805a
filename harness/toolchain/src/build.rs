//! From a source file to a program.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use warpcheck_core::Program;
use warpcheck_ptx::Module;

use crate::registers::with_register_limit;
use crate::wrapper::Wrapper;
use crate::{Error, Job, Toolchain};

/// One build of a source file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Build {
    /// PTX if its extension is `ptx`, and otherwise CUDA C++.
    pub source: PathBuf,
    /// The architecture to compile for.
    pub arch: String,
    /// Further options for nvcc.
    pub options: Vec<String>,
    /// What relative paths in the options start from. The default is the source's folder.
    pub folder: Option<PathBuf>,
    /// The kernels wanted. Those that are instances of templates are instantiated.
    pub kernels: Vec<String>,
    /// The architecture whose stack frames to measure. The default is the PTX's target.
    pub frames_arch: Option<String>,
}

impl Build {
    /// The default build of `source`, for `sm_80`.
    pub fn new(source: impl Into<PathBuf>) -> Self {
        Self {
            source: source.into(),
            arch: "sm_80".into(),
            options: Vec::new(),
            folder: None,
            kernels: Vec::new(),
            frames_arch: None,
        }
    }

    /// Whether the source is PTX already, so that options change nothing.
    pub fn is_ptx(&self) -> bool {
        self.source.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ptx"))
    }
}

impl Toolchain {
    /// Compiles and parses a source.
    pub fn build(&self, build: &Build) -> Result<Arc<Program>, Error> {
        let contents = fs::read(&build.source).map_err(Error::reading(&build.source))?;
        let frames_arch = build.frames_arch.as_deref();
        if build.is_ptx() {
            let text = String::from_utf8_lossy(&contents).into_owned();
            return self.program_from_ptx(text, &build.source, frames_arch);
        }
        let parse = |text: &str| {
            warpcheck_ptx::parse(text).map_err(|error| {
                Error::source(format!("in the PTX of {}, {error}", build.source.display()))
            })
        };
        let text = String::from_utf8_lossy(&self.compile_to_ptx(build)?).into_owned();
        let module = parse(&text)?;
        // A debug build's functions are assembled apart, where an entry's limit does not reach.
        let limited = with_register_limit(&text, &module, &build.options).filter(|_| !module.debug);
        let (module, text) = match limited {
            Some(text) => (parse(&text)?, text),
            None => (module, text),
        };
        let frames = self.frames(&text, &module, stack_arch(&module, frames_arch))?;
        Ok(Arc::new(Program::new(text, module, frames)))
    }

    /// Parses PTX, which errors call `name`.
    ///
    /// PTX needs no compiler, so it has no frames if there is no ptxas that accepts it.
    pub fn program_from_ptx(
        &self,
        text: String,
        name: &Path,
        frames_arch: Option<&str>,
    ) -> Result<Arc<Program>, Error> {
        let module = warpcheck_ptx::parse(&text).map_err(|error| Error::Source {
            message: format!(
                "{}:{}:{}: {}",
                name.display(),
                error.line,
                error.column,
                error.message
            ),
            location: Some((name.to_owned(), error.line)),
        })?;
        let frames = match self.frames(&text, &module, stack_arch(&module, frames_arch)) {
            Err(crash @ Error::Crash { .. }) => return Err(crash),
            frames => frames.unwrap_or_default(),
        };
        Ok(Arc::new(Program::new(text, module, frames)))
    }

    fn compile_to_ptx(&self, build: &Build) -> Result<Vec<u8>, Error> {
        // The absolute path is in the line information and in the cache's key, so a checkout
        // that has moved is compiled again and its findings point into it.
        let home = real_folder(build.source.parent().unwrap_or(Path::new("")))?;
        let source = home.join(build.source.file_name().unwrap_or_default());
        let wrapper = Wrapper::new(&source, &build.kernels)?;
        let is_debug = build.options.iter().any(|it| it == "-G" || it == "--device-debug");
        let mut options = vec!["-ptx".to_owned(), format!("-arch={}", build.arch)];
        options.extend((!is_debug).then(|| "-lineinfo".to_owned()));
        options.extend(build.options.iter().cloned());
        let job = Job {
            compiler: self.compiler()?.path,
            source: self.generated_source(&wrapper.text, "cu")?,
            options,
            folder: build.folder.as_deref().map_or(Ok(home), real_folder)?,
            extension: "ptx",
        };
        let artifact = self.compile(&job);
        Ok(artifact.map_err(|error| wrapper.explain(error, &job.source, &build.source))?.bytes)
    }
}

fn real_folder(folder: &Path) -> Result<PathBuf, Error> {
    Path::new(".").join(folder).canonicalize().map_err(Error::reading(folder))
}

/// PTX for one architecture alone, such as `sm_90a`, has frames for no other.
fn stack_arch<'a>(module: &'a Module, wanted: Option<&'a str>) -> &'a str {
    let is_portable = module.target.ends_with(|last: char| last.is_ascii_digit());
    let number = |arch: &str| arch.trim_start_matches("sm_").parse::<u32>().ok();
    wanted
        .filter(|&it| is_portable && number(it) >= number(&module.target))
        .unwrap_or(&module.target)
}
