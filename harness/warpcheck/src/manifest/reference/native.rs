//! Compiles a C or C++ reference into a worker, through the toolchain's cache.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use warpcheck_core::Scalar;
use warpcheck_toolchain::{Artifact, Job, Toolchain};

use super::{Function, Launcher, Reference};
use crate::manifest::model::Declaration;

/// With no fused multiply-add, a reference gives the same results on every processor. The
/// reference's file may be a whole program, whose `main` must then make way for the worker's.
const OPTIONS: [&str; 4] = ["-O2", "-ffp-contract=off", "-w", "-Dmain=warpcheck_unused_main"];

pub(super) fn launcher(reference: &Reference, toolchain: &Toolchain) -> Result<Launcher, String> {
    let program = link(reference, toolchain)
        .map_err(|error| format!("cannot compile {}:\n{error}", reference.path.display()))?;
    let names = reference.model.arguments().iter().map(|argument| argument.name.clone().into());
    let timeout = reference.model.reference_timeout.as_secs().to_string().into();
    Ok(Launcher { program, arguments: [timeout].into_iter().chain(names).collect() })
}

fn link(
    reference: &Reference,
    toolchain: &Toolchain,
) -> Result<PathBuf, Box<dyn std::error::Error>> {
    let path = std::path::absolute(&reference.path)?;
    let is_c = path.extension().is_some_and(|extension| extension == "c");
    let (compiler, extension) = if is_c { ("gcc", "c") } else { ("g++", "cpp") };
    let folder = Path::new(".").join(&reference.folder).canonicalize()?;
    let headers = toolchain.find_compiler()?.and_then(|nvcc| nvcc.include_folder());
    let headers = headers.map(|folder| format!("-isystem{}", folder.display()));
    // The kernel's includes and macros are the reference's too, so that they can share a header.
    let shared = reference.model.options.iter().filter(|option| {
        option.len() > 2 && (option.starts_with("-I") || option.starts_with("-D"))
    });
    let options: Vec<_> =
        OPTIONS.map(str::to_owned).into_iter().chain(headers).chain(shared.cloned()).collect();
    let compile = |source, more: &[&str], extension| {
        let options = options.iter().cloned().chain(more.iter().map(|&it| it.to_owned())).collect();
        toolchain.compile(&Job {
            compiler: compiler.into(),
            source,
            options,
            folder: folder.clone(),
            extension,
        })
    };

    let assembly = compile(path.clone(), &["-S", "-O0"], "s")?;
    let defines = |function| is_exported(&String::from_utf8_lossy(&assembly.bytes), function);
    let glue =
        glue(reference.model.arguments(), defines(Function::Prepare), defines(Function::Normalize));
    let server = server(toolchain)?.path;
    let linked = [&*server.to_string_lossy(), "-lm", "-include", &path.to_string_lossy()];
    let program = compile(toolchain.generated_source(&glue, extension)?, &linked, "out").map_err(
        |error| {
            format!(
                "its functions must take the case's `args`, in order: {}\n{error}",
                reference.parameters()
            )
        },
    )?;
    fs::set_permissions(&program.path, Permissions::from_mode(0o755))?;
    Ok(program.path)
}

/// The part of the worker that is the same for every reference.
fn server(toolchain: &Toolchain) -> Result<Artifact, warpcheck_toolchain::Error> {
    toolchain.compile(&Job {
        compiler: "gcc".into(),
        source: toolchain.generated_source(include_str!("worker.c"), "c")?,
        options: vec!["-c".into(), "-O2".into()],
        folder: "/".into(),
        extension: "o",
    })
}

/// Whether `assembly` defines `function` for other files, under a C or a C++ name.
fn is_exported(assembly: &str, function: Function) -> bool {
    let name = function.name();
    let mangled = format!("_Z{}{name}", name.len());
    let mut symbols = assembly.lines().filter_map(|line| line.trim().strip_prefix(".globl"));
    symbols.any(|symbol| symbol.trim() == name || symbol.trim().starts_with(&mangled))
}

fn glue(arguments: &[Declaration], has_prepare: bool, has_normalize: bool) -> String {
    let arguments: Vec<_> = arguments.iter().enumerate().map(|(at, it)| argument(at, it)).collect();
    format!(
        "#define WARPCHECK_ARGUMENTS {}\n#define WARPCHECK_HAS_PREPARE {}\n#define WARPCHECK_HAS_NORMALIZE {}\n{}",
        arguments.join(", "),
        u8::from(has_prepare),
        u8::from(has_normalize),
        include_str!("glue.h")
    )
}

fn argument(at: usize, declaration: &Declaration) -> String {
    let c_type = match declaration.element() {
        _ if declaration.buffer.is_some() => return format!("WARPCHECK_BUFFER({at})"),
        Scalar::F16 => return format!("WARPCHECK_HALF(_Float16, {at})"),
        Scalar::Bf16 => return format!("WARPCHECK_HALF(unsigned short, {at})"),
        Scalar::Bool => "WARPCHECK_BOOL",
        Scalar::I8 => "signed char",
        Scalar::U8 => "unsigned char",
        Scalar::I16 => "short",
        Scalar::U16 => "unsigned short",
        Scalar::I32 => "int",
        Scalar::U32 => "unsigned",
        Scalar::I64 => "long long",
        Scalar::U64 => "unsigned long long",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
    };
    format!("WARPCHECK_SCALAR({c_type}, {at})")
}
