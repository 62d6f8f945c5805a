//! The back end's tests. Each `::gpu` trial needs a GPU, and is listed as ignored without one.
//! Each `::mock` trial runs its namesake in a child process, against a mock of the driver.

mod hardware;
mod memory;
mod plans;
mod survival;

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Trial};
use warpcheck_toolchain::{Job, Toolchain};

type Test = (&'static str, fn());

/// Tests by their own names.
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: &[crate::Test] = &[$((stringify!($test), $test)),*];
    };
}
use tests;

fn main() -> ExitCode {
    if let Some(role) = std::env::var_os(survival::ROLE) {
        return survival::play(&role);
    }
    let is_absent = warpcheck_gpu::probe().is_err_and(|why| why.is_absent());
    let portable = || memory::TESTS.iter().chain(survival::TESTS);
    let on_gpu = portable().chain(hardware::TESTS).map(|&(name, test)| {
        let run = move || {
            test();
            Ok(())
        };
        Trial::test(format!("{name}::gpu"), run).with_ignored_flag(is_absent)
    });
    let on_mock = portable().map(|&(name, _)| {
        Trial::test(format!("{name}::mock"), move || {
            let run = with_mock_driver().args(["--exact", &format!("{name}::gpu")]).output()?;
            let output = String::from_utf8([run.stdout, run.stderr].concat())?;
            if output.contains("ok. 1 passed") { Ok(()) } else { Err(output.into()) }
        })
    });
    libtest_mimic::run(&Arguments::from_args(), on_gpu.chain(on_mock).collect()).exit_code()
}

fn folder() -> PathBuf {
    let package = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| ".".into());
    PathBuf::from(package).join("tests/backend").canonicalize().unwrap()
}

/// This executable, with the mock in place of any real driver.
fn with_mock_driver() -> Command {
    let job = Job {
        compiler: "g++".into(),
        source: folder().join("mock_driver.cpp"),
        options: ["-shared", "-fPIC", "-O1", "-Wl,-Bsymbolic,-soname,libcuda.so"]
            .map(String::from)
            .into(),
        folder: folder(),
        extension: "so",
    };
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.env("LD_PRELOAD", Toolchain::from_env().compile(&job).unwrap().path);
    command.env_remove("CUDA_VISIBLE_DEVICES");
    command
}
