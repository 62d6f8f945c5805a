//! `warpcheck bench`: times a kernel on the GPU beside its reference, by size.

mod plot;
mod table;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use warpcheck::manifest::{self, Rung};
use warpcheck::{Check, Number, Recording};
use warpcheck_core::{Buffer, Request};
use warpcheck_gpu::Gpu;

use crate::{Outcome, UNCHECKED, output};

/// A time is the median of this many runs, or of as many as fit the allowance.
const GPU_RUNS: usize = 21;
const REFERENCE_RUNS: usize = 7;
const ALLOWANCE: Duration = Duration::from_millis(500);

/// Sizes stop growing by themselves once a run takes this long, or its buffers this many bytes.
const LONG_ENOUGH: Duration = Duration::from_secs(1);
const LARGE_ENOUGH: u64 = 128 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// The case to time
    #[arg(value_hint = clap::ValueHint::FilePath)]
    manifest: PathBuf,
    /// Fix a scalar or var, or list the sizes to time, as in n=1000,1000000
    #[arg(long, value_name = "NAME=VALUES", value_parser = assignment)]
    set: Vec<(String, Vec<Number>)>,
    /// Also draw the times as an SVG plot
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// The form of what is printed
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// A table
    Text,
    /// One line for each size, with times in seconds
    Json,
}

/// The times at one size.
struct Row {
    rung: Rung,
    bytes: u64,
    kernel: Duration,
    with_copies: Duration,
    reference: Option<Duration>,
}

/// Why a size could not be timed, and the exit status that this calls for.
struct Stopped(String, u8);

pub fn run(arguments: Arguments) -> Outcome {
    let check = manifest::load(&arguments.manifest)?;
    let rungs = manifest::ladder(&arguments.manifest, &arguments.set)?;
    let mut gpu = Gpu::new().map_err(|why| format!("`bench` needs a GPU, and {why}"))?;
    let is_listed = arguments.set.iter().any(|(_, values)| values.len() > 1);
    let mut rows = Vec::new();
    let mut status = ExitCode::SUCCESS;
    for rung in rungs {
        let size = table::assignments(&rung.sizes);
        let row = match measure(&check, &mut gpu, rung) {
            Ok(row) => row,
            Err(Stopped(why, code)) => {
                eprintln!(
                    "error: cannot time {}: {why}",
                    format!("{} {size}", check.name()).trim()
                );
                status = code.into();
                break;
            }
        };
        let is_long = row.with_copies.max(row.reference.unwrap_or_default()) > LONG_ENOUGH;
        let is_last = !is_listed && (is_long || row.bytes > LARGE_ENOUGH);
        rows.push(row);
        if is_last {
            eprintln!("note: any sizes past {size} were left out; --set lists them");
            break;
        }
    }
    if !rows.is_empty() {
        report(&arguments, &format!("{} on {}", check.name(), gpu.device().name), &rows)?;
    }
    Ok(status)
}

fn report(
    arguments: &Arguments,
    title: &str,
    rows: &[Row],
) -> Result<(), Box<dyn std::error::Error>> {
    output::print(&match arguments.format {
        Format::Text => table::text(title, rows),
        Format::Json => table::json(rows),
    })?;
    arguments.svg.iter().try_for_each(|path| Ok(output::write(path, &plot::svg(title, rows))?))
}

fn measure(check: &Check, gpu: &mut Gpu, rung: Rung) -> Result<Row, Stopped> {
    let example = rung.example();
    let record = || check.record(&example).map_err(|why| Stopped(why, UNCHECKED));
    let Recording { program, plan, reference_time, deadline } = record()?;
    let request = Request { deadline, ..Request::default() };
    let mut time = || gpu.time(&program, &plan, &request).map_err(|it| stopped(*it));
    // The first run loads the kernel and maps its memory.
    time()?;
    let timings = repeat(GPU_RUNS, time)?;
    let reference = match reference_time {
        Some(first) if first < ALLOWANCE => {
            let times = repeat(REFERENCE_RUNS, || Ok(record()?.reference_time.unwrap_or(first)))?;
            Some(median(times))
        }
        slow_or_none => slow_or_none,
    };
    Ok(Row {
        rung,
        bytes: plan.buffers.iter().map(Buffer::size).sum(),
        kernel: median(timings.iter().map(|timing| timing.kernels)),
        with_copies: median(timings.iter().map(|timing| timing.with_copies)),
        reference,
    })
}

fn stopped(outcome: warpcheck_core::Outcome) -> Stopped {
    match outcome.findings.first() {
        Some(finding) => {
            let (kind, message) = (finding.kind, &finding.message);
            Stopped(format!("{kind}: {message}; `warpcheck check` says more"), 1)
        }
        None => {
            Stopped(outcome.unchecked.map(|why| why.to_string()).unwrap_or_default(), UNCHECKED)
        }
    }
}

/// The results of at least one run.
fn repeat<T>(most: usize, mut run: impl FnMut() -> Result<T, Stopped>) -> Result<Vec<T>, Stopped> {
    let start = Instant::now();
    (0..most).take_while(|&done| done == 0 || start.elapsed() < ALLOWANCE).map(|_| run()).collect()
}

fn median(times: impl IntoIterator<Item = Duration>) -> Duration {
    let mut times = Vec::from_iter(times);
    times.sort_unstable();
    times[times.len() / 2]
}

fn assignment(text: &str) -> Result<(String, Vec<Number>), String> {
    let (name, values) = text.split_once('=').ok_or("expected a name, `=` and numbers")?;
    let number = |value: &str| {
        let value = value.trim().replace('_', "");
        let float = || value.parse().map(Number::Float);
        let number = value.parse().map(Number::Int).or_else(|_| float());
        number.map_err(|_| format!("`{value}` is not a number"))
    };
    Ok((name.trim().to_owned(), values.split(',').map(number).collect::<Result<_, _>>()?))
}
