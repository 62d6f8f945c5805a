//! Lowers instructions to ops in basic blocks, over virtual registers.
//!
//! A method that lowers an instruction returns `None` if any part of it is not supported.

mod control;
mod fold;
mod matrix;
mod mbarrier;
mod memory;
mod modifiers;
mod operands;
mod special;
mod sync;
mod tensor;
mod unwrapped;
mod warpgroup;

use rustc_hash::{FxHashMap, FxHashSet};
use warpcheck_core::Scalar;
use warpcheck_isa::{Operation, Shape, Slot};
use warpcheck_ptx::{Body, Function, FunctionId, Instruction, Operand, RegisterId, Type};

use super::{Context, FrameLayout, Purpose, seeds};
use crate::code::{Action, Class, Guard, Op};
use crate::lanes::ALL;
use modifiers::Modifiers;

/// Slots address no more rows than this.
const MAX_REGISTERS: usize = 1 << 22;

/// A register before it has a slot. Until then its number stands in the place of its row.
#[derive(Clone, Copy)]
pub struct Virtual {
    pub class: Class,
    /// Whether it only carries a value between the ops of one instruction.
    pub temporary: bool,
}

pub struct Lowered {
    pub blocks: Vec<Vec<Op>>,
    pub registers: Vec<Virtual>,
}

struct Lowerer<'a, 'm> {
    context: &'a mut Context<'m>,
    function: &'m Function,
    body: &'m Body,
    frame: &'a FrameLayout,
    /// The entry, then one for each label, then those that lowering adds.
    blocks: Vec<Vec<Op>>,
    current: u32,
    /// The declared registers, then the carry flag, then temporaries.
    registers: Vec<Virtual>,
    /// How often the code mentions each declared register.
    mentions: Vec<u32>,
    swap_seeds: FxHashSet<usize>,
    /// For a sampled run: see [`unwrapped`].
    twins: FxHashMap<RegisterId, Slot>,
    /// The index of the instruction being lowered.
    index: usize,
    guard: Option<Guard>,
    /// Conversions that finish the instruction: an opcode, its output and its input.
    extensions: Vec<(String, Slot, Slot)>,
}

pub fn lower(context: &mut Context, id: FunctionId, body: &Body, frame: &FrameLayout) -> Lowered {
    let function = &context.module.functions[id.index()];
    let declared = body.registers.iter().map(|&ty| Class::of(ty)).chain([Class::Narrow]);
    let mut lowerer = Lowerer {
        function,
        body: function.body.as_ref().expect("only defined functions are lowered"),
        frame,
        blocks: (0..=body.labels.len()).map(|_| Vec::new()).collect(),
        current: 0,
        registers: declared.map(|class| Virtual { class, temporary: false }).collect(),
        mentions: count_mentions(body),
        swap_seeds: seeds::find(body),
        twins: FxHashMap::default(),
        index: 0,
        guard: None,
        extensions: Vec::new(),
        context,
    };
    if lowerer.context.purpose == Purpose::Sampling {
        lowerer.declare_twins();
    }
    lowerer.lower_body();
    // A debug build is run for its undefined values, and folding could give one a value.
    if !lowerer.context.module.debug {
        fold::constant_copies(&mut lowerer.blocks, lowerer.registers.len());
    }
    Lowered { blocks: lowerer.blocks, registers: lowerer.registers }
}

fn count_mentions(body: &Body) -> Vec<u32> {
    let mut mentions = vec![0; body.registers.len()];
    for operand in body
        .instructions
        .iter()
        .flat_map(|instruction| instruction.operands.iter().flat_map(Operand::leaves))
    {
        if let Operand::Register(register) = operand {
            mentions[register.index()] += 1;
        }
    }
    mentions
}

