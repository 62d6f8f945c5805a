//! Where a function's local variables and parameters lie in each thread's frame.
//!
//! Compilers merge a function's local arrays into one depot, and mark where each starts with
//! `add.u64 %rd, %SP, OFFSET`. A window runs from one mark to the next, and an address remembers
//! the window that it came from. Padding, unmarked neighbours and a struct's fields are blind spots.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;
use warpcheck_ptx::{
    Body, FunctionId, Instruction, Module, Operand, RegisterId, Space, Symbol, VariableId,
};

use crate::memory::address::LOCAL_WINDOWS;

/// A GPU gives a thread no more local memory than this.
const MAX_FRAME: u64 = 512 << 10;

#[derive(Default)]
pub struct FrameLayout {
    /// Bytes for each thread: the local variables, then the parameters.
    pub size: u32,
    /// Where the parameters start. They count as written.
    pub locals_end: u32,
    pub windows: Vec<Range<u32>>,
    pub parameters: Vec<Range<u32>>,
    pub returns: Vec<Range<u32>>,
    variables: FxHashMap<VariableId, Placed>,
    /// The window that starts at each mark.
    marks: FxHashMap<u32, u32>,
    /// `%SP` and `%SPL`, with the depot that they point to.
    stack_pointers: FxHashMap<RegisterId, VariableId>,
}

#[derive(Clone)]
struct Placed {
    bytes: Range<u32>,
    /// Only a variable whose address may be taken has one.
    window: Option<u32>,
}

impl FrameLayout {
    pub fn new(module: &Module, id: FunctionId, body: &Body) -> Result<Self, String> {
        let function = &module.functions[id.index()];
        let own = || function.parameters.iter().chain(&function.returns).copied();
        let mentioned = function.symbols().filter_map(Symbol::variable);
        let mut variables: BTreeSet<_> = mentioned.chain(own()).collect();
        if function.is_entry {
            variables.retain(|id| !function.parameters.contains(id));
        }

        let mut layout = Self::default();
        for space in [Space::Local, Space::Param] {
            layout.locals_end = layout.size;
            for &id in variables.iter().filter(|id| module.variables[id.index()].space == space) {
                layout.place(module, id, space == Space::Local || own().any(|own| own == id))?;
            }
        }
        layout.size = layout.size.next_multiple_of(32);
        layout.parameters = function.parameters.iter().filter_map(|&id| layout.bytes(id)).collect();
        layout.returns = function.returns.iter().filter_map(|&id| layout.bytes(id)).collect();
        layout.split_depots(module, body);
        Ok(layout)
    }

    fn place(&mut self, module: &Module, id: VariableId, addressable: bool) -> Result<(), String> {
        let variable = &module.variables[id.index()];
        let start = u64::from(self.size).next_multiple_of(variable.align.max(1).into());
        let end = start.saturating_add(variable.size);
        if end > MAX_FRAME || self.windows.len() == LOCAL_WINDOWS {
            return Err(format!("a frame of over 512 KiB or {LOCAL_WINDOWS} local variables"));
        }
        self.size = end as u32;
        let bytes = start as u32..self.size;
        let window = addressable.then(|| self.add_window(bytes.clone()));
        self.variables.insert(id, Placed { bytes, window });
        Ok(())
    }

    fn add_window(&mut self, bytes: Range<u32>) -> u32 {
        self.windows.push(bytes);
        self.windows.len() as u32 - 1
    }

    fn split_depots(&mut self, module: &Module, body: &Body) {
        let mut marks = BTreeSet::new();
        for instruction in &body.instructions {
            if let [Operand::Register(to), from] = &*instruction.operands {
                let depot = match from {
                    Operand::Symbol(Symbol::Variable(id), 0) => module.variables[id.index()]
                        .name
                        .starts_with("__local_depot")
                        .then_some(*id),
                    Operand::Register(from) if &*instruction.opcode == "cvta.local.u64" => {
                        self.stack_pointers.get(from).copied()
                    }
                    _ => None,
                };
                self.stack_pointers.extend(depot.map(|depot| (*to, depot)));
            }
            marks.extend(self.marked_bytes(instruction).map(|bytes| (bytes.start, bytes.end)));
        }
        for &(start, depot_end) in marks.iter().take(LOCAL_WINDOWS - self.windows.len()) {
            let next = marks.range((start + 1, 0)..).next().map_or(depot_end, |mark| mark.0);
            let window = self.add_window(start..next.min(depot_end));
            self.marks.insert(start, window);
        }
    }

    /// If `instruction` is a mark, the bytes from it to the end of its depot.
    fn marked_bytes(&self, instruction: &Instruction) -> Option<Range<u32>> {
        let ("add.u64", [_, Operand::Register(base), Operand::Integer(offset)]) =
            (&*instruction.opcode, &*instruction.operands)
        else {
            return None;
        };
        let depot = self.bytes(*self.stack_pointers.get(base)?)?;
        (*offset < depot.len() as u64).then(|| depot.start + *offset as u32..depot.end)
    }

    /// If `instruction` is a mark, the window that it opens and the offset that it points to.
    pub fn mark(&self, instruction: &Instruction) -> Option<(u32, u32)> {
        let start = self.marked_bytes(instruction)?.start;
        Some((*self.marks.get(&start)?, start))
    }

    /// Where a variable lies, if it is in this frame.
    pub fn bytes(&self, variable: VariableId) -> Option<Range<u32>> {
        self.variables.get(&variable).map(|placed| placed.bytes.clone())
    }

    /// The window over the whole of a variable.
    pub fn window(&self, variable: VariableId) -> Option<u32> {
        self.variables.get(&variable)?.window
    }
}
