//! A round: one lane's worth of operations, sent to the worker as one script if they fit.
//!
//! When the lane fills, what there is so far is run and the lane is used again, so a plan of any
//! size streams through it. The round then keeps the worker to itself until it ends.

use std::sync::MutexGuard;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crate::Unavailable;
use crate::image::{Download, Image, Source};
use crate::link::{Link, PATIENCE, Silence, patiently};
use crate::pool::{Lane, Pool, Workers};
use crate::protocol::{
    Command, Direction, Failure, HEAP_PLANS, Launch, Operation, Reply, Script, Timing, Transfer,
    encode,
};
use crate::staging::{LANE_BYTES, PREPARING, STARTED};
use crate::unit::Unit;

/// How many modules a worker keeps loaded.
const MODULES: usize = 64;

/// Why a round did not finish.
pub(crate) enum Trouble {
    Unavailable(Unavailable),
    Failed(Failure),
    Silent(Silence),
    /// The worker died or hung while the driver compiled the module.
    SilentLoading(Silence),
}

pub(crate) struct Halt {
    pub trouble: Trouble,
    /// The launch that was running or starting, counted over the round.
    pub launch: Option<usize>,
    pub printed: String,
}

/// What a finished round brought back.
pub(crate) struct Results {
    /// In the order in which they were asked for.
    pub downloads: Vec<Download>,
    pub printed: String,
    pub timing: Timing,
}

pub(crate) type Result<T> = std::result::Result<T, Box<Halt>>;

/// A part of a download that the current script brings.
struct Awaited {
    download: usize,
    from: u64,
    staged: std::ops::Range<usize>,
}

pub(crate) struct Round<'a> {
    pool: &'static Pool,
    unit: &'a Unit,
    deadline: Duration,
    lane: Lane,
    workers: Option<MutexGuard<'static, Workers>>,
    script: Script,
    used: usize,
    awaited: Vec<Awaited>,
    /// How many launches earlier scripts of the round have run.
    launched: usize,
    results: Results,
}

impl<'a> Round<'a> {
    /// `script` has everything but its lane and operations.
    pub fn new(pool: &'static Pool, unit: &'a Unit, script: Script, deadline: Duration) -> Self {
        let lane = pool.lane();
        Self {
            pool,
            unit,
            deadline,
            script: Script { lane: lane.index, ..script },
            lane,
            workers: None,
            used: 0,
            awaited: Vec::new(),
            launched: 0,
            results: Results {
                downloads: Vec::new(),
                printed: String::new(),
                timing: Timing::default(),
            },
        }
    }

    pub fn reset(&mut self, variable: usize) {
        self.script.operations.push(Operation::Reset(variable));
    }

    pub fn launch(&mut self, launch: Launch) {
        self.script.operations.push(Operation::Launch(launch));
    }

    pub fn upload(&mut self, image: &Image, source: Source) -> Result<()> {
        let mut from = 0;
        while from < image.len() {
            let staged = self.transfer(Direction::ToDevice, image, from)?;
            let part = &mut self.lane.bytes()[staged];
            image.fill(source, from, part);
            from += part.len() as u64;
        }
        Ok(())
    }

    /// Asks for an image, and returns its index among the [`Results::downloads`].
    pub fn download(&mut self, image: &Image) -> Result<usize> {
        let download = self.results.downloads.len();
        self.results.downloads.push(Download::new(*image));
        let mut from = 0;
        while from < image.len() {
            let staged = self.transfer(Direction::ToHost, image, from)?;
            let len = staged.len() as u64;
            self.awaited.push(Awaited { download, from, staged });
            from += len;
        }
        Ok(download)
    }

    pub fn finish(mut self) -> Result<Results> {
        self.run_script()?;
        self.workers = None;
        self.collect();
        Ok(self.results)
    }

    /// Adds a copy of as much of `image` as fits, and returns its bytes in the lane.
    fn transfer(
        &mut self,
        direction: Direction,
        image: &Image,
        from: u64,
    ) -> Result<std::ops::Range<usize>> {
        if self.used == LANE_BYTES {
            self.run_script()?;
            self.collect();
        }
        let (staged, len) =
            (self.used, ((image.len() - from) as usize).min(LANE_BYTES - self.used));
        self.used += len.next_multiple_of(16);
        self.script.operations.push(Operation::Copy(Transfer {
            direction,
            place: image.place,
            offset: image.offset + from,
            staged,
            len,
            mergeable: image.has_canaries(),
        }));
        Ok(staged..staged + len)
    }

