//! A warp: groups of lanes that run together, and the frames of their calls.

use warpcheck_isa::{Lanes, Mask, Row, WARP};

use super::async_copy::PendingCopy;
use super::barrier::Arrival;
use super::interpret::QUANTUM;
use crate::code::Function;
use crate::lanes::RegisterFile;
use crate::memory::Storage;

/// Lanes at one op of one frame.
#[derive(Clone, Copy)]
pub struct Group {
    pub mask: Mask,
    pub pc: u32,
    pub frame: usize,
    pub state: State,
    /// The branch at which it last yielded.
    pub came_from: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Ready,
    /// It has had its share of this turn.
    Yielded,
    AtBarrier,
    /// It waits for these members.
    AtCollective(Mask),
}

/// One call of a function, by some of the lanes.
#[derive(Default)]
pub struct Frame {
    /// An index into the kernel's functions.
    pub function: usize,
    /// The lanes that have not returned. The frame is free when there are none.
    pub live: Mask,
    /// The caller's frame, and its call op.
    pub caller: Option<(usize, u32)>,
    pub depth: u32,
    /// Bytes of a GPU's stack that this call and its callers take.
    pub stack: u64,
    /// Tells this call from others that had the same frame.
    pub serial: u64,
    pub local: Storage,
    rows: Vec<Row>,
}

impl Frame {
    #[inline(always)]
    pub fn registers(&mut self, constants: &[Row]) -> RegisterFile {
        // SAFETY: `Warp::push_frame` sized the rows for the frame's function, and they move only
        // when the frame is reused, after its lanes have returned. The launch owns the constants.
        unsafe { RegisterFile::new(&mut self.rows, constants) }
    }

    pub fn words(&self) -> impl Iterator<Item = &Lanes<u32>> {
        self.rows.iter().map(|row| &row.0)
    }
}

#[derive(Default)]
pub struct Warp {
    /// Its position in its block, and its block's in the grid.
    pub index: usize,
    pub block: u64,
    /// The lanes that it started with, and those that have not exited.
    pub existing: Mask,
    pub live: Mask,
    pub groups: Vec<Group>,
    /// The barrier that some of its lanes wait at.
    pub arrival: Option<Arrival>,
    pub frames: Vec<Frame>,
    free_frames: Vec<usize>,
    calls: u64,
    /// How many more backward branches it may take before it yields.
    pub fuel: u32,
    /// Signatures of recent strong reads. One that comes again is a thread waiting for another.
    pub polls: [u64; 4],
    /// Whether a group has yielded because it waits, rather than because it has run for long.
    pub has_waited: bool,
    pub copies: Vec<PendingCopy>,
    /// How many groups of copies each lane has committed.
    pub committed: Lanes<u32>,
}

impl Warp {
    pub fn restart(&mut self, index: usize, block: u64, lanes: Mask) {
        (self.index, self.block, self.existing, self.live) = (index, block, lanes, lanes);
        self.groups.clear();
        self.arrival = None;
        self.copies.clear();
        (self.polls, self.fuel, self.has_waited) = ([0; 4], QUANTUM, false);
        self.frames.iter_mut().for_each(|frame| frame.live = 0);
        // Frames are numbered as in a new warp, so that addresses do not depend on earlier runs.
        self.free_frames.clear();
        self.free_frames.extend((0..self.frames.len()).rev());
    }

    /// The running group waits for another thread, so it yields at its next backward branch.
    pub fn wait(&mut self) {
        (self.fuel, self.has_waited) = (0, true);
    }

    /// Gives all groups that have yielded another share.
    #[inline]
    pub fn wake(&mut self) {
        (self.fuel, self.has_waited) = (QUANTUM, false);
        self.groups
            .iter_mut()
            .filter(|group| group.state == State::Yielded)
            .for_each(|group| group.state = State::Ready);
    }

    pub fn frames_in_use(&self) -> usize {
        self.frames.len() - self.free_frames.len()
    }

    /// A frame for `function`. Its registers hold anything, and its locals are unwritten.
    #[inline(always)]
    pub fn push_frame(
        &mut self,
        (index, function): (usize, &Function),
        lanes: Mask,
        caller: Option<(usize, u32)>,
        stack: u64,
    ) -> usize {
        let id = self.free_frames.pop().unwrap_or_else(|| {
            self.frames.push(Frame::default());
            self.frames.len() - 1
        });
        let depth = caller.map_or(0, |(caller, _)| self.frames[caller].depth + 1);
        self.calls += 1;
        let frame = &mut self.frames[id];
        (frame.function, frame.live, frame.caller) = (index, lanes, caller);
        (frame.depth, frame.stack, frame.serial) = (depth, stack, self.calls);
        frame.rows.resize(function.rows, Row::default());

        let (size, locals) = (function.frame.size as usize, function.frame.locals_end as usize);
        frame.local.data.resize(size * WARP);
        if size != 0 {
            frame.local.written.reset(0, if locals == 0 { 0 } else { size * WARP });
            for parameters in (0..WARP).map(|lane| lane * size + locals..(lane + 1) * size) {
                frame.local.data.bytes_mut()[parameters.clone()].fill(0);
                frame.local.written.mark_range(parameters);
            }
        }
        id
    }

    /// Some lanes are done with a frame.
    #[inline]
    pub fn leave_frame(&mut self, frame: usize, lanes: Mask) {
        self.frames[frame].live &= !lanes;
        if self.frames[frame].live == 0 {
            self.free_frames.push(frame);
        }
    }

    /// A frame and its callers, each with the op that it is at.
    pub fn call_chain(&self, frame: usize, pc: u32) -> impl Iterator<Item = (&Frame, u32)> {
        std::iter::successors(Some((frame, pc)), |&(frame, _)| self.frames[frame].caller)
            .map(|(frame, pc)| (&self.frames[frame], pc))
    }

    /// Takes the ready lanes that are furthest behind: deepest in calls, then lowest in the code.
    /// Also returns the next op of that frame at which others are ready, and will join them.
    #[inline(always)]
    pub fn take_group(&mut self) -> Option<(Group, u32)> {
        if let [Group { state: State::Ready, .. }] = self.groups[..] {
            return self.groups.pop().map(|group| (group, u32::MAX));
        }
        let ready = self.groups.iter().filter(|group| group.state == State::Ready);
        let mut taken = *ready.min_by_key(|group| (!self.frames[group.frame].depth, group.pc))?;
        let mut meeting = u32::MAX;
        self.groups.retain(|group| {
            if group.state != State::Ready || group.frame != taken.frame {
                return true;
            }
            if group.pc == taken.pc {
                taken.mask |= group.mask;
            } else {
                meeting = meeting.min(group.pc);
            }
            group.pc != taken.pc
        });
        Some((taken, meeting))
    }

    /// Lets the groups in `state` go on from the op after the one that they wait at.
    #[inline]
    pub fn release(&mut self, state: State, lanes: Mask) {
        for group in
            self.groups.iter_mut().filter(|group| group.state == state && group.mask & lanes != 0)
        {
            (group.state, group.pc) = (State::Ready, group.pc + 1);
        }
    }
}
