//! `warpcheck init`: drafts a manifest and a reference from a kernel's signature.

mod draft;
mod signature;
mod spelling;
mod usage;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use warpcheck::Program;
use warpcheck_core::demangle;
use warpcheck_ptx::Function;
use warpcheck_toolchain::find_kernel;

use self::draft::{Draft, Names};
use self::signature::{Signature, bare_name};
use self::usage::Kernel;
use crate::options::Source;
use crate::{Outcome, output};

/// A source with more kernels than this gets no drafts until one is named.
const MOST_DRAFTS: usize = 10;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
}

pub fn run(Arguments { source }: Arguments) -> Outcome {
    let program = source.build()?;
    let mut kernels = source.kernels(&program)?;
    // CUB and Thrust put this one into every file that includes them.
    if kernels.len() > 1 {
        kernels.retain(|kernel| bare_name(&kernel.name) != "EmptyKernel");
    }
    let is_alone = source.kernel.is_none() && kernels.len() == 1;
    if kernels.len() > MOST_DRAFTS {
        let (path, count) = (source.path.display(), kernels.len());
        return Err(format!(
            "{path} has {count} kernels: name one with --kernel, as `inspect` lists them"
        )
        .into());
    }
    let mut stems = Vec::new();
    let mut files = Vec::new();
    for kernel in kernels {
        let stem = match source.path.file_stem().filter(|_| is_alone) {
            Some(stem) => stem.to_string_lossy().into_owned(),
            None => unused_stem(kernel, &stems),
        };
        files.extend(drafts(&source, &program, kernel, &stem));
        stems.push(stem);
    }
    if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        return Err(
            format!("{} exists already; move it away to get a new draft", path.display()).into()
        );
    }
    for (path, text) in &files {
        let written =
            std::fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
        written.map_err(|cause| format!("cannot write {}: {cause}", path.display()))?;
        output::print(&format!("wrote {}", path.display()))?;
    }
    output::print(
        "Next, make the launch and the lengths those of your host code, and run `warpcheck check` on it.",
    )?;
    Ok(ExitCode::SUCCESS)
}

/// What the files of one kernel among several are called.
fn unused_stem(kernel: &Function, taken: &[String]) -> String {
    let name = bare_name(&kernel.name).replace(|c: char| !c.is_alphanumeric(), "_");
    if taken.contains(&name) { format!("{name}-{}", taken.len() + 1) } else { name }
}

/// The path and text of a kernel's manifest, and of its reference.
fn drafts(
    source: &Source,
    program: &Program,
    function: &Function,
    stem: &str,
) -> [(PathBuf, String); 2] {
    let body = function.body.as_ref().expect("every entry has a body");
    let kernel = Kernel { module: &program.module, function, body };
    let signature = Signature::of(&kernel, &source.path);
    let draft = Draft::new(&kernel, &signature);
    let reference = format!("{stem}_reference.py");
    let names = Names {
        source: &source.path.file_name().unwrap_or_default().to_string_lossy(),
        arch: source.arch.as_deref(),
        options: &source.options,
        kernel: &source.kernel.clone().unwrap_or_else(|| shortest_name(program, function)),
        reference: &reference,
    };
    let manifest = draft.manifest(&names, triton_shared(&source.path));
    [(format!("{stem}.toml"), manifest), (reference.clone(), draft.reference())]
        .map(|(name, text)| (source.path.with_file_name(name), text))
}

/// A name that picks out `kernel` alone, and is as readable as can be.
fn shortest_name(program: &Program, kernel: &Function) -> String {
    let readable = demangle(&kernel.name);
    let is_unique = find_kernel(program, &readable).is_ok_and(|found| found.name == kernel.name);
    if is_unique { readable } else { kernel.name.clone() }
}

/// The dynamic shared memory in the metadata that Triton keeps beside its PTX.
fn triton_shared(source: &Path) -> Option<u64> {
    let metadata = std::fs::read(source.with_extension("json")).ok()?;
    serde_json::from_slice::<serde_json::Value>(&metadata).ok()?["shared"].as_u64()
}
