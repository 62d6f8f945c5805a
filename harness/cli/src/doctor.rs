//! `warpcheck doctor`: shows the tools found, and what to do about any that is missing.

use std::ffi::OsStr;
use std::process::{Command, ExitCode, Stdio};

use warpcheck_toolchain::{Origin, Toolchain};

use crate::{Outcome, UNCHECKED, output};

/// What was found of one tool.
enum State {
    Ready(String),
    /// It is missing, and checks can do without it or get it themselves.
    Absent(String),
    /// Some checks will be errors until it is mended.
    Broken(String),
}

pub fn run() -> Outcome {
    let toolchain = Toolchain::from_env();
    let rows = [
        ("nvcc", nvcc(&toolchain)),
        ("g++", host_compiler()),
        ("Python", python(&toolchain)),
        ("GPU", gpu()),
        ("cache", cache(&toolchain)),
    ];
    for (tool, state) in &rows {
        let (label, text) = match state {
            State::Ready(text) => ("ok", text),
            State::Absent(text) => ("absent", text),
            State::Broken(text) => ("problem", text),
        };
        output::print(&format!("{tool:<7} {label:<8} {text}"))?;
    }
    let is_broken = rows.iter().any(|(_, state)| matches!(state, State::Broken(_)));
    Ok(if is_broken { ExitCode::from(UNCHECKED) } else { ExitCode::SUCCESS })
}

/// The first line that a program prints, if it succeeds.
fn first_line(program: impl AsRef<OsStr>, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new(program);
    let output =
        command.args(arguments).env("PYTHONSAFEPATH", "1").stdin(Stdio::null()).output().ok()?;
    let line = String::from_utf8_lossy(&output.stdout).lines().next().map(str::to_owned);
    line.filter(|_| output.status.success())
}

fn can_install(toolchain: &Toolchain) -> bool {
    toolchain.may_install && first_line(&toolchain.python, &["-m", "pip", "--version"]).is_some()
}

fn nvcc(toolchain: &Toolchain) -> State {
    let found = toolchain.find_compiler().and_then(|compiler| {
        compiler.map(|compiler| Ok((toolchain.version_of(&compiler)?, compiler))).transpose()
    });
    match found {
        Ok(Some((version, compiler))) => {
            let origin = match compiler.origin {
                Origin::Chosen => "WARPCHECK_NVCC",
                Origin::Toolkit => "a CUDA toolkit",
                Origin::Wheels => "NVIDIA's wheels",
            };
            State::Ready(format!("{version}, from {origin}: {}", compiler.path.display()))
        }
        Ok(None) if can_install(toolchain) => State::Absent(
            "the first check of a .cu file will install NVIDIA's compiler into the cache".into(),
        ),
        Ok(None) => State::Broken(
            "there is none, so only .ptx sources can be checked. Install the CUDA toolkit, or \
             Python with pip and leave WARPCHECK_NO_INSTALL unset"
                .into(),
        ),
        Err(error) => State::Broken(error.to_string()),
    }
}

fn host_compiler() -> State {
    let missing = || State::Broken("install g++: nvcc needs it, as do C and C++ references".into());
    first_line("g++", &["--version"]).map_or_else(missing, State::Ready)
}

fn python(toolchain: &Toolchain) -> State {
    let name = toolchain.python.display();
    let Some(version) = first_line(&toolchain.python, &["--version"]) else {
        return State::Absent(format!(
            "`{name}` does not run. For Python references, install it or set WARPCHECK_PYTHON"
        ));
    };
    match first_line(&toolchain.python, &["-c", "import numpy; print(numpy.__version__)"]) {
        Some(numpy) => State::Ready(format!("{version} with NumPy {numpy}: {name}")),
        None if can_install(toolchain) => {
            State::Ready(format!("{version}, whose references get NumPy from the cache: {name}"))
        }
        None => State::Absent(format!("`{name}` has no NumPy. For Python references, install it")),
    }
}

fn gpu() -> State {
    match warpcheck_gpu::probe() {
        Ok(device) => State::Ready(format!(
            "{} ({}, {} GiB), with a driver for CUDA {}",
            device.name,
            device.arch,
            device.memory >> 30,
            device.driver
        )),
        Err(why) if why.is_absent() => State::Absent(format!("{why}. The engine needs no GPU")),
        Err(why) => State::Broken(format!("{why}. `--backend cpu` does without it")),
    }
}

fn cache(toolchain: &Toolchain) -> State {
    let folder = &toolchain.cache;
    match std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder)) {
        Ok(_) => State::Ready(folder.display().to_string()),
        Err(cause) => State::Broken(format!(
            "cannot write {}: {cause}. Set WARPCHECK_CACHE",
            folder.display()
        )),
    }
}
