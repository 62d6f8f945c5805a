//! What PTX instructions compute, a warp at a time.
//!
//! This crate holds every instruction that only maps registers to registers. Memory, control flow
//! and synchronization belong to the engine, which [`decode`]s each instruction once and then
//! calls its [`Compute`] function with the slots of its operands.

mod registers;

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
pub fn decode(_opcode: &str, _operands: &[Shape], _simd: Simd) -> Option<Operation> {
    None
}

/// The new value of a location, from its old value and up to two operands, all zero-extended.
pub type Combine = fn(u64, u64, u64) -> u64;

/// What `atom` and `red` do for an operation such as `add` or `cas`, and `redux` likewise.
/// Global memory flushes subnormal `f32` values and shared memory does not.
pub fn combine(_operation: &str, _ty: Type, _space: warpcheck_ptx::Space) -> Option<Combine> {
    None
}
