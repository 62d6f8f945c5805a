//! The syntax tree. Every name in it is resolved: scopes and shadowing end in the parser.

use std::ops::Range;
use std::sync::Arc;

use crate::{Space, Type};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            /// The position in the list that this id points into.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// An index into [`Module::functions`].
    FunctionId,
    /// An index into [`Module::variables`].
    VariableId,
    /// An index into [`Module::locations`].
    LocationId,
    /// An index into [`Body::registers`].
    RegisterId,
    /// An index into [`Body::labels`].
    LabelId,
}

/// One PTX file.
#[derive(Debug, Default)]
pub struct Module {
    /// The `.version`, as major and minor.
    pub version: (u32, u32),
    /// The architecture in `.target`, such as `sm_80`.
    pub target: String,
    /// Whether `.target` has `debug`, as in a `-G` build.
    pub debug: bool,
    /// Entries and device functions. A declaration and its definition are one item.
    pub functions: Vec<Function>,
    /// Every variable and parameter, at module scope or in any function.
    pub variables: Vec<Variable>,
    /// The source positions that `.loc` directives name.
    pub locations: Vec<Location>,
}

/// An `.entry` or a `.func`.
#[derive(Debug)]
pub struct Function {
    /// The name as the PTX spells it.
    pub name: String,
    /// Whether this is a kernel.
    pub is_entry: bool,
    /// The line of the PTX where it starts, counted from 1.
    pub line: u32,
    /// Its bytes in the PTX, from its linkage to the end of its body.
    pub span: Range<u32>,
    /// What it takes, in order.
    pub parameters: Vec<VariableId>,
    /// What it returns.
    pub returns: Vec<VariableId>,
    /// `.maxntid`
    pub max_block: Option<[u32; 3]>,
    /// `.reqntid`
    pub required_block: Option<[u32; 3]>,
    /// `None` for a function that is only declared, such as `vprintf`.
    pub body: Option<Body>,
}

/// The code of a function, with nested scopes flattened.
#[derive(Debug, Default)]
pub struct Body {
    /// The type of each register that the code mentions.
    pub registers: Vec<Type>,
    /// For each label, the index of the instruction after it, which may be one past the last.
    pub labels: Vec<u32>,
    /// The instructions, in order.
    pub instructions: Vec<Instruction>,
}

/// A variable or parameter in an addressable state space.
#[derive(Debug)]
pub struct Variable {
    /// The name as the PTX spells it.
    pub name: String,
    /// Where it lives.
    pub space: Space,
    /// The type of one element.
    pub element: Type,
    /// Size in bytes; 0 for an unsized array, such as dynamic shared memory.
    pub size: u64,
    /// Alignment in bytes.
    pub align: u32,
    /// Whether it is declared `.extern`.
    pub is_extern: bool,
    /// Whether a parameter is marked `.ptr`.
    pub is_pointer: bool,
    /// The function that declares it, or `None` at module scope.
    pub owner: Option<FunctionId>,
    /// The first bytes of its initial value. The rest, and each relocation, are zero here.
    pub initializer: Vec<u8>,
    /// The parts of its initial value that are addresses.
    pub relocations: Vec<Relocation>,
}

/// An address, or a byte of one, in an initializer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// The byte offset in the variable.
    pub at: u64,
    /// What it is the address of.
    pub target: Symbol,
    /// Added to the address.
    pub addend: i64,
    /// Whether it is written `generic(name)`.
    pub generic: bool,
    /// For `0xFF00(name)` and the like, which one byte of the address goes here.
    pub byte: Option<u8>,
}

/// Something that has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Symbol {
    Variable(VariableId),
    Function(FunctionId),
}

/// A position in the source that the PTX was compiled from.
#[derive(Debug)]
pub struct Location {
    /// The path from `.file`.
    pub file: Arc<str>,
    /// Counted from 1. It is 0 in code that the compiler made up.
    pub line: u32,
    /// Counted from 1, or 0 if unknown.
    pub column: u32,
    /// The PTX name of the inlined function that this position is in.
    pub function: Option<Arc<str>>,
    /// The call that was inlined. It always has a lower id, so the chain ends.
    pub inlined_at: Option<LocationId>,
}

/// One instruction.
#[derive(Debug)]
pub struct Instruction {
    /// `@%p` or `@!%p`.
    pub guard: Option<Guard>,
    /// The name with all its modifiers, such as `ld.global.v2.f32`.
    pub opcode: Arc<str>,
    /// The operands, in order.
    pub operands: Box<[Operand]>,
    /// The last `.loc` before it in its function.
    pub location: Option<LocationId>,
    /// Its line in the PTX, counted from 1.
    pub line: u32,
    /// Its bytes in the PTX, from the guard to the semicolon.
    pub span: Range<u32>,
}

/// The predicate that an instruction runs under.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Guard {
    pub register: RegisterId,
    pub negated: bool,
}

/// An operand of an instruction.
#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    /// A declared register.
    Register(RegisterId),
    /// `!%p`
    Not(RegisterId),
    /// A `%name` that is not declared, such as `%tid.x`, with its percent sign.
    Special(Arc<str>),
    /// An integer literal, in two's complement. `WARP_SZ` is 32.
    Integer(u64),
    /// The bits of a `0f` literal.
    F32(u32),
    /// The bits of a `0d` or decimal literal.
    F64(u64),
    /// A variable or function, plus a byte offset.
    Symbol(Symbol, i64),
    /// A label.
    Label(LabelId),
    /// The labels of the `.branchtargets` list that `brx.idx` names.
    Targets(Box<[LabelId]>),
    /// `[base + offset]`. The base is a register, a symbol with no offset, or an integer.
    Address(Box<Operand>, i64),
    /// `{a, b}`
    Vector(Box<[Operand]>),
    /// `a|b`
    Pair(Box<[Operand; 2]>),
    /// `(a, b)`, in a call. Registers and constants in it have been moved to `.param` variables.
    List(Box<[Operand]>),
    /// `_`
    Sink,
    /// A call prototype, a list of call targets, texture coordinates, or a video operand.
    Other,
}
