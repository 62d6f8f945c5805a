//! The loop that runs a warp's ops.

use warpcheck_core::{Finding, Kind, Unchecked};
use warpcheck_isa::{Mask, Simd, WARP};

use super::{Exec, Group, MULTIPROCESSORS, State, Stop};
use crate::check::sync;
use crate::code::{Action, Class, LaunchValue, Op, Special};
use crate::lanes::{self, RegisterFile};
use crate::memory::address;

/// How many backward branches a group takes before others get their turn.
pub const QUANTUM: u32 = 1024;

/// Why a warp has stopped running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    Exited,
    /// All its live lanes are at a barrier.
    AtBarrier,
    /// Each of its groups has had its share of the turn, or waits.
    Yielded,
    /// The schedule says that another warp goes first.
    Preempted,
}

/// Runs a stretch of arithmetic. Out of line, it need not reload the main loop's vector constants
/// after each op.
#[inline(never)]
fn compute_all(ops: &[Op], registers: RegisterFile, mask: Mask) {
    for op in ops {
        if let Action::Compute(compute) = op.action {
            registers.compute(compute, &op.slots, mask);
        }
    }
}

impl Exec<'_> {
    /// Runs the warp, in code compiled for the processor's vector extensions.
    pub fn run(&mut self) -> Result<Pause, Stop> {
        #[cfg(target_arch = "x86_64")]
        {
            #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
            fn with_avx2(exec: &mut Exec) -> Result<Pause, Stop> {
                exec.run_groups()
            }
            #[target_feature(
                enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512cd,avx512dq,avx512vl"
            )]
            fn with_avx512(exec: &mut Exec) -> Result<Pause, Stop> {
                exec.run_groups()
            }
            match self.grid.simd {
                // SAFETY: an engine is never given more than the processor has.
                Simd::Avx512 => return unsafe { with_avx512(self) },
                // SAFETY: as above.
                Simd::Avx2 => return unsafe { with_avx2(self) },
                Simd::Baseline => {}
            }
        }
        self.run_groups()
    }

    #[inline(always)]
    fn run_groups(&mut self) -> Result<Pause, Stop> {
        while let Some((group, meeting)) = self.warp.take_group() {
            self.enter(group);
            let mut steps = 0;
            let preempted = self.run_group(meeting, &mut steps);
            self.machine.steps += steps;
            if preempted? {
                return Ok(Pause::Preempted);
            }
        }
        let any = |state| self.warp.groups.iter().any(|group| group.state == state);
        match &self.warp.groups[..] {
            [] => Ok(Pause::Exited),
            groups if groups.iter().all(|group| group.state == State::AtBarrier) => {
                Ok(Pause::AtBarrier)
            }
            _ if any(State::Yielded) => Ok(Pause::Yielded),
            _ => Err(self.fail(sync::warp_deadlock(self.grid, self.warp))),
        }
    }

    /// Makes `group` the running one.
    #[inline(always)]
    pub fn enter(&mut self, group: Group) {
        let frame = &mut self.warp.frames[group.frame];
        self.function = &self.grid.kernel.functions[frame.function];
        self.registers = frame.registers(self.grid.constants);
        self.group = group;
    }

    /// Sets some lanes of the running frame aside.
    #[inline(always)]
    pub fn park(&mut self, mask: Mask, pc: u32, state: State) {
        self.warp.groups.push(Group { mask, pc, state, ..self.group });
    }

    /// Runs the group until it waits, leaves its frame, or reaches other lanes at `meeting`.
    /// Returns whether the warp is preempted.
    #[inline(always)]
    fn run_group(&mut self, mut meeting: u32, steps: &mut u64) -> Result<bool, Stop> {
        let (ops, registers) = (&self.function.ops[..], self.registers);
        let Group { mut mask, mut pc, .. } = self.group;
        while pc < meeting {
            let op = &ops[pc as usize];
            if op.run > 1 {
                let end = meeting.min(pc + u32::from(op.run));
                compute_all(&ops[pc as usize..end as usize], registers, mask);
                *steps += u64::from(end - pc);
                pc = end;
                continue;
            }
            *steps += 1;
            let active = op
                .guard
                .map_or(mask, |guard| mask & (registers.predicate(guard.slot) ^ guard.invert));
            if active == 0 {
                pc += 1;
                continue;
            }
            if let Action::Compute(compute) = op.action {
                registers.compute(compute, &op.slots, active);
                pc += 1;
                continue;
            }
            (self.group.pc, self.group.mask) = (pc, mask);
            let next = match &op.action {
                Action::Copy(class) => {
                    registers.copy(*class, op.slots[0], registers, op.slots[1], active);
                    pc + 1
                }
                Action::Special(special) => {
                    self.read_special(*special, op, active, *steps);
                    pc + 1
                }
                Action::Load(access) => self.load(op, access, active).map(|()| pc + 1)?,
                Action::Store(access) => self.store(op, access, active).map(|()| pc + 1)?,
                Action::Atomic(access, atomic) => {
                    self.atomic(op, access, atomic, active).map(|()| pc + 1)?
                }
                &Action::Unwrapped { offset, direction } => {
                    self.check_unwrapped(op, (offset, direction), active).map(|()| pc + 1)?
                }
                Action::Jump(target) => *target,
                &Action::Branch { targets, edge } => {
                    let taken = mask & registers.predicate(op.slots[0]);
                    let sides = [mask & !taken, taken];
                    let counts = &mut self.machine.edges[edge..edge + 2];
                    (0..2).for_each(|side| counts[side] += u64::from(sides[side] != 0));
                    if taken == mask || taken == 0 {
                        targets[usize::from(taken != 0)]
                    } else {
                        let behind = usize::from(targets[1] < targets[0]);
                        self.park(sides[1 - behind], targets[1 - behind], State::Ready);
                        (mask, meeting) = (sides[behind], meeting.min(targets[1 - behind]));
                        targets[behind]
                    }
                }
                Action::Barrier(barrier) => {
                    return self.wait_at_barrier(op, *barrier).map(|()| false);
                }
                Action::Return => return self.leave_function().map(|()| false),
                Action::Collective(collective) if self.run_at_once(op, collective)? => pc + 1,
                _ => {
                    self.machine.steps += std::mem::take(steps);
                    match self.run_rare(op, active)? {
                        true => pc + 1,
                        false => return Ok(false),
                    }
                }
            };
            if next <= pc && self.spend_fuel() {
                self.machine.steps += std::mem::take(steps);
                return self.yield_turn(mask, next).map(|()| false);
            }
            pc = next;
            if self.machine.preempting {
                self.machine.preempting = false;
                self.park(mask, pc, State::Ready);
                return Ok(true);
            }
        }
        self.park(mask, pc, State::Ready);
        Ok(false)
    }

    /// Returns whether it has run out.
    #[inline(always)]
    fn spend_fuel(&mut self) -> bool {
        self.warp.fuel = self.warp.fuel.saturating_sub(1);
        self.warp.fuel == 0
    }

    fn yield_turn(&mut self, mask: Mask, pc: u32) -> Result<(), Stop> {
        self.check_budget()?;
        self.warp.fuel = QUANTUM;
        self.group.came_from = self.group.pc;
        self.park(mask, pc, State::Yielded);
        Ok(())
    }

    pub fn check_budget(&mut self) -> Result<(), Stop> {
        let Some(budget) = self.machine.spent_budget() else { return Ok(()) };
        let site = Box::new(self.site(lanes::first(self.group.mask), "it was here".into()));

        Err(self.machine.give_up(Unchecked::BudgetExhausted {
            kernel: self.grid.name(),
            budget,
            site,
        }))
    }

    /// Returns whether the group goes on with the next op. If not, it has been parked or has left.
    #[inline(never)]
    fn run_rare(&mut self, op: &Op, active: Mask) -> Result<bool, Stop> {
        match &op.action {
            &Action::LocalAddress { window, offset } => {
                let address = address::of_local(self.group.frame, window as usize)
                    .wrapping_add_signed(offset);
                self.registers.fill(Class::Wide, op.slots[0], active, address);
            }
            Action::DescribedAddress => {
                let descriptor = self.registers.get::<u64>(op.slots[1])[lanes::first(active)];
                let address = self.grid.kernel.shared.unpack((descriptor as u32 & 0x3fff) << 4);
                self.registers.fill(Class::Narrow, op.slots[0], active, address.into());
            }
            Action::AsyncCopy { to, from } => self.start_copy(op, to, from, active)?,
            Action::AsyncCommit => self.commit_copies(active),
            Action::AsyncWait(pending) => self.wait_for_copies(*pending, active)?,
            Action::Fence(scope) => self.fence(*scope, active),
            Action::Sleep => self.warp.wait(),
            Action::Compare { scalar, loads } => {
                self.observe_comparison(op, *scalar, loads, active)
            }
            Action::Condition => self.observe_condition(op, active),
            Action::Call(call) => return self.call(op, call),
            Action::Collective(collective) => return self.run_in_parts(op, collective),
            Action::Switch { targets, edge } => {
                return self.switch(op, targets, *edge).map(|()| false);
            }
            Action::Exit => return self.exit().map(|()| false),
            Action::Trap => return Err(self.explicit_trap()),
            _ => unreachable!("the hot loop runs the other ops"),
        }
        Ok(true)
    }

    fn explicit_trap(&mut self) -> Stop {
        let site = self.site(lanes::first(self.group.mask), "runs `trap`".into());
        let mut finding =
            Finding::new(Kind::Trap, format!("`{}` traps", self.grid.name())).at(site);
        let is_workspace =
            |(value, ..): &(LaunchValue, _, _)| matches!(value, LaunchValue::GridWorkspace { .. });
        if !self.grid.launch.cooperative
            && self.grid.kernel.constants.per_launch.iter().any(is_workspace)
        {
            finding = finding
                .help("`grid.sync()` traps unless the launch is cooperative; set `cooperative`");
        }
        self.fail(finding)
    }

    pub fn trap(&mut self, lane: usize, what: &str, label: String) -> Stop {
        self.fail(
            Finding::new(Kind::Trap, format!("`{}` {what}", self.grid.name()))
                .at(self.site(lane, label)),
        )
    }

    fn switch(&mut self, op: &Op, targets: &[u32], edge: usize) -> Result<(), Stop> {
        let indices = self.registers.get::<u32>(op.slots[0]);
        let mut rest = self.group.mask;
        while rest != 0 {
            let index = indices[lanes::first(rest)];
            let Some(&target) = targets.get(index as usize) else {
                let label = format!("takes case {index} of {}", targets.len());
                return Err(self.trap(lanes::first(rest), "branches through a bad index", label));
            };
            let taking = lanes::filter(rest, |lane| indices[lane] == index);
            self.machine.edges[edge + index as usize] += 1;
            if target <= self.group.pc && self.spend_fuel() {
                self.yield_turn(taking, target)?;
            } else {
                self.park(taking, target, State::Ready);
            }
            rest &= !taking;
        }
        Ok(())
    }

    #[inline(always)]
    fn read_special(&mut self, special: Special, op: &Op, active: Mask, steps: u64) {
        let values = match special {
            Special::ThreadIndex(axis) => self.grid.thread_indices[self.warp.index][axis].0,
            Special::BlockIndex(axis) => [self.block.coordinates[axis]; WARP],
            Special::WarpIndex => [self.warp.index as u32; WARP],
            Special::Multiprocessor => [(self.warp.block % MULTIPROCESSORS) as u32; WARP],
            Special::ActiveMask => [active; WARP],
            Special::Clock => {
                (self.block.cycles.listened, self.machine.clock.was_read) = (true, true);
                let now = self.machine.clock.now(self.machine.steps + steps);
                return self.registers.fill(Class::Wide, op.slots[0], active, now);
            }
        };
        self.registers.set(op.slots[0], active, values);
    }
}
