//! Decoded code: what the decoder makes of a kernel, and what the interpreter runs.

use std::ops::Range;

use warpcheck_core::Scalar;
use warpcheck_isa::{Combine, Compute, Mask, Slot};
use warpcheck_ptx::{FunctionId, Space, Type, VariableId};

use crate::check::bounds::Direction;
use crate::decode::{Constants, Dependences, FrameLayout, SharedLayout};

/// An entry and everything that it can call.
pub struct Kernel {
    /// The entry comes first.
    pub functions: Vec<Function>,
    pub constants: Constants,
    pub shared: SharedLayout,
    /// How many counters the branches need.
    pub edges: usize,
    /// Whether it has a fence, a release or an acquire.
    pub has_fences: bool,
    /// Whether its atomic or volatile accesses can make results depend on the schedule.
    pub order_dependent: bool,
    /// Whether a store can decide that a loop ends, as it does where threads wait for each other.
    pub may_wait: bool,
}

/// One function's ops, laid out so that each comes after all that lead to it, loops aside.
pub struct Function {
    pub id: FunctionId,
    pub ops: Vec<Op>,
    /// How many rows its registers take.
    pub rows: usize,
    pub frame: FrameLayout,
    /// The counter of calls to it.
    pub entry_edge: usize,
    /// Registers that some path reads before any write.
    pub undefined: Vec<UndefinedRegister>,
    /// Its outermost loops.
    pub loops: Vec<Loop>,
    /// Empty unless it is decoded for a sampled run.
    pub dependences: Dependences,
}

pub struct UndefinedRegister {
    pub slot: Slot,
    pub class: Class,
    /// The op that may read it first.
    pub pc: u32,
}

/// An outermost loop, with the state that decides whether it ends.
pub struct Loop {
    pub ops: Range<u32>,
    pub steering: Vec<SteeringRegister>,
    /// Whether memory or a clock steers it too.
    pub steered_by_memory: bool,
}

/// A register that can change a branch or an address in a loop.
pub struct SteeringRegister {
    pub slot: Slot,
    pub class: Class,
    /// How many of its low bits can.
    pub bits: u32,
    /// The ops over which it holds its slot.
    pub ops: Range<u32>,
}

/// How a register is laid out. Registers of different classes never share a slot, because
/// diverged lanes would overwrite each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Predicate,
    Narrow,
    Wide,
}

impl Class {
    pub fn of(ty: Type) -> Self {
        match ty {
            Type::Pred => Self::Predicate,
            _ if ty.size() <= 4 => Self::Narrow,
            _ => Self::Wide,
        }
    }

    pub fn rows(self) -> u32 {
        if self == Self::Wide { 2 } else { 1 }
    }
}

/// One step of a warp. An instruction becomes one op or a few.
pub struct Op {
    pub action: Action,
    pub guard: Option<Guard>,
    /// Outputs, then inputs.
    pub slots: Box<[Slot]>,
    /// How many of the slots are outputs.
    pub outputs: u16,
    /// How many unguarded [`Action::Compute`] ops follow each other from this one on.
    pub run: u16,
    /// The index of its instruction in the function's body.
    pub instruction: u32,
}

impl Op {
    pub fn outputs(&self) -> &[Slot] {
        &self.slots[..self.outputs as usize]
    }

    #[inline(always)]
    pub fn inputs(&self) -> &[Slot] {
        &self.slots[self.outputs as usize..]
    }

    /// Everything that it reads, the guard included.
    pub fn reads(&self) -> impl Iterator<Item = Slot> {
        self.inputs().iter().copied().chain(self.guard.map(|guard| guard.slot))
    }
}

/// A lane runs the op if its bit of `slot ^ invert` is set.
#[derive(Clone, Copy)]
pub struct Guard {
    pub slot: Slot,
    pub invert: Mask,
}

/// What an op does. A comment that lists operands gives them as `outputs <- inputs`.
pub enum Action {
    Compute(Compute),
    Copy(Class),
    Special(Special),
    /// The address of a byte of the frame, seen through one of its windows.
    LocalAddress {
        window: u32,
        offset: i64,
    },
    /// `shared address <- matrix descriptor`, which is the same in all lanes.
    DescribedAddress,
    /// `values <- address`
    Load(Access),
    /// `<- address, values`
    Store(Access),
    /// `old <- address, b, c`
    Atomic(Access, Atomic),
    /// `<- destination, source, bytes to read`
    AsyncCopy {
        to: Access,
        from: Access,
    },
    AsyncCommit,
    /// Waits until at most this many committed groups are pending.
    AsyncWait(u32),
    Fence(Scope),
    Jump(u32),
    /// `<- predicate`. Goes to `targets[0]` where it is false. Counts at `edge` and `edge + 1`.
    Branch {
        targets: [u32; 2],
        edge: usize,
    },
    /// `<- index`
    Switch {
        targets: Box<[u32]>,
        edge: usize,
    },
    /// `<- address`, if the call is indirect.
    Call(Box<Call>),
    Return,
    Exit,
    Trap,
    Sleep,
    /// `reduced <- id, thread count or 0, predicate`
    Barrier(Barrier),
    /// `results <- member mask, operands`
    Collective(Collective),
    /// `<- a, b`. Shows a comparison to the fuzzer.
    Compare {
        scalar: Scalar,
        /// The loads that its operands are computed from.
        loads: Box<[u32]>,
    },
    /// `<- predicate`. Shows the fuzzer a condition, which may be part of a branch's or have none.
    Condition,
    /// `<- address, the same without wrapping`. Checks the access that follows.
    Unwrapped {
        offset: i64,
        direction: Direction,
    },
}

