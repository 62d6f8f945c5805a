//! Runs many plans with few driver calls.
//!
//! Plans go in waves. A wave's buffers, each in its own slot, are uploaded together and
//! downloaded together, so a small plan costs little more than its launches.

use std::iter::zip;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use warpcheck_core::{Bytes, Outcome, Plan, Step};
use warpcheck_ptx::VariableId;

use crate::faults;
use crate::image::{Download, Image, Source, Variant};
use crate::layout::Layout;
use crate::pool::Pool;
use crate::protocol::{PAGE, Place, Script};
use crate::round::{self, Halt, Round};
use crate::staging::LANE_BYTES;
use crate::unit::Unit;

/// How many slots a wave of several plans may use. Each takes a page of device memory.
const WAVE_SLOTS: usize = 128;

/// Device memory as a partial run left it. Other threads use the device until it is resumed.
#[derive(Clone)]
pub(crate) struct Snapshot {
    pub buffers: Vec<Arc<Bytes>>,
    pub variables: Vec<(VariableId, Bytes)>,
}

/// Some steps of a plan, to be run.
#[derive(Clone)]
pub(crate) struct Run<'a> {
    pub plan: &'a Plan,
    pub steps: Range<usize>,
    pub variant: Variant,
    /// The state after the steps before these.
    pub earlier: Option<&'a Snapshot>,
    /// Whether to bring back the module's variables too.
    pub partial: bool,
}

impl<'a> Run<'a> {
    pub fn whole(plan: &'a Plan, variant: Variant) -> Self {
        Self { plan, steps: 0..plan.steps.len(), variant, earlier: None, partial: false }
    }

    /// The positions of its launches among the plan's.
    pub fn launches(&self) -> Range<usize> {
        let count =
            |end| self.plan.steps[..end].iter().filter(|it| matches!(it, Step::Launch(_))).count();
        count(self.steps.start)..count(self.steps.end)
    }

    fn source(&self, buffer: usize) -> Source<'a> {
        match self.earlier.and_then(|earlier| earlier.buffers.get(buffer)) {
            Some(bytes) if !bytes.is_empty() => Source::Bytes(bytes),
            _ => (&self.plan.buffers[buffer].contents).into(),
        }
    }
}

/// What a run that finished left in device memory.
pub(crate) struct Returned {
    pub buffers: Vec<Download>,
    pub variables: Vec<(VariableId, Bytes)>,
    pub printed: String,
}

/// The result of a run: what it left, or the outcome of one that stopped early.
pub(crate) type Ended = Result<Returned, Box<Outcome>>;

/// A run that has its slots.
struct Placed<'a> {
    /// Its position in the batch.
    index: usize,
    run: &'a Run<'a>,
    layout: Layout<'a>,
}

pub(crate) struct Batch<'a> {
    pub pool: &'static Pool,
    pub unit: &'a Unit,
    pub deadline: Duration,
    /// Whether to drop the runs after one that halts.
    pub stops_early: bool,
}

