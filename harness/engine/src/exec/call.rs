//! Calls and returns, and the system calls that a kernel can make.
//!
//! Frames are the warp's own data, so guest recursion never uses the host's stack.

use std::ops::Range;

use warpcheck_isa::Mask;

use super::{Exec, Group, State, Stop};
use crate::check::bounds;
use crate::code::{Action, Call, Callee, Op};
use crate::lanes;
use crate::memory::{address, read_integer, write_integer};

impl Exec<'_> {
    /// Returns whether the call is already over, so that the group goes on.
    pub fn call(&mut self, op: &Op, call: &Call) -> Result<bool, Stop> {
        self.check_budget()?;
        match call.callee {
            Some(Callee::Function(callee)) => self.enter_function(callee, call, self.group.mask)?,
            None => self.call_indirectly(op, call)?,
            Some(system) => {
                return lanes::each(self.group.mask)
                    .try_for_each(|lane| self.system_call(system, call, lane))
                    .map(|()| true);
            }
        }
        Ok(false)
    }

    fn call_indirectly(&mut self, op: &Op, call: &Call) -> Result<(), Stop> {
        let (pointers, caller) = (self.registers.get::<u64>(op.slots[0]), self.group);
        let mut rest = caller.mask;
        while rest != 0 {
            self.enter(caller);
            let (lane, functions) = (lanes::first(rest), &self.grid.kernel.functions);
            let pointer = pointers[lane];
            let callee = (1..functions.len())
                .find(|&index| address::of_function(functions[index].id) == pointer);
            let same_sizes = |a: &[Range<u32>], b: &[Range<u32>]| {
                a.iter().map(Range::len).eq(b.iter().map(Range::len))
            };
            let problem = match callee.map(|index| &functions[index].frame) {
                Some(frame)
                    if same_sizes(&frame.parameters, &call.arguments)
                        && same_sizes(&frame.returns, &call.results) =>
                {
                    None
                }
                Some(_) => Some("a function with other parameters"),
                None if pointer == 0 => Some("a null pointer"),
                None => Some("an address that is no function"),
            };
            let (Some(callee), None) = (callee, problem) else {
                return Err(self.trap(
                    lane,
                    "makes a bad indirect call",
                    format!("calls {}", problem.unwrap_or_default()),
                ));
            };
            let calling = lanes::filter(rest, |lane| pointers[lane] == pointer);
            self.enter_function(callee, call, calling)?;
            rest &= !calling;
        }
        Ok(())
    }

    fn enter_function(&mut self, callee: usize, call: &Call, lanes: Mask) -> Result<(), Stop> {
        let (stack, caller) = (self.grow_stack(callee)?, self.group);
        self.start_frame(callee, lanes, Some((caller.frame, caller.pc)), stack);
        self.pass(
            (caller.frame, &call.arguments),
            (self.group.frame, &self.function.frame.parameters),
            lanes,
        );
        Ok(())
    }

    /// Parks `lanes` at the start of a new frame, which becomes the running one.
    #[inline]
    pub fn start_frame(
        &mut self,
        index: usize,
        lanes: Mask,
        caller: Option<(usize, u32)>,
        stack: u64,
    ) {
        let function = &self.grid.kernel.functions[index];
        let frame = self.warp.push_frame((index, function), lanes, caller, stack);
        self.machine.edges[function.entry_edge] += 1;
        self.enter(Group { mask: lanes, pc: 0, frame, state: State::Ready, came_from: 0 });
        function.undefined.iter().for_each(|register| self.leave_unwritten(register));
        self.observe_depth();
        self.park(lanes, 0, State::Ready);
    }

    /// Copies parameters from one frame to another.
    fn pass(&mut self, from: (usize, &[Range<u32>]), to: (usize, &[Range<u32>]), lanes: Mask) {
        let [source, target] =
            self.warp.frames.get_disjoint_mut([from.0, to.0]).expect("a call has its own frame");
        let stride = |function: usize| self.grid.kernel.functions[function].frame.size as usize;
        let strides = (stride(source.function), stride(target.function));
        let (source, target) = (source.local.data.bytes(), target.local.data.bytes_mut());
        for (from, to) in from.1.iter().zip(to.1) {
            let size = from.len().min(to.len());
            for lane in lanes::each(lanes) {
                let bytes = &source[lane * strides.0 + from.start as usize..][..size];
                let place = &mut target[lane * strides.1 + to.start as usize..][..size];
                match size {
                    4 => place[..4].copy_from_slice(&bytes[..4]),
                    8 => place[..8].copy_from_slice(&bytes[..8]),
                    _ => place.copy_from_slice(bytes),
                }
            }
        }
    }

    pub fn leave_function(&mut self) -> Result<(), Stop> {
        let Group { mask, frame, .. } = self.group;
        let Some((caller, pc)) = self.warp.frames[frame].caller else { return self.exit() };
        let function = &self.grid.kernel.functions[self.warp.frames[caller].function];
        if let Action::Call(call) = &function.ops[pc as usize].action {
            self.pass((frame, &self.function.frame.returns), (caller, &call.results), mask);
        }
        self.warp.leave_frame(frame, mask);
        self.warp.groups.push(Group {
            frame: caller,
            pc: pc + 1,
            state: State::Ready,
            ..self.group
        });
        Ok(())
    }

    pub fn exit(&mut self) -> Result<(), Stop> {
        let mut frame = Some(self.group.frame);
        while let Some(id) = frame {
            frame = self.warp.frames[id].caller.map(|(caller, _)| caller);
            self.warp.leave_frame(id, self.group.mask);
        }
        self.warp.live &= !self.group.mask;
        if self.warp.groups.is_empty() { Ok(()) } else { self.complete_collectives() }
    }

    fn parameter(&mut self, bytes: &Range<u32>, lane: usize) -> &mut [u8] {
        let start = lane * self.function.frame.size as usize + bytes.start as usize;
        &mut self.warp.frames[self.group.frame].local.data.bytes_mut()[start..][..bytes.len()]
    }

    fn system_call(&mut self, callee: Callee, call: &Call, lane: usize) -> Result<(), Stop> {
        let arguments: Vec<u64> =
            call.arguments.iter().map(|bytes| read_integer(self.parameter(bytes, lane))).collect();
        // Each costs far more than an instruction, and a loop of them must not outlast its budget.
        self.machine.steps += 100;
        let result = match callee {
            Callee::Printf => self.printf(lane, arguments[0], arguments[1])?,
            Callee::AssertFail => {
                let condition =
                    String::from_utf8_lossy(&self.read_string(lane, arguments[0])?).into_owned();
                return Err(self.trap(
                    lane,
                    &format!("fails the assertion `{condition}`"),
                    "the assertion fails".into(),
                ));
            }
            Callee::Malloc => {
                self.machine.changes += 1;
                self.machine
                    .memory
                    .allocate(arguments[0])
                    .map_err(|why| self.machine.give_up(why))?
            }
            Callee::Free if arguments[0] == 0 => 0,
            Callee::Free => {
                self.machine.changes += 1;
                self.machine
                    .memory
                    .free(arguments[0])
                    .map_err(|kind| self.fail(bounds::bad_free(self, lane, kind)))?;
                0
            }
            Callee::Function(_) => unreachable!("functions are entered"),
        };
        call.results.iter().for_each(|bytes| write_integer(self.parameter(bytes, lane), result));
        Ok(())
    }
}
