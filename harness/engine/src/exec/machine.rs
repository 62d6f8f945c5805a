//! The state of one run of a plan, from step to step.

use std::sync::Arc;

use warpcheck_core::{
    BufferId, Bytes, Finding, Launch, Plan, Program, Request, Role, Step, Unchecked, Waiver,
    demangle,
};
use warpcheck_isa::{Row, WARP};

use super::clock::Clock;
use super::grid::Binder;
use super::sample::{self, Unsure};
use super::{Grid, Spares, schedule};
use crate::check::race::{Mailboxes, Race, Timeline};
use crate::check::stack::{Overflow, StackModel};
use crate::check::undefined::{Garbage, Undefined};
use crate::code::Function;
use crate::decode::Purpose;
use crate::guide::Guide;
use crate::kernels::Kernels;
use crate::lanes;
use crate::memory::{Checks, Memory};

/// The host memory that one warp's calls may take.
const MAX_FRAME_BYTES: usize = 256 << 20;

/// One block may take this many steps, or a tenth of the budget if that is more. A loop that runs
/// away then costs a second rather than the whole budget.
const BLOCK_STEPS: u64 = 100_000_000;

/// The run is over. The reason is in the log.
pub struct Stop;

/// What a run has found so far.
#[derive(Default)]
pub struct Log {
    pub findings: Vec<Finding>,
    pub races: Vec<Race>,
    pub unchecked: Option<Unchecked>,
    /// In a sampled run, the first fault that the blocks left out could explain.
    pub doubt: Option<Finding>,
    pub printed: String,
    /// Whether it has stopped before the end of its plan.
    pub stopped: bool,
    pub order_dependent: bool,
    /// A hash of all that the host has read.
    pub reads: u64,
}

pub struct Machine {
    pub memory: Memory,
    pub log: Log,
    pub steps: u64,
    pub budget: u64,
    /// The steps when a block last ended.
    pub last_finish: u64,
    pub clock: Clock,
    /// The running kernel's counters of branches and calls.
    pub edges: Vec<u64>,
    pub spares: Spares,
    waivers: Vec<Waiver>,
    launches: usize,

    pub schedule: u64,
    pub rng: fastrand::Rng,
    /// Whether the running kernel gets a random schedule.
    pub varies_order: bool,
    /// Whether the running warp must give way after this op.
    pub preempting: bool,

    pub timeline: Timeline,
    pub mailboxes: Mailboxes,
    pub lost_accesses: bool,
    pub undefined: Undefined,
    pub overflow: Option<Overflow>,
    /// Counts changes to global memory, and whatever else may end another thread's wait.
    pub changes: u64,

    /// Whether any of the observers below is in use.
    pub observed: bool,
    /// In a replay, the races whose earlier access is looked for.
    pub watched: Vec<Race>,
    pub guide: Option<Guide>,
    pub unsure: Unsure,
}

impl Machine {
    pub fn new(request: &Request, garbage: Garbage, watched: Vec<Race>, spares: Spares) -> Self {
        Self {
            memory: Memory::new(if request.sampled { Checks::Addresses } else { Checks::All }),
            log: Log::default(),
            steps: 0,
            budget: request.step_budget,
            last_finish: 0,
            clock: Clock::default(),
            edges: Vec::new(),
            spares,
            waivers: Vec::new(),
            launches: 0,
            schedule: request.schedule,
            rng: fastrand::Rng::with_seed(request.schedule),
            varies_order: false,
            preempting: false,
            timeline: Timeline::default(),
            mailboxes: Mailboxes::default(),
            lost_accesses: false,
            undefined: Undefined::new(garbage),
            overflow: None,
            changes: 0,
            observed: request.sampled || request.guided || !watched.is_empty(),
            watched,
            guide: request.guided.then(Guide::default),
            unsure: Unsure::default(),
        }
    }