impl Action {
    /// Where control can go next, if not simply to the next op.
    pub fn targets(&self) -> Option<&[u32]> {
        match self {
            Self::Jump(target) => Some(std::slice::from_ref(target)),
            Self::Branch { targets, .. } => Some(targets),
            Self::Switch { targets, .. } => Some(targets),
            Self::Return | Self::Exit | Self::Trap => Some(&[]),
            _ => None,
        }
    }

    pub fn targets_mut(&mut self) -> &mut [u32] {
        match self {
            Self::Jump(target) => std::slice::from_mut(target),
            Self::Branch { targets, .. } => targets,
            Self::Switch { targets, .. } => targets,
            _ => &mut [],
        }
    }
}

/// A special register that differs between the warps of a launch.
#[derive(Clone, Copy)]
pub enum Special {
    ThreadIndex(usize),
    BlockIndex(usize),
    WarpIndex,
    Multiprocessor,
    ActiveMask,
    Clock,
}

/// The shape and ordering of a memory access.
#[derive(Clone, Copy)]
pub struct Access {
    /// `None` for a generic address.
    pub space: Option<Space>,
    pub base: Base,
    /// Added to the base.
    pub offset: i64,
    /// Bytes in one element.
    pub element: u32,
    /// Bytes in all elements.
    pub width: u32,
    pub ordering: Ordering,
}

/// What an access's offset is added to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    /// A 32-bit address in the first input.
    Narrow,
    /// A 64-bit address in the first input.
    Wide,
    /// The running frame. The decoder has checked the bounds, and the first input is unused.
    Frame,
}

/// How an access takes part in the memory model (PTX ISA 8.4).
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ordering {
    Plain,
    /// A plain load through the read-only cache.
    Cached,
    /// Relaxed in global memory, and plain in shared memory.
    Volatile,
    Strong {
        scope: Scope,
        acquire: bool,
        release: bool,
    },
}

impl Ordering {
    pub const fn relaxed(scope: Scope) -> Self {
        Self::Strong { scope, acquire: false, release: false }
    }
}

/// The threads that a strong access or a fence covers. With one GPU, `.sys` is `.gpu`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Block,
    Device,
}

#[derive(Clone, Copy)]
pub struct Atomic {
    pub in_global: Combine,
    pub in_shared: Combine,
    /// Whether the code uses the old value.
    pub is_read: bool,
    /// Whether it is a compare-and-swap, which writes nothing when it fails.
    pub is_swap: bool,
}

pub struct Call {
    /// `None` if the call is indirect.
    pub callee: Option<Callee>,
    /// Where in the caller's frame each argument lies.
    pub arguments: Vec<Range<u32>>,
    pub results: Vec<Range<u32>>,
}

#[derive(Clone, Copy)]
pub enum Callee {
    /// An index into [`Kernel::functions`].
    Function(usize),
    Printf,
    AssertFail,
    Malloc,
    Free,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Barrier {
    /// Whether all threads must reach the same instruction.
    pub aligned: bool,
    pub mode: BarrierMode,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BarrierMode {
    Sync,
    Arrive,
    Count,
    All,
    Any,
}

/// An operation that lanes of a warp do together.
#[derive(Clone, Copy)]
pub struct Collective {
    pub kind: CollectiveKind,
    /// The class of its operands, the member mask aside.
    pub class: Class,
    /// For [`CollectiveKind::Reduce`].
    pub combine: Option<Combine>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CollectiveKind {
    /// `__syncwarp`
    Sync,
    /// Gathers all 32 lanes at this op, for a matrix instruction.
    Converge,
    /// `value, in range <- a, b, c`
    Shuffle(ShuffleMode),
    /// `ballot, all, any <- predicate`
    Vote,
    /// `lanes with the same value, whether all have it <- value`
    Match,
    /// `result <- value`
    Reduce,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ShuffleMode {
    Up,
    Down,
    Butterfly,
    Index,
}

/// A value that is the same in every warp of a launch, and not known before it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum LaunchValue {
    /// Bytes of a kernel parameter, zero-extended.
    Parameter {
        index: usize,
        offset: usize,
        size: usize,
    },
    /// The address of a global or constant variable, or of a kernel parameter.
    Address {
        variable: VariableId,
        offset: i64,
    },
    /// The address of a variable in the shared space.
    SharedAddress {
        variable: VariableId,
        offset: i64,
    },
    BlockSize(usize),
    GridSize(usize),
    DynamicShared,
    /// The address of the shared memory that the system reserves.
    ReservedShared,
    TotalShared,
    /// Half of the address of the workspace through which a cooperative grid synchronizes.
    GridWorkspace {
        shift: u32,
    },
}
