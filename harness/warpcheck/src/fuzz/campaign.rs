//! Runs a fuzzer's inputs. An input is one byte that picks a check, and then a tape.

use std::path::Path;
use std::{fs, io};

use warpcheck_core::Unchecked;
use warpcheck_data::Tape;
use xxhash_rust::xxh3::xxh3_64;

use super::Checks;
use super::guide::Guide;
use crate::case::{Origin, Stop};
use crate::run::{Examined, Input, Probe, Runner, Tally};
use crate::{Backends, Check, Device, Report};

/// An input gets this part of the step budget. One that needs more would stall the campaign.
const STEP_SHARE: u64 = 16;
/// The `-G` build runs each input that does something new, and one in this many of the others.
const DEBUG_PERIOD: u64 = 128;

/// The state of one fuzzing process.
pub struct Campaign {
    targets: Vec<Target>,
    runs: u64,
    /// The position of the check, of the last input if it failed.
    failure: Option<(usize, Box<Examined>)>,
}

struct Target {
    engine: Runner,
    gpu: Option<Runner>,
    /// The memory budget, which is unknown until the source is compiled.
    memory: Option<u64>,
    guide: Guide,
}

/// What came of one input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Execution {
    /// It passed.
    Passed,
    /// It is no input of the case.
    Dropped,
    /// It took too many steps to be fuzzed, and is not checked.
    Slow,
    /// It has a finding, or could not be checked: see [`Campaign::report`].
    Failed,
}

impl Campaign {
    /// Inputs always run on the engine, whose coverage guides them. Under [`Backends::Gpu`] each
    /// runs on the GPU too. The error is the report of a missing GPU.
    pub fn new(checks: impl Checks) -> Result<Self, Box<Report>> {
        let target = |check: Check| {
            let gpu = (check.backends == Backends::Gpu).then(|| Runner::new(&check, Device::Gpu));
            let (engine, gpu) = (Runner::on_engine(&check), gpu.transpose()?);
            Ok(Target { engine, gpu, memory: None, guide: Guide::default() })
        };
        let targets: Vec<_> =
            checks.into_checks().into_iter().map(target).collect::<Result<_, Box<Report>>>()?;
        if targets.is_empty() {
            return Err(Report::error("fuzz", Device::Cpu, "there is no check to fuzz").into());
        }
        Ok(Self { targets, runs: 0, failure: None })
    }

    /// Runs one input, and gives `feature` a hash of each thing that the kernels did.
    pub fn execute(&mut self, bytes: &[u8], feature: &mut dyn FnMut(u32)) -> Execution {
        let (position, tape) = decode(bytes, self.targets.len());
        let target = &mut self.targets[position];
        let input = target.input(tape, bytes);
        let plain = target.engine.plain_probe();
        let probe = Probe { guided: true, step_budget: plain.step_budget / STEP_SHARE, ..plain };
        let examined = target.engine.with_worker(|it| target.engine.examine(it, probe, &input));
        let salt = (position as u32).wrapping_mul(0x9e37_79b9);
        feature(salt);
        examined.trial.case.session.feedback.features.iter().for_each(|it| feature(it ^ salt));
        self.runs += 1;
        let is_new = target.guide.observe(input.schedule, &examined.trial, self.runs);
        let failure = match &examined.trial.end {
            Ok(()) => {
                target.cross_check(&examined, is_new || self.runs.is_multiple_of(DEBUG_PERIOD))
            }
            Err(Stop::Rejected(_) | Stop::TooLarge) => return Execution::Dropped,
            Err(Stop::Unchecked(Unchecked::BudgetExhausted { .. })) => return Execution::Slow,
            Err(Stop::Unchecked(Unchecked::Unsupported { .. })) if target.gpu.is_some() => {
                target.cross_check(&examined, false)
            }
            Err(Stop::Unchecked(_)) if examined.trial.case.session.is_oversized => {
                return Execution::Dropped;
            }
            Err(_) => Some(examined),
        };
        self.failure = failure.map(|failure| (position, failure.into()));
        if self.failure.is_some() { Execution::Failed } else { Execution::Passed }
    }