    /// Runs the steps of `plan` from `from` on.
    pub fn advance(
        &mut self,
        kernels: &mut Kernels,
        program: &Arc<Program>,
        plan: &Plan,
        from: usize,
    ) {
        self.waivers.clone_from(&plan.waivers);
        let mut run = || {
            for buffer in plan.buffers.iter().skip(self.memory.buffers.len()) {
                self.memory.add_buffer(&program.module, buffer).map_err(|why| self.give_up(why))?;
            }
            plan.steps
                .iter()
                .skip(from)
                .try_for_each(|step| self.step(kernels, program, plan, step))
        };
        self.log.stopped = run().is_err();
        if self.log.unchecked.is_none() {
            self.log.unchecked = self.log.doubt.take().map(|it| Unchecked::Doubtful(it.into()));
        }
    }

    fn step(
        &mut self,
        kernels: &mut Kernels,
        program: &Arc<Program>,
        plan: &Plan,
        step: &Step,
    ) -> Result<(), Stop> {
        match step {
            Step::Launch(launch) => self.launch(kernels, program, launch, plan.stack)?,
            Step::Write(buffer, contents) => self.memory.write(*buffer, contents),
            Step::Read(_) if self.memory.checks == Checks::Addresses => {}
            Step::Read(id) => {
                let contents = self.memory.read(*id, &plan.buffers[id.0]);
                self.log.reads = xxhash_rust::xxh3::xxh3_64_with_seed(&contents, self.log.reads);
            }
        }
        Ok(())
    }

    fn launch(
        &mut self,
        kernels: &mut Kernels,
        program: &Arc<Program>,
        launch: &Launch,
        stack: u32,
    ) -> Result<(), Stop> {
        let purpose = match self.memory.checks {
            Checks::Addresses => Purpose::Sampling,
            Checks::All if self.guide.is_some() => Purpose::Fuzzing,
            Checks::All => Purpose::Checking,
        };
        let simd = kernels.simd;
        let loaded = kernels.get(program, &launch.kernel, purpose).map_err(|features| {
            self.give_up(Unchecked::Unsupported { kernel: demangle(&launch.kernel), features })
        })?;
        let kernel = &loaded.kernel;
        Binder::bind(program, kernel, launch, &mut self.memory, &mut loaded.constants)
            .map_err(|why| self.give_up(why))?;
        let thread_indices = self.spares.thread_indices(launch.block);
        let (stack, constants) = (StackModel::new(program, kernel, stack), &loaded.constants[..]);
        let grid = Grid {
            program,
            kernel,
            launch,
            index: self.launches,
            constants,
            thread_indices: &thread_indices,
            stack,
            simd,
        };

        self.launches += 1;
        self.varies_order = kernel.order_dependent;
        self.log.order_dependent |= kernel.order_dependent;
        self.mailboxes.clear();
        self.unsure = Unsure::default();
        if self.timeline.begin_launch() {
            self.memory
                .objects
                .iter_mut()
                .flat_map(|object| &mut object.storage.shadow)
                .for_each(|shadow| shadow.clear());
        }
        self.edges.clone_from(&loaded.counts);
        self.edges.fill(0);
        let budget = self.budget;
        let result = schedule::run_grid(&grid, self);
        self.budget = budget;
        let result = self.finish_launch(&grid, result);
        loaded
            .counts
            .iter_mut()
            .zip(&self.edges)
            .for_each(|(total, count)| *total = total.saturating_add(*count));
        self.guide
            .iter_mut()
            .for_each(|guide| guide.finish_launch(loaded.kernel.functions[0].id, &self.edges));
        result
    }

    fn finish_launch(&mut self, grid: &Grid, result: Result<(), Stop>) -> Result<(), Stop> {
        let Some(overflow) = self.overflow.take() else { return result };
        let earlier = overflow.earlier_findings;
        let finding = overflow.into_finding(result.is_ok());
        if !self.is_waived(&finding) {
            self.log.findings.truncate(earlier);
            self.log.races.retain(|race| race.finding < earlier);
            self.log.unchecked = None;
        }
        self.tolerate(grid, finding).and(result)
    }

    /// The checks of the final state.
    pub fn finish(&mut self, plan: &Plan) {
        if self.lost_accesses
            || self.memory.objects.iter().any(|object| object.storage.has_lost_accesses())
        {
            self.exceed("the race checker keeps at most 2^26 unordered reads of one buffer");
        }
        for (buffer, &id) in plan
            .buffers
            .iter()
            .zip(&self.memory.buffers)
            .filter(|(buffer, _)| buffer.role == Role::Out)
        {
            self.log
                .findings
                .extend(self.memory.objects[id].storage.written.unwritten_output(buffer));
        }
    }