    fn collect(&mut self) {
        for Awaited { download, from, staged } in self.awaited.drain(..) {
            self.results.downloads[download].absorb(from, &self.lane.bytes()[staged]);
        }
        self.used = 0;
    }

    fn run_script(&mut self) -> Result<()> {
        let operations = std::mem::take(&mut self.script.operations);
        let launches = operations.iter().filter(|it| matches!(it, Operation::Launch(_))).count();
        let command = encode(&Command::Run(Script { operations, ..self.script.clone() }));
        let progress = self.pool.staging.progress(self.lane.index);
        progress.store(PREPARING, Ordering::SeqCst);
        let running = || {
            let finished = progress.load(Ordering::SeqCst).checked_sub(STARTED)? as usize;
            (finished < launches).then_some(finished)
        };
        let is_late = watchdog(running, self.deadline);
        let prints = self.unit.prints;
        let (reply, printed) = match self.prepared_worker() {
            Ok(link) => {
                let reply = flatten(link.ask(&command, is_late), Trouble::Silent);
                let has_output = prints || reply.is_err();
                (reply, if has_output { link.take_output() } else { String::new() })
            }
            Err(trouble) => (Err(trouble), String::new()),
        };
        self.results.printed += &printed;
        let timing = reply.map_err(|trouble| self.halt(trouble, running()))?;
        self.results.timing.kernels += timing.kernels;
        self.results.timing.with_copies += timing.with_copies;
        self.launched += launches;
        Ok(())
    }

    fn halt(&mut self, trouble: Trouble, running: Option<usize>) -> Box<Halt> {
        let survives =
            matches!(trouble, Trouble::Failed(Failure::Refused(_) | Failure::Rejected(..)));
        if let Some(workers) = self.workers.as_mut().filter(|_| !survives) {
            workers.retire();
        }
        let running = running.filter(|_| !matches!(trouble, Trouble::Failed(Failure::Unable(..))));
        let printed = std::mem::take(&mut self.results.printed);
        Box::new(Halt { trouble, launch: running.map(|index| self.launched + index), printed })
    }

    /// Waits for the worker, and has it load the module.
    fn prepared_worker(&mut self) -> std::result::Result<&mut Link, Trouble> {
        let (staging, unit) = (&self.pool.staging, self.unit);
        let is_first_script = self.workers.is_none();
        let workers = self.workers.get_or_insert_with(|| self.pool.workers());
        if is_first_script && unit.uses_heap {
            if workers.active(staging).is_ok_and(|link| link.heap_plans == HEAP_PLANS) {
                workers.retire();
            }
            workers.active(staging).map_err(Trouble::Unavailable)?.heap_plans += 1;
        }
        let link = workers.active(staging).map_err(Trouble::Unavailable)?;
        if !link.modules.contains(&unit.key) {
            load(link, unit)?;
        }
        Ok(link)
    }
}

fn load(link: &mut Link, unit: &Unit) -> std::result::Result<(), Trouble> {
    if link.modules.len() == MODULES
        && let Some(module) = link.modules.pop_front()
    {
        flatten(link.ask(&encode(&Command::Unload { module }), patiently()), Trouble::Silent)?;
    }
    let load =
        Command::Load { module: unit.key, ptx: unit.ptx(), uses_heap: unit.declares_malloc() };
    flatten(link.ask(&encode(&load), patiently()), Trouble::SilentLoading)?;
    link.modules.push_back(unit.key);
    Ok(())
}

fn flatten(
    answer: std::result::Result<Reply, Silence>,
    silent: fn(Silence) -> Trouble,
) -> std::result::Result<Timing, Trouble> {
    answer.map_err(silent)?.map_err(Trouble::Failed)
}

/// Says when one launch has run past `deadline`, or anything else past [`PATIENCE`].
fn watchdog(running: impl Fn() -> Option<usize>, deadline: Duration) -> impl FnMut() -> bool {
    /// A longer gap between calls means that the processes were suspended, which does not count.
    const LONGEST_GAP: Duration = Duration::from_secs(1);
    let (mut launch, mut spent, mut last_call) = (None, Duration::ZERO, None::<Instant>);
    move || {
        let gap = last_call.replace(Instant::now()).map_or(Duration::ZERO, |at| at.elapsed());
        let earlier = std::mem::replace(&mut launch, running());
        spent = if launch == earlier { spent + gap.min(LONGEST_GAP) } else { Duration::ZERO };
        spent > if launch.is_some() { deadline } else { PATIENCE }
    }
}
