//! Operations that lanes of a warp do together: `__syncwarp`, shuffles, votes, matches, reductions.
//!
//! Members need not arrive together, nor at the same instruction (PTX ISA 9.7.13). Early ones wait.

use warpcheck_isa::{Mask, Row, Slot, WARP};

use super::{Exec, Group, State, Stop};
use crate::code::{Action, Class, Collective, CollectiveKind, Op, ShuffleMode};
use crate::lanes::{self, ALL, RegisterFile};

/// The most operands that a collective has.
const MAX_SLOTS: usize = 6;

impl Collective {
    fn class_of(&self, op: &Op, slot: usize) -> Class {
        match slot.checked_sub(op.outputs.into()) {
            None if slot > 0 => Class::Predicate,
            None | Some(0) => Class::Narrow,
            Some(_) => self.class,
        }
    }
}

const OUT_OF_RANGE: u32 = 32;

/// The lane that `lane` reads, or itself plus [`OUT_OF_RANGE`] (PTX ISA 9.7.9.6).
#[inline(always)]
fn shuffle_source(mode: ShuffleMode, lane: usize, b: u32, c: u32) -> u32 {
    let (lane, b, segment) = (lane as i32, b as i32 & 31, (c >> 8) as i32 & 31);
    let bound = lane & segment | c as i32 & 31 & !segment;
    let source = match mode {
        ShuffleMode::Up => lane - b,
        ShuffleMode::Down => lane + b,
        ShuffleMode::Butterfly => lane ^ b,
        ShuffleMode::Index => lane & segment | b & !segment,
    };
    let in_range = if mode == ShuffleMode::Up { source >= bound } else { source <= bound };
    std::hint::select_unpredictable(in_range, source as u32 & 31, lane as u32 + OUT_OF_RANGE)
}

impl<'a> Exec<'a> {
    /// The usual case: the running lanes are exactly the live members. Returns whether they were.
    #[inline(always)]
    pub fn run_at_once(&mut self, op: &Op, collective: &Collective) -> Result<bool, Stop> {
        let (mask, masks) = (self.group.mask, self.registers.get::<u32>(op.inputs()[0]));
        let members = masks[lanes::first(mask)];
        let is_whole =
            members & self.warp.live == mask && !lanes::any(mask, |lane| masks[lane] ^ members);
        if is_whole {
            self.perform(collective, &op.slots, mask, members)?;
        }
        Ok(is_whole)
    }

    /// Runs each set of lanes that is complete, and parks the others. Returns whether all ran.
    pub fn run_in_parts(&mut self, op: &Op, collective: &Collective) -> Result<bool, Stop> {
        let masks = self.registers.get::<u32>(op.inputs()[0]);
        let (mut rest, mut done) = (self.group.mask, 0);
        while rest != 0 {
            let members = masks[lanes::first(rest)];
            let part = lanes::filter(rest, |lane| masks[lane] == members);
            self.check_members(members, part).map_err(|finding| self.fail(*finding))?;
            if members & self.warp.live == part {
                self.perform(collective, &op.slots, part, members)?;
                done |= part;
            } else {
                self.park(part, self.group.pc, State::AtCollective(members));
            }
            rest &= !part;
        }
        if done == self.group.mask {
            return Ok(true);
        }
        if done != 0 {
            self.park(done, self.group.pc + 1, State::Ready);
        }
        self.complete_collectives().map(|()| false)
    }

    fn collective_at(&self, group: &Group) -> (&'a Op, &'a Collective) {
        let op = &self.grid.kernel.functions[self.warp.frames[group.frame].function].ops
            [group.pc as usize];
        let Action::Collective(collective) = &op.action else {
            unreachable!("a group waits at the op that parked it")
        };
        (op, collective)
    }

    /// Runs each collective for which all live members now wait. No group may be running.
    pub fn complete_collectives(&mut self) -> Result<(), Stop> {
        for index in 0..self.warp.groups.len() {
            let leader = self.warp.groups[index];
            let State::AtCollective(members) = leader.state else { continue };
            let (_, wanted) = self.collective_at(&leader);
            let is_peer = |group: &&Group| {
                group.state == leader.state
                    && match self.collective_at(group).1 {
                        theirs if (theirs.kind, theirs.class) != (wanted.kind, wanted.class) => {
                            false
                        }
                        _ => {
                            wanted.kind != CollectiveKind::Converge
                                || (group.frame, group.pc) == (leader.frame, leader.pc)
                        }
                    }
            };
            let peers: Vec<Group> = self.warp.groups.iter().filter(is_peer).copied().collect();
            let present = peers.iter().fold(0, |lanes, group| lanes | group.mask);
            if present == members & self.warp.live {
                self.perform_across(&peers, present, members)?;
                self.warp.release(leader.state, present);
            }
        }
        Ok(())
    }