    /// The contents of all buffers, unless the run has stopped early or is only a sample.
    pub fn outputs(&mut self, plan: &Plan) -> Option<Vec<Arc<Bytes>>> {
        let is_whole = !self.log.stopped && self.memory.checks == Checks::All;
        is_whole.then(|| {
            plan.buffers
                .iter()
                .enumerate()
                .map(|(id, buffer)| self.memory.read(BufferId(id), buffer))
                .collect()
        })
    }

    /// The budget that has run out, if one has.
    pub fn spent_budget(&self) -> Option<u64> {
        let for_block = BLOCK_STEPS.max(self.budget / 10);
        (self.steps > self.budget)
            .then_some(self.budget)
            .or((self.steps - self.last_finish > for_block).then_some(for_block))
    }

    pub fn is_waived(&self, finding: &Finding) -> bool {
        self.waivers.iter().any(|waiver| waiver.covers(finding.kind, finding.object.as_deref()))
    }

    /// Reports a fault that ends the run.
    #[cold]
    pub fn fail(&mut self, grid: &Grid, finding: Finding) -> Stop {
        if self.memory.checks == Checks::Addresses && !sample::can_show(finding.kind) {
            return self.doubt(finding);
        }
        if self.is_waived(&finding) {
            self.give_up(Unchecked::Backend(format!(
                "the run cannot go on after a waived {}: {}",
                finding.kind, finding.message
            )));
        }
        self.log.findings.push(Finding { launch: Some(grid.index), ..finding });
        Stop
    }

    /// Ends the running blocks of a sample at a fault that may be none. The others still run.
    #[cold]
    pub fn doubt(&mut self, finding: Finding) -> Stop {
        self.log.doubt.get_or_insert(finding);
        self.unsure.has_abandoned = true;
        Stop
    }

    /// Reports a fault that ends the run unless it is waived.
    #[cold]
    pub fn tolerate(&mut self, grid: &Grid, finding: Finding) -> Result<(), Stop> {
        if !self.is_waived(&finding) {
            return Err(self.fail(grid, finding));
        }
        if !self
            .log
            .findings
            .iter()
            .any(|known| (known.kind, &known.object) == (finding.kind, &finding.object))
        {
            self.log.findings.push(Finding { launch: Some(grid.index), ..finding });
        }
        Ok(())
    }

    #[cold]
    pub fn give_up(&mut self, why: Unchecked) -> Stop {
        self.log.unchecked = Some(why);
        Stop
    }

    #[cold]
    pub fn exceed(&mut self, limit: &str) -> Stop {
        self.give_up(Unchecked::Backend(format!("the run is past a limit of the engine: {limit}")))
    }

    /// Whether a warp that holds `held` frames may have one more, for `function`.
    pub fn can_hold_frame(&self, function: &Function, held: usize) -> bool {
        held * (function.rows * size_of::<Row>() + function.frame.size as usize * WARP)
            <= MAX_FRAME_BYTES
    }

    /// One of the `ready` warps: the next from `after` on, or any if the order can matter.
    #[inline(always)]
    pub fn next_warp(&mut self, ready: u32, after: usize) -> usize {
        let from = if self.varies_order { self.rng.usize(..WARP) } else { after };
        (lanes::first(ready.rotate_right(from as u32)) + from) % WARP
    }

    /// The lane that goes first in an atomic or a strong store.
    #[inline]
    pub fn lane_rotation(&mut self) -> usize {
        if self.varies_order { self.rng.usize(..WARP) } else { 0 }
    }

    /// After a strong access, some schedules let another warp go first. A block that loops is left
    /// alone, since a proof that it hangs needs whole turns.
    #[inline]
    pub fn consider_preempting(&mut self, block_has_looped: bool) {
        let rarity = [2, 8, 64][(self.schedule % 3) as usize];
        self.preempting |= self.varies_order && !block_has_looped && self.rng.u8(..rarity) == 0;
    }
}
