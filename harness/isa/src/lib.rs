//! What PTX instructions compute, a warp at a time.
//!
//! This crate holds every instruction that only maps registers to registers. Memory, control flow
//! and synchronization belong to the engine, which [`decode`]s each instruction once and then
//! calls its [`Compute`] function with the slots of its operands.

#[macro_use]
mod lift;
mod atomic;
mod family;
mod matrix;
mod number;
mod opcode;
mod registers;

pub use atomic::{Combine, combine};
pub use matrix::{Element, Fragment, Matrix, MatrixShape, warpgroup_step};
pub use registers::{Lanes, Mask, Registers, Row, Simd, Slot, WARP};

use warpcheck_ptx::Type;

/// Runs one instruction on the lanes in the mask, and leaves the other lanes as they are.
///
/// # Safety
///
/// There is a slot for each of [`Operation::outputs`] and then for each of [`Operation::inputs`].
/// Each lies within the registers and is laid out for its type, and no output is a constant. An
/// output may share its slot with an input. The processor has the [`Simd`] given to [`decode`].
pub type Compute = unsafe fn(Registers, &[Slot], Mask);

/// How one operand is written. A vector or an `a|b` pair has several elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// How many registers or literals it is made of.
    pub elements: usize,
}

/// A decoded instruction. Its operands are those of the PTX, with vectors and pairs flattened.
///
/// The engine reconciles types with registers: it converts literals, negates `!%p`, gives `_` a
/// slot, truncates a wider source and extends into a wider destination.
#[derive(Clone, Debug)]
pub struct Operation {
    /// Its meaning.
    pub compute: Compute,
    /// The types of the operands that it writes, which come first.
    pub outputs: Vec<Type>,
    /// The types of the operands that it reads.
    pub inputs: Vec<Type>,
    /// Whether it uses the carry flag. The flag is a `b32` of 0 or 1 that follows the outputs, if
    /// written, and the inputs, if read. It is not listed in them.
    pub carry: Carry,
    /// Whether the whole warp must run it together, as for `mma`.
    pub whole_warp: bool,
}

/// How an instruction uses the carry flag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Carry {
    pub reads: bool,
    pub writes: bool,
}

/// Decodes an opcode such as `fma.rn.f32`. `None` if any part of it is not supported.
pub fn decode(opcode: &str, operands: &[Shape], simd: Simd) -> Option<Operation> {
    let mut parts = opcode::Opcode::new(opcode, operands, simd);
    let form = family::decode(&mut parts)?;
    let elements: usize = operands.iter().map(|operand| operand.elements).sum();
    if !parts.is_spent() || elements != form.outputs.len() + form.inputs.len() {
        return None;
    }
    form.into_operation(opcode, operands, simd)
}
