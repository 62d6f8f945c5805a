//! The interpreter. A [`Machine`] runs a plan, a [`Grid`] describes one launch, a [`Block`] takes
//! turns with others, and an [`Exec`] runs one of its warps until that must wait.

mod access;
mod async_copy;
mod atomic;
mod barrier;
mod block;
mod call;
mod clock;
mod collective;
mod grid;
mod interpret;
mod locate;
mod machine;
mod printf;
mod sample;
mod schedule;
mod spares;
mod warp;

use warpcheck_core::{Finding, Site};

use crate::check::race::{Viewpoint, WarpId};
use crate::code::Function;
use crate::lanes::RegisterFile;
use crate::memory::{Object, Place, Storage};
pub use block::{Block, BlockCommon};
pub use grid::Grid;
pub use locate::Extent;
pub use machine::{Log, Machine, Stop};
pub use spares::Spares;
pub use warp::{Group, State, Warp};

/// The engine keeps as many blocks running as a GPU with this many multiprocessors, an H100.
pub const MULTIPROCESSORS: u64 = 132;

/// One warp while it runs.
pub struct Exec<'a> {
    pub grid: &'a Grid<'a>,
    pub machine: &'a mut Machine,
    pub block: &'a mut BlockCommon,
    pub warp: &'a mut Warp,
    /// The lanes that are running. They are not among the warp's groups meanwhile.
    pub group: Group,
    pub function: &'a Function,
    pub registers: RegisterFile,
}

impl Exec<'_> {
    /// `None` for a frame.
    #[inline(always)]
    pub fn object(&self, place: Place) -> Option<&Object> {
        match place {
            Place::Global(id) => Some(&self.machine.memory.objects[id as usize]),
            Place::Shared(id) => Some(&self.block.shared[id as usize]),
            Place::Local(_) => None,
        }
    }

    #[inline(always)]
    pub fn storage(&mut self, place: Place) -> &mut Storage {
        self.storage_and_viewpoint(place, 0).0
    }

    /// Opens a slice of time for this warp if `place` has a shadow, and returns it.
    #[inline(always)]
    fn slice_for(&mut self, place: Place) -> Result<u32, Stop> {
        if self.storage(place).shadow.is_none() {
            return Ok(0);
        }
        let warp = WarpId::new(self.block.order.serial, self.warp.index);
        self.machine
            .timeline
            .slice(warp)
            .ok_or_else(|| self.machine.exceed("a launch synchronizes more than 2^25 times"))
    }

    #[inline(always)]
    fn storage_and_viewpoint(&mut self, place: Place, slice: u32) -> (&mut Storage, Viewpoint<'_>) {
        let storage = match place {
            Place::Global(id) => &mut self.machine.memory.objects[id as usize].storage,
            Place::Shared(id) => &mut self.block.shared[id as usize].storage,
            Place::Local(frame) => &mut self.warp.frames[frame as usize].local,
        };
        let (timeline, order) = (&self.machine.timeline, &self.block.order);
        (storage, Viewpoint { timeline, order, warp: self.warp.index, slice })
    }

    /// The running op, as one lane does it.
    pub fn site(&self, lane: usize, label: String) -> Site {
        self.site_at(self.group.pc, lane, label)
    }

    pub fn site_at(&self, pc: u32, lane: usize, label: String) -> Site {
        self.grid.site(self.warp, &Group { pc, ..self.group }, lane, label)
    }

    /// Reports a fault that ends the run.
    #[cold]
    pub fn fail(&mut self, finding: Finding) -> Stop {
        if self.may_be_misled() {
            return self.machine.doubt(finding);
        }
        self.machine.fail(self.grid, finding)
    }

    /// Reports a fault that ends the run unless it is waived.
    #[cold]
    pub fn tolerate(&mut self, finding: Finding) -> Result<(), Stop> {
        if !self.machine.is_waived(&finding) {
            return Err(self.fail(finding));
        }
        self.machine.tolerate(self.grid, finding)
    }
}
