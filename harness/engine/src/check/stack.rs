//! Stack overflow.
//!
//! Model: a thread's stack holds the frames that `ptxas -v` reports for the entry and for each
//! call in progress, and overflows when their sum passes the limit. The driver raises the limit to
//! any need that it knows statically, so only recursion and indirect calls overflow. After an
//! overflow the launch goes on for a while, to learn how much would have been enough.
//!
//! Blind spot: frames differ by architecture, so the depth is exact only for the one compiled for.

use warpcheck_core::{Finding, Kind, Program, StackNeed, Unchecked, demangle};

use super::count;
use crate::code::Kernel;
use crate::exec::{Exec, Stop};
use crate::lanes;
use crate::memory::address::LOCAL_FRAMES;

/// How many more warp instructions go into measuring the need. Recursion can be exponential.
const MEASURING_STEPS: u64 = 500_000;

/// The most local memory that a GPU gives a thread.
const MAX_STACK: u64 = 512 << 10;

pub struct StackModel {
    /// For each function of the kernel, or `None` if ptxas was not asked.
    frames: Option<Vec<u32>>,
    limit: u64,
}

/// The first overflow of a launch, and the deepest stack since.
pub struct Overflow {
    finding: Finding,
    /// How many findings came before it. Later ones could not have happened on a GPU.
    pub earlier_findings: usize,
    depth: u32,
    bytes: u64,
}

impl StackModel {
    pub fn new(program: &Program, kernel: &Kernel, limit: u32) -> Self {
        let name =
            |index: usize| &program.module.functions[kernel.functions[index].id.index()].name;
        let known = program.frames.get(name(0));
        let frame =
            |index| known.and_then(|known| known.bytes.get(name(index))).copied().unwrap_or(0);
        Self {
            frames: known.map(|_| (0..kernel.functions.len()).map(frame).collect()),
            limit: known.map_or(limit, |known| limit.max(known.cumulative)).into(),
        }
    }

    pub fn frame(&self, function: usize) -> u64 {
        self.frames.as_ref().map_or(0, |frames| frames[function].into())
    }
}

impl Exec<'_> {
    /// The bytes of stack in use once the running frame has called `callee`.
    pub fn grow_stack(&mut self, callee: usize) -> Result<u64, Stop> {
        let (model, caller) = (&self.grid.stack, &self.warp.frames[self.group.frame]);
        let (bytes, depth) = (caller.stack + model.frame(callee), caller.depth + 1);
        if model.frames.is_none() && depth as usize >= self.grid.kernel.functions.len() {
            let message = format!(
                "`{}` recurses, and its stack cannot be checked without ptxas",
                self.grid.name()
            );
            return Err(self.machine.give_up(Unchecked::Backend(message)));
        }
        if bytes > model.limit && self.machine.overflow.is_none() {
            let finding = self.describe_overflow(callee, depth, bytes);
            let earlier_findings = self.machine.log.findings.len();
            self.machine.overflow = Some(Overflow { finding, earlier_findings, depth, bytes });
            self.machine.budget = self.machine.budget.min(self.machine.steps + MEASURING_STEPS);
        }
        if let Some(overflow) = &mut self.machine.overflow {
            overflow.bytes = overflow.bytes.max(bytes);
        }
        let held = self.warp.frames_in_use();
        if bytes > MAX_STACK
            || held >= LOCAL_FRAMES
            || !self.machine.can_hold_frame(&self.grid.kernel.functions[callee], held)
        {
            let message = format!(
                "`{}` has more calls in progress than the engine can hold",
                self.grid.name()
            );
            return Err(self.machine.give_up(Unchecked::Backend(message)));
        }
        Ok(bytes)
    }

    fn describe_overflow(&self, callee: usize, depth: u32, bytes: u64) -> Finding {
        let (grid, lane) = (self.grid, lanes::first(self.group.mask));
        let name =
            demangle(&grid.program.module.functions[grid.kernel.functions[callee].id.index()].name);
        let label = format!(
            "call {depth} takes the stack to {bytes} bytes, past the limit of {}",
            grid.stack.limit
        );
        Finding::new(
            Kind::StackOverflow,
            format!("`{}` overflows its stack in `{name}`", grid.name()),
        )
        .at(self.site(lane, label))
        .note(format!("each call of `{name}` takes {}", count(grid.stack.frame(callee), "byte")))
    }
}

impl Overflow {
    /// `finished` says whether the launch then ran to its end.
    pub fn into_finding(self, finished: bool) -> Finding {
        let Self { depth, bytes, .. } = self;
        let mut finding = self.finding;
        finding.stack = Some(StackNeed { depth, bytes, at_least: !finished });
        if finished {
            finding.note(format!("this input needs {bytes} bytes of stack")).help(format!(
                "use a loop, or call `cudaDeviceSetLimit(cudaLimitStackSize, {bytes})` and set the case's `stack` to match; the limit is in bytes, not calls"
            ))
        } else {
            finding
                .note(format!("this input needs at least {bytes} bytes of stack: the recursion was not followed to its end"))
                .help("check that the recursion reaches its base case; `cudaLimitStackSize` sets the limit, in bytes")
        }
    }
}