impl<'m> Lowerer<'_, 'm> {
    fn lower_body(&mut self) {
        let body = self.body;
        let mut labels: Vec<_> = body.labels.iter().map(|&at| at as usize).zip(1u32..).collect();
        labels.sort_unstable();
        let mut labels = labels.into_iter().peekable();
        for index in 0..=body.instructions.len() {
            self.guard = None;
            while let Some((_, block)) = labels.next_if(|&(at, _)| at <= index) {
                self.fall_into(block);
            }
            let Some(instruction) = body.instructions.get(index) else { break };
            self.index = index;
            if self.registers.len() > MAX_REGISTERS {
                self.context.unsupported.insert(format!("more than {MAX_REGISTERS} registers"));
                return self.blocks.iter_mut().for_each(Vec::clear);
            }
            if self.lower_instruction(instruction).is_none() {
                self.extensions.clear();
                self.context.unsupported.insert(self.describe_unsupported(instruction));
            }
        }
        self.guard = None;
        self.emit(Action::Return, &[], &[]);
    }

    fn lower_instruction(&mut self, instruction: &'m Instruction) -> Option<()> {
        if let Some(guard) = instruction.guard {
            let slot = self.input(&Operand::Register(guard.register), Type::Pred)?;
            self.guard = Some(Guard { slot, invert: if guard.negated { ALL } else { 0 } });
        }
        self.compare_with_twin(instruction);
        let operands = &*instruction.operands;
        let (name, modifiers) = Modifiers::split(&instruction.opcode);
        match name {
            "ld" | "ldu" => self.load(modifiers, operands),
            "st" => self.store(modifiers, operands),
            "atom" => self.atomic(modifiers, operands.first(), operands.get(1..)?),
            "red" => self.atomic(modifiers, None, operands),
            "cvta" => self.convert_address(modifiers, operands),
            "isspacep" => self.test_space(modifiers, operands),
            "cp" => self.async_copy(modifiers, operands),
            "mbarrier" => self.mbarrier(modifiers, operands),
            "membar" | "fence" => self.fence(modifiers),
            "bra" => self.branch(operands),
            "brx" => self.converged(|this| this.switch(operands)),
            "call" => self.converged(|this| this.call(operands)),
            "ret" => self.converged(|this| this.end_block(Action::Return, &[])),
            "exit" => self.converged(|this| this.end_block(Action::Exit, &[])),
            "trap" | "brkpt" => self.converged(|this| this.end_block(Action::Trap, &[])),
            "bar" | "barrier" => self.converged(|this| this.barrier(name, modifiers, operands)),
            "shfl" => self.converged(|this| this.shuffle(modifiers, operands)),
            "vote" => self.converged(|this| this.vote(modifiers, operands)),
            "match" => self.converged(|this| this.match_values(modifiers, operands)),
            "redux" => self.converged(|this| this.reduce(modifiers, operands)),
            "elect" => self.converged(|this| this.elect(operands)),
            "ldmatrix" => self.converged(|this| this.load_matrix(modifiers, operands)),
            "stmatrix" => self.converged(|this| this.store_matrix(modifiers, operands)),
            "wmma" if !instruction.opcode.starts_with("wmma.mma.") => {
                self.converged(|this| this.wmma_transfer(modifiers, operands))
            }
            "wgmma" => self.converged(|this| this.wgmma(modifiers, operands)),
            "activemask" => self.active_mask(operands),
            "nanosleep" => self.emit(Action::Sleep, &[], &[]),
            // Hints, which change nothing that a program can see.
            "prefetch" | "prefetchu" | "pmevent" | "setmaxnreg" | "griddepcontrol"
            | "applypriority" => Some(()),
            "createpolicy" => self.copy(operands.first()?, &Operand::Integer(0), Type::B64),
            _ => self.arithmetic(instruction),
        }?;
        self.finish_outputs()?;
        self.update_twins(instruction)
    }

    /// Any instruction that only maps registers to registers.
    fn arithmetic(&mut self, instruction: &'m Instruction) -> Option<()> {
        let operands = &*instruction.operands;
        if let Some((window, offset)) = self.frame.mark(instruction) {
            let to = self.output(&operands[0], Type::U64)?;
            return self.emit(Action::LocalAddress { window, offset: offset.into() }, &[to], &[]);
        }
        if let (Some(ty), [to, from]) =
            (instruction.opcode.strip_prefix("mov.").and_then(Type::from_name), operands)
            && let ([to], [from]) = (to.leaves(), from.leaves())
        {
            return self.copy(to, from, ty);
        }

        let operation = self.operation(instruction)?;
        let mut elements = operands.iter().flat_map(Operand::leaves);
        let mut outputs = Vec::with_capacity(operation.outputs.len());
        for &ty in &operation.outputs {
            outputs.push(self.output(elements.next()?, ty)?);
        }
        let mut inputs = Vec::with_capacity(operation.inputs.len());
        for &ty in &operation.inputs {
            inputs.push(self.input(elements.next()?, ty)?);
        }
        elements.next().is_none().then_some(())?;
        let carry = Slot::register(self.body.registers.len() as u32);
        outputs.extend(operation.carry.writes.then_some(carry));
        inputs.extend(operation.carry.reads.then_some(carry));

        let is_fuzzed = self.context.purpose == Purpose::Fuzzing;
        if is_fuzzed && instruction.opcode.starts_with("setp.") {
            self.show_comparison(operation.inputs[0], &inputs);
        }
        let action = Action::Compute(operation.compute);
        if !operation.whole_warp {
            self.emit(action, &outputs, &inputs);
            // The compiler joins nested conditions into one branch, or leaves them with none.
            if is_fuzzed && operation.outputs.first() == Some(&Type::Pred) {
                self.emit(Action::Condition, &[], &outputs[..1]);
            }
            return Some(());
        }
        self.converged(|this| {
            this.gather_warp();
            this.emit(action, &outputs, &inputs)
        })
    }

    /// Decodes each spelling once for the kernel.
    fn operation(&mut self, instruction: &'m Instruction) -> Option<Operation> {
        let shapes =
            instruction.operands.iter().map(|operand| Shape { elements: operand.leaves().len() });
        let known = self.context.operations.entry(&instruction.opcode).or_default();
        if let Some((_, operation)) =
            known.iter().find(|(known, _)| known.iter().copied().eq(shapes.clone()))
        {
            return Some(operation.clone());
        }
        let shapes: Vec<_> = shapes.collect();
        let operation = warpcheck_isa::decode(&instruction.opcode, &shapes, self.context.simd)?;
        known.push((shapes, operation.clone()));
        Some(operation)
    }

    fn show_comparison(&mut self, ty: Type, inputs: &[Slot]) {
        use Type::*;
        let scalar = match ty {
            B16 | U16 | S16 => Scalar::I16,
            B32 | U32 | S32 => Scalar::I32,
            B64 | U64 | S64 => Scalar::I64,
            F16 => Scalar::F16,
            Bf16 => Scalar::Bf16,
            F32 => Scalar::F32,
            F64 => Scalar::F64,
            _ => return,
        };
        self.emit(Action::Compare { scalar, loads: Box::default() }, &[], &inputs[..2]);
    }

    fn copy(&mut self, to: &Operand, from: &Operand, ty: Type) -> Option<()> {
        let (from, to) = (self.input(from, ty)?, self.output(to, ty)?);
        self.emit(Action::Copy(Class::of(ty)), &[to], &[from])
    }

    /// Appends an op under the instruction's guard. It returns `Some` to end a lowering with.
    fn emit(&mut self, action: Action, outputs: &[Slot], inputs: &[Slot]) -> Option<()> {
        self.blocks[self.current as usize].push(Op {
            action,
            guard: self.guard,
            slots: [outputs, inputs].concat().into(),
            outputs: outputs.len() as u16,
            run: 0,
            instruction: self.index as u32,
        });
        Some(())
    }

    /// Appends an instruction of our own with one output. Its slots have the right classes.
    fn compute(&mut self, opcode: &str, output: Slot, inputs: &[Slot]) -> Option<()> {
        let operation = self.own_operation(opcode, inputs.len())?;
        self.emit(Action::Compute(operation.compute), &[output], inputs)
    }

    /// As [`Self::compute`], into a new temporary.
    fn computed(&mut self, opcode: &str, inputs: &[Slot]) -> Option<Slot> {
        let operation = self.own_operation(opcode, inputs.len())?;
        let output = self.temporary(Class::of(operation.outputs[0]));
        self.emit(Action::Compute(operation.compute), &[output], inputs)?;
        Some(output)
    }

    fn own_operation(&self, opcode: &str, inputs: usize) -> Option<Operation> {
        warpcheck_isa::decode(opcode, &vec![Shape { elements: 1 }; inputs + 1], self.context.simd)
    }

    fn temporary(&mut self, class: Class) -> Slot {
        self.registers.push(Virtual { class, temporary: true });
        Slot::register(self.registers.len() as u32 - 1)
    }

    fn literal(&mut self, class: Class, value: u64) -> Slot {
        self.context.constants.literal(class, value)
    }

    /// Names an instruction by its opcode, or by the operand that is the trouble.
    fn describe_unsupported(&self, instruction: &Instruction) -> String {
        let culprit = instruction.operands.iter().find_map(|operand| match operand {
            Operand::Special(name) if special::source(name).is_none() => Some(name.to_string()),
            Operand::Symbol(warpcheck_ptx::Symbol::Function(id), _) => {
                Some(format!("a call to `{}`", self.context.module.functions[id.index()].name))
            }
            _ => None,
        });
        culprit.unwrap_or_else(|| instruction.opcode.to_string())
    }
}