impl Batch<'_> {
    /// Returns the results in order.
    pub fn execute(&self, runs: &[Run]) -> Vec<Ended> {
        let mut ended: Vec<Option<Ended>> = runs.iter().map(|_| None).collect();
        // A stack, with the next run on top.
        let mut pending = Vec::with_capacity(runs.len());
        for (index, run) in runs.iter().enumerate().rev() {
            match faults::refuse(&self.pool.device, self.unit, run.plan) {
                Some(stop) => ended[index] = Some(Err(stop.outcome(String::new()))),
                None => pending.push(index),
            }
        }
        while !pending.is_empty() {
            let waves = self.next_round(runs, &mut pending);
            let round: Vec<&Placed> = waves.iter().flatten().collect();
            match self.run_round(&waves) {
                Ok(returned) => {
                    zip(round, returned).for_each(|(it, back)| ended[it.index] = Some(Ok(back)));
                }
                Err(halt) => self.recover(&halt, &round, &mut ended, &mut pending),
            }
        }
        ended.into_iter().map_while(|ended| ended).collect()
    }

    /// Ends the run that halted a round, and queues the others again. If none did, it ends them all.
    fn recover(
        &self,
        halt: &Halt,
        round: &[&Placed],
        ended: &mut [Option<Ended>],
        pending: &mut Vec<usize>,
    ) {
        let culprit = halt.launch.and_then(|launch| owner_of(round, launch));
        if self.stops_early {
            pending.clear();
        }
        for &&Placed { index, run, .. } in round.iter().rev() {
            match culprit {
                Some((guilty, _)) if guilty < index && self.stops_early => {}
                Some((guilty, _)) if guilty != index => pending.push(index),
                _ => {
                    let launch = culprit.map(|(_, launch)| launch);
                    ended[index] = Some(Err(self.explain(halt, run.plan, launch)));
                }
            }
        }
    }

    /// The outcome of a plan that halted in this one of its launches, or in none.
    pub fn explain(&self, halt: &Halt, plan: &Plan, launch: Option<usize>) -> Box<Outcome> {
        let (device, program) = (&self.pool.device, &*self.unit.program);
        let context = faults::Context { device, program, plan, launch, deadline: self.deadline };
        context.explain(halt).outcome(halt.printed.clone())
    }

    /// Takes as many runs as can share a round, in waves.
    fn next_round<'a>(&'a self, runs: &'a [Run], pending: &mut Vec<usize>) -> Vec<Vec<Placed<'a>>> {
        // What is printed must be told apart, and the heap is rationed by the round.
        let is_solitary = self.unit.prints || self.unit.uses_heap;
        let mut waves: Vec<Vec<Placed>> = Vec::new();
        let (mut slots, mut bytes) = (0, 0);
        while let Some(&index) = pending.last() {
            let run = &runs[index];
            let starts_wave = waves.is_empty() || slots + run.plan.buffers.len() > WAVE_SLOTS;
            slots = if starts_wave { 0 } else { slots };
            let layout = Layout::new(self.unit, run.plan, slots, run.variant);
            slots += run.plan.buffers.len();
            bytes += layout.images.iter().map(|image| 2 * image.len()).sum::<u64>();
            // A slot keeps its size throughout a round.
            let is_alone = is_solitary || layout.images.iter().any(|image| image.mapped() > PAGE);
            let fits = |first: &Placed| {
                !is_alone && bytes <= LANE_BYTES as u64 && first.run.plan.stack == run.plan.stack
            };
            if !waves.first().is_none_or(|wave| fits(&wave[0])) {
                break;
            }
            pending.pop();
            let placed = Placed { index, run, layout };
            match waves.last_mut().filter(|_| !starts_wave) {
                Some(wave) => wave.push(placed),
                None => waves.push(vec![placed]),
            }
            if is_alone {
                break;
            }
        }
        waves
    }

    fn run_round(&self, waves: &[Vec<Placed>]) -> round::Result<Vec<Returned>> {
        let mut script = Script { stack: waves[0][0].run.plan.stack, ..self.unit.script() };
        waves.iter().flatten().for_each(|it| it.layout.reserve(&mut script));
        let mut round = Round::new(self.pool, self.unit, script, self.deadline);
        let mut receipts = Vec::new();
        for wave in waves {
            receipts.extend(self.add_wave(&mut round, wave)?);
        }
        let results = round.finish()?;
        let mut downloads: Vec<_> = results.downloads.into_iter().map(Some).collect();
        let mut returned = |receipt: Receipt| {
            let mut take = |index: usize| downloads[index].take();
            let buffers = receipt.buffers.into_iter().filter_map(&mut take).collect();
            let contents = receipt.variables.into_iter().filter_map(take).map(|it| it.contents);
            let variables = self.unit.variables.iter().copied().zip(contents).collect();
            Returned { buffers, variables, printed: results.printed.clone() }
        };
        Ok(receipts.into_iter().map(&mut returned).collect())
    }

    fn add_wave(&self, round: &mut Round, wave: &[Placed]) -> round::Result<Vec<Receipt>> {
        for placed in wave {
            for (buffer, image) in placed.layout.in_slots() {
                round.upload(image, placed.run.source(buffer))?;
            }
        }
        let add = |placed| self.add_run(round, placed);
        let mut receipts = wave.iter().map(add).collect::<round::Result<Vec<_>>>()?;
        for (placed, receipt) in wave.iter().zip(&mut receipts) {
            for (buffer, image) in placed.layout.in_slots() {
                receipt.buffers[buffer] = round.download(image)?;
            }
        }
        Ok(receipts)
    }

    /// Adds a run's steps, and the copies of the module's variables, which a wave's runs share.
    fn add_run(
        &self,
        round: &mut Round,
        Placed { run, layout, .. }: &Placed,
    ) -> round::Result<Receipt> {
        let state = self.unit.state().enumerate();
        let state: Vec<_> =
            state.map(|(at, it)| Image::bare(Place::Variable(at), it.size)).collect();
        for (index, (image, id)) in state.iter().zip(&self.unit.variables).enumerate() {
            round.reset(index);
            let mut saved = run.earlier.iter().flat_map(|earlier| &earlier.variables);
            if let Some((_, bytes)) = saved.find(|(saved, _)| saved == id) {
                round.upload(image, Source::Bytes(bytes))?;
            }
        }
        for (buffer, image) in layout.in_variables() {
            round.upload(image, run.source(buffer))?;
        }
        layout.add_steps(round, &run.plan.steps[run.steps.clone()])?;
        let mut receipt = Receipt { buffers: vec![0; layout.images.len()], variables: Vec::new() };
        for (buffer, image) in layout.in_variables() {
            receipt.buffers[buffer] = round.download(image)?;
        }
        for image in state.iter().filter(|_| run.partial) {
            receipt.variables.push(round.download(image)?);
        }
        Ok(receipt)
    }
}

/// Which of a round's downloads are one run's.
struct Receipt {
    buffers: Vec<usize>,
    variables: Vec<usize>,
}

/// The run that has a round's `launch`th launch, and that launch's position in its plan.
fn owner_of(round: &[&Placed], launch: usize) -> Option<(usize, usize)> {
    round.iter().flat_map(|placed| placed.run.launches().map(|at| (placed.index, at))).nth(launch)
}
