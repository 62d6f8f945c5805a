//! What all the warps of one launch share and never change.

use warpcheck_core::{Dim3, Launch, Program, Site, Thread, Unchecked, demangle};
use warpcheck_isa::{Row, Simd, WARP};
use warpcheck_ptx::VariableId;

use super::{Group, Warp};
use crate::check::stack::StackModel;
use crate::code::{Kernel, LaunchValue};
use crate::decode::Constants;
use crate::memory::{Data, Memory, ObjectKind, read_integer};

/// A report shows no more callers than this.
const MAX_CHAIN: usize = 32;
/// How many instructions on a line is looked for.
const NEARBY: usize = 16;

pub struct Grid<'a> {
    pub program: &'a Program,
    pub kernel: &'a Kernel,
    pub launch: &'a Launch,
    /// Its position among the plan's launches.
    pub index: usize,
    pub constants: &'a [Row],
    /// `threadIdx` along each axis, for each warp of a block.
    pub thread_indices: &'a [[Row; 3]],
    pub stack: StackModel,
    pub simd: Simd,
}

impl Grid<'_> {
    /// The kernel's name as the source spells it.
    pub fn name(&self) -> String {
        demangle(&self.launch.kernel)
    }

    /// The op that a group is at, with the calls that led there.
    pub fn site(&self, warp: &Warp, group: &Group, lane: usize, label: String) -> Site {
        let mut calls = warp
            .call_chain(group.frame, group.pc)
            .map(|(frame, pc)| (frame.function, pc))
            .collect::<Vec<_>>();
        // Recursion shows once.
        calls.dedup();
        calls.drain(MAX_CHAIN.min(calls.len() - 1)..calls.len() - 1);
        let source = |&(function, pc): &(usize, u32)| {
            let code = &self.kernel.functions[function];
            let function = &self.program.module.functions[code.id.index()];
            let instructions = function.instructions();
            (
                function,
                instructions.get(code.ops[pc as usize].instruction as usize..).unwrap_or_default(),
            )
        };
        let thread = Thread {
            block: self.launch.grid.coordinates(warp.block),
            thread: self.launch.block.coordinates((warp.index * WARP + lane) as u64),
        };
        // An instruction that the compiler has moved has no line. The next with one is near.
        let chain = |(function, code): (_, &[_])| {
            let own = code
                .iter()
                .take(NEARBY)
                .map(|at| self.program.source_chain(function, at))
                .find(|chain| !chain.is_empty());
            own.unwrap_or_default()
        };
        Site {
            label,
            chain: calls.iter().map(source).flat_map(chain).collect(),
            ptx: source(&calls[0])
                .1
                .first()
                .map(|at| self.program.ptx_line(at))
                .unwrap_or_default(),
            thread: Some(thread),
        }
    }
}

pub fn thread_indices(block: Dim3) -> Vec<[Row; 3]> {
    let mut warps = vec![[Row::default(); 3]; (block.count() as usize).div_ceil(WARP)];
    for thread in 0..block.count() as usize {
        for (axis, coordinate) in block.coordinates(thread as u64).0.into_iter().enumerate() {
            warps[thread / WARP][axis].0[thread % WARP] = coordinate as u32;
        }
    }
    warps
}

/// Works out the values that a launch puts among a kernel's constants.
pub struct Binder<'a> {
    program: &'a Program,
    kernel: &'a Kernel,
    launch: &'a Launch,
    memory: &'a mut Memory,
    parameters: &'a [VariableId],
    /// The addresses of the parameters whose address is taken, and of the grid's workspace.
    addresses: Vec<(Option<usize>, u64)>,
}

impl<'a> Binder<'a> {
    pub fn bind(
        program: &'a Program,
        kernel: &'a Kernel,
        launch: &'a Launch,
        memory: &'a mut Memory,
        rows: &mut [Row],
    ) -> Result<(), Unchecked> {
        let parameters = &program.module.functions[kernel.functions[0].id.index()].parameters;
        let mut binder =
            Self { program, kernel, launch, memory, parameters, addresses: Vec::new() };
        binder.validate()?;
        for &(value, class, slot) in &kernel.constants.per_launch {
            Constants::fill(rows, class, slot, binder.value(value)?);
        }
        Ok(())
    }