    /// Pools the operands of groups at different ops, and hands each its results.
    fn perform_across(
        &mut self,
        peers: &[Group],
        present: Mask,
        members: Mask,
    ) -> Result<(), Stop> {
        let mut rows = [Row::default(); 2 * MAX_SLOTS];
        let slots: [Slot; MAX_SLOTS] =
            std::array::from_fn(|index| Slot::register(2 * index as u32));
        // SAFETY: the file is used with `slots` alone, each of which has room for any class.
        let pooled = unsafe { RegisterFile::new(&mut rows, &[]) };
        for group in peers {
            self.enter(*group);
            let (op, collective) = self.collective_at(group);
            for (index, (&own, &slot)) in
                op.slots.iter().zip(&slots).enumerate().skip(op.outputs.into())
            {
                pooled.copy(collective.class_of(op, index), slot, self.registers, own, group.mask);
            }
        }
        self.registers = pooled;
        let performed = self.perform(self.collective_at(&self.group).1, &slots, present, members);
        for group in peers {
            self.enter(*group);
            let (op, collective) = self.collective_at(group);
            for (index, (&own, &slot)) in op.outputs().iter().zip(&slots).enumerate() {
                self.registers.copy(collective.class_of(op, index), own, pooled, slot, group.mask);
            }
        }
        performed
    }

    /// `present` are the live lanes among `members`.
    #[inline(always)]
    fn perform(
        &mut self,
        collective: &Collective,
        slots: &[Slot],
        present: Mask,
        members: Mask,
    ) -> Result<(), Stop> {
        let registers = self.registers;
        let everyone = |holds: bool| Mask::from(holds).wrapping_neg();
        match collective.kind {
            CollectiveKind::Converge if present != ALL => {
                return Err(self.fail(self.describe_incomplete_warp()));
            }
            CollectiveKind::Sync | CollectiveKind::Converge => {
                let now = self.machine.timeline.cut();
                self.block.order.sync_warp(self.warp.index, members, self.warp.existing, now);
            }
            CollectiveKind::Shuffle(mode) => self.shuffle(mode, slots, present),
            CollectiveKind::Vote => {
                let ballot = registers.predicate(slots[4]) & present;
                registers.fill(Class::Narrow, slots[0], present, ballot.into());
                registers.set_predicate(slots[1], present, everyone(ballot == present));
                registers.set_predicate(slots[2], present, everyone(ballot != 0));
            }
            CollectiveKind::Match => self.match_values(collective.class, slots, present),
            CollectiveKind::Reduce => {
                let values =
                    lanes::each(present).map(|lane| registers.value(Class::Narrow, slots[2], lane));
                let result = collective.combine.and_then(|combine| {
                    values.reduce(|a, b| combine(a, b, 0) & u64::from(u32::MAX))
                });
                registers.fill(Class::Narrow, slots[0], present, result.unwrap_or(0));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn shuffle(&mut self, mode: ShuffleMode, slots: &[Slot], present: Mask) {
        let registers = self.registers;
        let (values, b, c) = (
            registers.get::<u32>(slots[3]),
            registers.get::<u32>(slots[4]),
            registers.get::<u32>(slots[5]),
        );
        let picks = match mode {
            ShuffleMode::Up => {
                lanes::map(|lane| shuffle_source(ShuffleMode::Up, lane, b[lane], c[lane]))
            }
            ShuffleMode::Down => {
                lanes::map(|lane| shuffle_source(ShuffleMode::Down, lane, b[lane], c[lane]))
            }
            ShuffleMode::Butterfly => {
                lanes::map(|lane| shuffle_source(ShuffleMode::Butterfly, lane, b[lane], c[lane]))
            }
            ShuffleMode::Index => {
                lanes::map(|lane| shuffle_source(ShuffleMode::Index, lane, b[lane], c[lane]))
            }
        };
        let sources = lanes::map(|lane| picks[lane] & 31);
        let in_range = lanes::mask_of(|lane| picks[lane] < OUT_OF_RANGE);
        let mut results = lanes::map(|lane| values[sources[lane] as usize % WARP]);
        if present != ALL {
            for lane in
                lanes::each(present).filter(|&lane| !lanes::has(present, sources[lane] as usize))
            {
                results[lane] = self.shuffle_from_absent(lane, sources[lane] as usize);
            }
        }
        registers.set(slots[0], present, results);
        registers.set_predicate(slots[1], present, in_range);
    }

    fn match_values(&mut self, class: Class, slots: &[Slot], present: Mask) {
        let values = lanes::map(|lane| self.registers.value(class, slots[3], lane));
        let mut rest = present;
        while rest != 0 {
            let same = lanes::filter(rest, |lane| values[lane] == values[lanes::first(rest)]);
            self.registers.fill(Class::Narrow, slots[0], same, same.into());
            self.registers.fill(Class::Predicate, slots[1], same, (same == present).into());
            rest &= !same;
        }
    }
}
