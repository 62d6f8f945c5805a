//! The `warpcheck` command.

mod bench;
mod check;
mod doctor;
mod fuzz;
mod init;
mod inspect;
mod mutate;
mod options;
mod output;
mod progress;
mod replay;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// An exit status, or why the command could not do its work.
type Outcome = Result<ExitCode, Box<dyn std::error::Error>>;

/// The exit status when nothing was found, but something could not be checked.
const UNCHECKED: u8 = 2;

/// Finds the faults of CUDA kernels, with or without a GPU.
#[derive(Parser)]
#[command(
    name = "warpcheck",
    version,
    after_help = "Exit status: 0 when all passed, 1 on any finding, else 2 when something could not be checked."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check kernels on generated inputs, as their manifests describe
    Check(check::Arguments),
    /// Search one manifest's inputs for a while, guided by the kernel's branches
    Fuzz(fuzz::Arguments),
    /// Run one saved input again
    Replay(replay::Arguments),
    /// List the small changes to a kernel that its checks do not notice
    Mutate(mutate::Arguments),
    /// Draft a manifest and a reference from a kernel's signature
    Init(init::Arguments),
    /// List kernels, their parameters and needs, and what the engine cannot run
    Inspect(inspect::Arguments),
    /// Time a kernel on the GPU beside its reference, by size
    Bench(bench::Arguments),
    /// Show the compiler, driver, GPU and Python found, and what to do about any that is missing
    Doctor,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    keep_freed_memory();
    fuzz::run_if_started_as_one();
    let outcome = match Arguments::parse().command {
        Command::Check(arguments) => check::run(arguments),
        Command::Fuzz(arguments) => fuzz::run(arguments),
        Command::Replay(arguments) => replay::run(arguments),
        Command::Mutate(arguments) => mutate::run(arguments),
        Command::Init(arguments) => init::run(arguments),
        Command::Inspect(arguments) => inspect::run(arguments),
        Command::Bench(arguments) => bench::run(arguments),
        Command::Doctor => doctor::run(),
        Command::Completions { shell } => completions(shell),
    };
    outcome.unwrap_or_else(|error| {
        _ = writeln!(std::io::stderr(), "error: {error}");
        ExitCode::from(UNCHECKED)
    })
}

/// Each input frees buffers that the next one needs again. By default glibc hands them back to the
/// system, and threads then queue up to fault the pages in.
fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    for (parameter, bytes) in [(libc::M_MMAP_THRESHOLD, 32 << 20), (libc::M_TOP_PAD, 64 << 20)] {
        // SAFETY: it only sets a number, and there is no other thread yet.
        unsafe { libc::mallopt(parameter, bytes) };
    }
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "warpcheck", &mut script);
    output::print(String::from_utf8(script)?.trim_end())?;
    Ok(ExitCode::SUCCESS)
}