    /// The library explains these faults before any back end runs. This only keeps the engine safe.
    fn validate(&self) -> Result<(), Unchecked> {
        let Launch { grid, block, shared, arguments, .. } = self.launch;
        let sizes = self.parameters.iter().map(|id| self.program.module.variables[id.index()].size);
        let is_valid = (1..=1024).contains(&block.count())
            && (1..u64::MAX).contains(&grid.count())
            && *shared <= 1 << 20
            && sizes.eq(arguments.iter().map(|argument| argument.bytes.len() as u64))
            && arguments.iter().all(|argument| {
                let fits = |at: usize| at.saturating_add(8) <= argument.bytes.len();
                argument
                    .pointers
                    .iter()
                    .all(|pointer| fits(pointer.at) && pointer.buffer.0 < self.memory.buffers.len())
            });
        is_valid.then_some(()).ok_or_else(|| {
            Unchecked::Backend(format!(
                "a launch of `{}` is not valid",
                demangle(&self.launch.kernel)
            ))
        })
    }

    /// Copies the bytes of an argument from `offset` on, with its pointers filled in.
    fn read_argument(&self, index: usize, offset: usize, bytes: &mut [u8]) {
        let argument = &self.launch.arguments[index];
        bytes.copy_from_slice(&argument.bytes[offset..][..bytes.len()]);
        for pointer in &argument.pointers {
            let base = self.memory.objects[self.memory.buffers[pointer.buffer.0]].base;
            for (at, value) in (pointer.at..).zip(base.wrapping_add(pointer.offset).to_le_bytes()) {
                bytes.get_mut(at.wrapping_sub(offset)).into_iter().for_each(|byte| *byte = value);
            }
        }
    }

    fn value(&mut self, value: LaunchValue) -> Result<u64, Unchecked> {
        Ok(match value {
            LaunchValue::Parameter { index, offset, size } => {
                let bytes = &mut [0; 8][..size];
                self.read_argument(index, offset, bytes);
                read_integer(bytes)
            }
            LaunchValue::Address { variable, offset } => {
                match self.parameters.iter().position(|&id| id == variable) {
                    Some(index) => self.own_object(Some(index))?,
                    None => self
                        .memory
                        .variable(&self.program.module, variable)
                        .map(|id| self.memory.objects[id].base)?,
                }
                .wrapping_add_signed(offset)
            }
            LaunchValue::SharedAddress { variable, offset } => {
                u64::from(self.kernel.shared.address(variable).unwrap_or(0))
                    .wrapping_add_signed(offset)
            }
            LaunchValue::BlockSize(axis) => self.launch.block.0[axis],
            LaunchValue::GridSize(axis) => self.launch.grid.0[axis],
            LaunchValue::ReservedShared => {
                self.kernel.shared.objects.last().map_or(0, |object| object.base.into())
            }
            LaunchValue::DynamicShared => self.launch.shared,
            LaunchValue::TotalShared => self.launch.shared + self.kernel.shared.static_size,
            LaunchValue::GridWorkspace { shift } if self.launch.cooperative => {
                self.own_object(None)? >> shift
            }
            LaunchValue::GridWorkspace { .. } => 0,
        })
    }

    /// The address of an object that holds a parameter, or the workspace of a cooperative grid.
    fn own_object(&mut self, parameter: Option<usize>) -> Result<u64, Unchecked> {
        if let Some(&(_, address)) = self.addresses.iter().find(|(known, _)| *known == parameter) {
            return Ok(address);
        }
        let (name, kind, bytes) = match parameter {
            Some(index) => {
                let mut bytes = vec![0; self.launch.arguments[index].bytes.len()];
                self.read_argument(index, 0, &mut bytes);
                (format!("parameter {}", index + 1), ObjectKind::Parameter, bytes)
            }
            None => ("grid barrier".into(), ObjectKind::Variable, vec![0; 32]),
        };
        let id = self.memory.add(name.into(), kind, 0, Data::Internal(bytes))?;
        self.addresses.push((parameter, self.memory.objects[id].base));
        Ok(self.memory.objects[id].base)
    }
}
