//! Times warpcheck beside a hand-written loop and compute-sanitizer, on one GPU in one run.
//!
//! `cargo run --release --example gpu-speed`, from the root, with a CUDA toolkit in `PATH`.

use std::error::Error;
use std::iter::zip;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use warpcheck::{Case, Check, Device, Example, Kind, Plan, Style, Verdict};
use warpcheck_core::{Backend, Request};
use warpcheck_gpu::Gpu;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const FOLDER: &str = "cases/gpu_speed";

fn axpy(case: &mut Case) {
    let x = case.input("x", 1024, 0.0f32..=1.0);
    let y = case.inout("y", 1024, 0.0f32..=1.0);
    case.launch("axpy", 4, 256, (1024, &x, &y));
    case.expect(&y, zip(x.initial(), y.initial()).map(|(x, y)| y + 2.0 * x));
}

fn matmul(case: &mut Case) {
    let a = case.input("a", 512 * 512, 0.0f32..=1.0);
    let b = case.input("b", 512 * 512, 0.0f32..=1.0);
    let c = case.output::<f32>("c", 512 * 512);
    case.launch("matmul", (32, 32), (16, 16), (512, &a, &b, &c));
}

fn store(case: &mut Case) {
    let (index, repeat) = (case.value("index", 0..=1024), case.value("repeat", 0..=1));
    let y = case.inout("y", 1024, 0.0f32..=1.0);
    let repeat = case.input_from("flag", &[repeat]);
    case.launch("store", 1, 1, (&y, index, &repeat));
}

fn main() -> Result<()> {
    let mut gpu = Gpu::new()?;
    let (device, threads) = (gpu.device(), rayon::current_num_threads());
    println!("{}, driver for CUDA {}, {threads} threads", device.name, device.driver);
    let folder = tempfile::tempdir()?;
    let peer = Peer::compile(folder.path(), &device.arch)?;

    let (plain, memcheck) = (peer.time(None, "axpy")?, peer.time(Some("memcheck"), "axpy")?);
    let on_gpu = time(axpy, Device::Gpu, 300_000)?;
    let one_core = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let on_engine = one_core.install(|| time(axpy, Device::Cpu, 50_000))?;
    println!("\naxpy on 1,024 elements     cases a second   to the loop   to memcheck");
    let rows = [
        ("hand-written loop", plain),
        ("the loop under memcheck", memcheck),
        ("warpcheck, GPU", on_gpu),
        ("warpcheck, engine, 1 core", on_engine),
    ];
    for (name, time) in rows {
        println!("{name:26} {:14.0} {:13.2} {:13.2}", 1.0 / time, plain / time, memcheck / time);
    }

    let racecheck = peer.time(Some("racecheck"), "matmul")?;
    let engine = one_core.install(|| time(matmul, Device::Cpu, 3))?;
    let ratio = racecheck / engine;
    println!(
        "\nmatmul at 512: racecheck {racecheck:.3} s, engine on 1 core {engine:.3} s, ratio {ratio:.2}"
    );
    faults(&mut gpu)
}

fn check(case: fn(&mut Case)) -> Check {
    Check::new("speed", Path::new(FOLDER).join("kernels.cu"), case).without_saving()
}

/// Seconds for each input, drawn, run and compared, once the source has been compiled.
fn time(case: fn(&mut Case), device: Device, runs: u64) -> Result<f64> {
    let timed = |runs| {
        let start = Instant::now();
        let report = check(case).runs(runs).run_on(device);
        match report.verdict {
            Verdict::Pass => Ok(start.elapsed().as_secs_f64() / report.runs as f64),
            _ => Err(report.render(Style::Plain)),
        }
    };
    timed(1)?;
    Ok(timed(runs)?)
}

/// Runs a batch of good inputs with 50 faults and a hang among them.
fn faults(gpu: &mut Gpu) -> Result<()> {
    let record = |index, repeat| {
        check(store).record(&Example::new("").set("index", index).set("repeat", repeat))
    };
    let (good, faulty, hanging) = (record(1023, 0)?, record(1024, 0)?, record(0, 1)?);
    let input = |position| match position {
        2550 => (&hanging.plan, Some(Kind::Hang)),
        _ if position % 100 == 37 => (&faulty.plan, Some(Kind::DeviceFault)),
        _ => (&good.plan, None),
    };
    let (plans, expected): (Vec<&Plan>, Vec<_>) = (0..5000).map(input).unzip();
    let request = Request { deadline: Duration::from_secs(1), ..Request::default() };
    let start = Instant::now();
    let outcomes = gpu.run_batch(&good.program, &plans, &request);
    let each = start.elapsed().saturating_sub(request.deadline) / 51;
    let right = zip(&outcomes, expected).filter(|(outcome, kind)| {
        outcome.unchecked.is_none() && outcome.findings.first().map(|it| it.kind) == *kind
    });
    let right = right.count();
    println!(
        "\n50 faults and a hang in 5,000 inputs: {right} right verdicts, {each:.0?} lost on each"
    );
    if right == plans.len() { Ok(()) } else { Err("some verdicts are wrong".into()) }
}

/// The hand-written loop, compiled.
struct Peer(PathBuf);

impl Peer {
    fn compile(into: &Path, arch: &str) -> Result<Self> {
        let (source, executable) = (Path::new(FOLDER).join("peer.cu"), into.join("peer"));
        output(
            Command::new("nvcc").args(["-O2", "-arch", arch, "-o"]).arg(&executable).arg(source),
        )?;
        Ok(Self(executable))
    }

    /// Seconds for each case, under a tool of compute-sanitizer or alone.
    fn time(&self, tool: Option<&str>, work: &str) -> Result<f64> {
        let mut command = Command::new(tool.map_or(&*self.0, |_| Path::new("compute-sanitizer")));
        if let Some(tool) = tool {
            command.args(["--tool", tool]).arg(&self.0);
        }
        let printed = output(command.args([work, "2"]))?;
        let seconds = printed.lines().find_map(|line| line.strip_prefix("seconds "));
        Ok(seconds.ok_or("the loop printed no time")?.parse()?)
    }
}

fn output(command: &mut Command) -> Result<String> {
    let ended = command.output().map_err(|why| format!("cannot run {command:?}: {why}"))?;
    let printed = String::from_utf8_lossy(&[ended.stdout, ended.stderr].concat()).into_owned();
    if ended.status.success() { Ok(printed) } else { Err(printed.into()) }
}
