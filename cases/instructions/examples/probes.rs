//! Records a GPU's answers, and shows where the engine departs from them.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use warpcheck_engine::Engine;
use warpcheck_gpu::Gpu;
use warpcheck_instructions::{GROUPS, Group, PROGRAMS, Probe, answer, module, run_all};

type Failure = Box<dyn Error>;

#[derive(Parser)]
enum Command {
    /// Runs probes on the GPU, which must be a Hopper, and writes the answers to a folder
    Record {
        answers: PathBuf,
        /// Only these groups
        #[arg(value_parser = Group::named)]
        groups: Vec<&'static Group>,
        /// Also writes all outputs to this folder, for `explain`
        #[arg(long)]
        raw: Option<PathBuf>,
    },
    /// Lists the operands for which the engine differs from outputs that `record --raw` wrote
    Explain {
        raw: PathBuf,
        /// Only these groups
        #[arg(value_parser = Group::named)]
        groups: Vec<&'static Group>,
    },
    /// Prints the PTX of a group's probes, or of those with these names
    Ptx {
        #[arg(value_parser = Group::named)]
        group: &'static Group,
        names: Vec<String>,
    },
}

fn main() -> ExitCode {
    let or_all = |groups: Vec<_>| if groups.is_empty() { GROUPS.iter().collect() } else { groups };
    let failures = match Command::parse() {
        Command::Record { answers, groups, raw } => {
            record(&answers, raw.as_deref(), &or_all(groups))
        }
        Command::Explain { raw, groups } => explain(&raw, &or_all(groups)),
        Command::Ptx { group, names } => {
            let mut probes = group.probes(PROGRAMS);
            probes.retain(|probe| names.is_empty() || names.contains(&probe.name));
            print!("{}", module(&probes));
            Ok(0)
        }
    };
    match failures {
        Ok(0) => return ExitCode::SUCCESS,
        Ok(failures) => eprintln!("error: {failures} probes failed"),
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}

/// Returns how many probes got no answer.
fn record(answers: &Path, raw: Option<&Path>, groups: &[&Group]) -> Result<usize, Failure> {
    let mut gpu = Gpu::new().map_err(|error| error.to_string())?;
    let header = format!("# {}, driver for CUDA {}\n", gpu.device().name, gpu.device().driver);
    [Some(answers), raw].into_iter().flatten().try_for_each(fs::create_dir_all)?;
    let mut failures = 0;
    for group in groups {
        let (mut text, mut bytes) = (header.clone(), Vec::new());
        for (probe, result) in run_all(&mut gpu, &group.probes(PROGRAMS)) {
            match &result {
                Ok(outputs) => text += &format!("{}\t{}\n", probe.name, answer(probe, outputs)),
                Err(why) => failures += complain(probe, why),
            }
            let outputs = result.unwrap_or_else(|_| vec![0; probe.output_len()]);
            bytes.extend(outputs.into_iter().flat_map(u64::to_le_bytes));
        }
        fs::write(answers.join(group.name).with_extension("txt"), text)?;
        raw.map(|raw| fs::write(raw.join(group.name), bytes)).transpose()?;
        println!("recorded {}", group.name);
    }
    Ok(failures)
}

/// Returns how many probes differ.
fn explain(raw: &Path, groups: &[&Group]) -> Result<usize, Failure> {
    let mut failures = 0;
    for group in groups {
        let path = raw.join(group.name);
        let bytes = fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?;
        let mut recorded = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes);
        for (probe, result) in run_all(&mut Engine::new(), &group.probes(PROGRAMS)) {
            let gpu: Vec<_> = recorded.by_ref().take(probe.output_len()).collect();
            if let Err(why) = result.and_then(|engine| probe.compare(&engine, &gpu)) {
                failures += complain(probe, &why);
            }
        }
    }
    Ok(failures)
}

fn complain(probe: &Probe, why: &str) -> usize {
    println!("{}: {why}", probe.name);
    1
}