    /// A variation of an input, which stays within the ranges of its case.
    pub fn mutate(&mut self, bytes: &[u8], seed: u32) -> Vec<u8> {
        let mut rng = fastrand::Rng::with_seed(seed.into());
        let count = self.targets.len();
        let solution =
            |(position, it): (usize, &mut Target)| Some((position, it.guide.solution()?));
        // Solutions may breed further ones, and must leave room for chance.
        let solved = rng.bool().then(|| self.targets.iter_mut().enumerate().find_map(solution));
        let (position, tape) = solved.flatten().unwrap_or_else(|| {
            let (position, tape) = match rng.u8(..16) {
                0 => (rng.usize(..count), Tape::default()),
                _ => decode(bytes, count),
            };
            (position, self.targets[position].guide.mutate(tape, xxh3_64(bytes), &mut rng))
        });
        [&[position as u8], &tape.to_bytes()[..]].concat()
    }

    /// If the last input failed: shrinks it, saves it, and reports it.
    pub fn report(&mut self) -> Option<Report> {
        let (position, failure) = self.failure.take()?;
        let Target { engine, gpu, .. } = &self.targets[position];
        let runner = gpu.as_ref().filter(|_| failure.probe.device == Device::Gpu).unwrap_or(engine);
        Some(Report { runs: self.runs, ..runner.report(Tally::default(), Some(failure)) })
    }
}

impl Target {
    fn input(&mut self, tape: Tape, bytes: &[u8]) -> Input {
        let memory = *self.memory.get_or_insert_with(|| self.engine.survey().0);
        Input { origin: Origin::Tape(tape), schedule: xxh3_64(bytes), memory }
    }

    /// The failure of an input in the `-G` build or on the GPU, if it has one.
    fn cross_check(&self, passed: &Examined, in_debug_build: bool) -> Option<Examined> {
        let Examined { input, trial, .. } = passed;
        let debug = self.engine.debug_probe(trial.case.session.steps).filter(|_| in_debug_build);
        let debug =
            debug.map(|probe| self.engine.with_worker(|it| self.engine.probe(it, probe, input)));
        debug.filter(|it| it.trial.kind().is_some()).or_else(|| {
            let gpu = self.gpu.as_ref()?;
            let examined = gpu.with_worker(|it| gpu.examine(it, gpu.plain_probe(), input));
            let passed =
                matches!(examined.trial.end, Ok(()) | Err(Stop::TooLarge | Stop::Rejected(_)));
            (!passed).then_some(examined)
        })
    }
}

fn decode(bytes: &[u8], checks: usize) -> (usize, Tape) {
    let (position, tape) = bytes.split_first().unwrap_or((&0, &[]));
    (usize::from(*position) % checks, Tape::from_bytes(tape))
}

/// Runs the files in `folders` as a check runs its inputs, and gives a report for each of `checks`
/// that has any. The checks must be those of the target that made the corpus, in the same order.
pub fn replay_corpus(
    checks: impl Checks,
    folders: &[&Path],
    device: Device,
) -> io::Result<Vec<Report>> {
    let checks = checks.into_checks();
    let mut tapes = vec![Vec::new(); checks.len()];
    for folder in folders.iter().filter(|_| !checks.is_empty()) {
        let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
        let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        for path in paths.iter().filter(|path| path.is_file()) {
            let bytes = fs::read(path)?;
            let (position, tape) = decode(&bytes, checks.len());
            tapes[position].push((tape, xxh3_64(&bytes)));
        }
    }
    let replay = |(check, tapes): (&Check, Vec<_>)| {
        Runner::new(check, device).map_or_else(|report| *report, |runner| runner.check_tapes(tapes))
    };
    Ok(checks.iter().zip(tapes).filter(|(_, tapes)| !tapes.is_empty()).map(replay).collect())
}
