//! Lifts the meaning of an instruction, a function of one lane's values, to a whole warp.
//!
//! There are two ways to do so. [`specialized`] compiles a loop over the lanes for each [`Simd`],
//! which the optimizer turns into a few vector instructions. [`shared`] goes lane by lane and lets
//! the function capture its modifiers, so that many rare forms share one small piece of code.

mod operand;
mod shared;
mod vectors;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use operand::{Bf16, Bf16x2, F16, F16x2, Halves, Operand, Outputs};
pub use vectors::vectorized;
use vectors::{Kernel, Vectors, compile};

use warpcheck_ptx::Type;

use crate::{Carry, Compute, Lanes, Mask, Operation, Registers, Shape, Simd, Slot, WARP};

/// Specializes a closure. In the second form the closure may use `$setting`: it is specialized for
/// each of the common values, and shared for the others.
macro_rules! lift {
    ($simd:expr, $setting:ident: $ty:ty = $($common:path)|+, $meaning:expr) => {
        match $setting {
            $($common => {
                #[allow(non_upper_case_globals)]
                const $setting: $ty = $common;
                lift!($simd, $meaning)
            })+
            #[allow(unreachable_patterns)]
            _ => $crate::lift::shared($meaning),
        }
    };
    ($simd:expr, $meaning:expr) => {
        $crate::lift::specialized($simd, #[inline(always)] $meaning)
    };
}

/// Evaluates `$body` with `$alias` as the Rust type of a PTX type, or returns `None`.
macro_rules! with_type {
    ($ty:expr, $alias:ident = { $($($name:ident)|+ => $rust:ty),+ }, $body:expr) => {
        match $ty {
            $($(warpcheck_ptx::Type::$name)|+ => {
                type $alias = $rust;
                $body
            })+
            _ => return None,
        }
    };
}

/// [`with_type`] for the integers that arithmetic takes.
macro_rules! with_integer {
    ($ty:expr, $alias:ident, $body:expr) => {
        with_type!($ty, $alias = {
            U16 | B16 => u16, U32 | B32 => u32, U64 | B64 => u64, S16 => i16, S32 => i32, S64 => i64
        }, $body)
    };
}

/// [`with_type`] for the 16-bit floats, single and packed.
macro_rules! with_halves {
    ($ty:expr, $alias:ident, $body:expr) => {
        with_type!($ty, $alias = {
            F16 => $crate::lift::F16, F16x2 => $crate::lift::F16x2,
            Bf16 => $crate::lift::Bf16, Bf16x2 => $crate::lift::Bf16x2
        }, $body)
    };
}

/// [`with_type`] where no bit of a result depends on higher bits, so that only storage matters.
macro_rules! with_storage {
    ($ty:expr, $alias:ident, $body:expr) => {
        if $ty.size() == 8 {
            type $alias = u64;
            $body
        } else {
            type $alias = u32;
            $body
        }
    };
}

/// The zero-extended bits of each input, which give way to those of each output.
pub type Bits = [Lanes<u64>; 5];

/// A meaning that works on the lanes in the mask.
type OnBits = Box<dyn Fn(&mut Bits, Mask) + Send + Sync>;

/// A [`Compute`] with settings of its own, which therefore has the same conditions for safety.
pub type Closure = Box<dyn Fn(Registers, &[Slot], Mask) + Send + Sync>;

/// What an instruction does to a warp.
pub enum Meaning {
    Specialized(Compute),
    Shared(OnBits),
    /// Its lanes work together, and it may be specialized.
    WholeWarp(Closure),
}

/// A meaning with the types of its operands, whose storage is what the meaning expects.
pub struct Form {
    meaning: Meaning,
    pub outputs: Vec<Type>,
    pub inputs: Vec<Type>,
    pub carry: Carry,
}

impl Meaning {
    /// Gives the operands their types. It is an `Option` for decoders to return.
    pub fn typed(self, outputs: &[Type], inputs: &[Type]) -> Option<Form> {
        let (outputs, inputs) = (outputs.to_vec(), inputs.to_vec());
        Some(Form { meaning: self, outputs, inputs, carry: Carry::default() })
    }

    /// [`Self::typed`] with one output and `inputs` inputs, all of one type.
    pub fn uniform(self, ty: Type, inputs: usize) -> Option<Form> {
        self.typed(&[ty], &vec![ty; inputs])
    }
}

impl Form {
    pub fn into_operation(self, opcode: &str, operands: &[Shape], simd: Simd) -> Option<Operation> {
        let Self { meaning, outputs, inputs, carry } = self;
        let whole_warp = matches!(meaning, Meaning::WholeWarp(_));
        let key = || (opcode.to_owned(), operands.to_vec(), whole_warp.then_some(simd));
        let compute = match meaning {
            Meaning::Specialized(compute) => compute,
            Meaning::Shared(meaning) => shared::intern(
                key(),
                shared::through_bits(meaning, outputs.clone(), inputs.clone()),
            )?,
            Meaning::WholeWarp(closure) => shared::intern(key(), closure)?,
        };
        Some(Operation { compute, outputs, inputs, carry, whole_warp })
    }
}

/// A function of one lane's [`Operand`]s.
pub trait Scalar<Inputs>: Copy + Send + Sync + 'static {
    fn on_bits(self, bits: &mut Bits, lane: usize);

    /// # Safety
    ///
    /// As for [`Compute`], with the processor having `V`.
    unsafe fn on_warp<V: Vectors>(self, registers: Registers, slots: *const Slot, mask: Mask);
}

macro_rules! scalar {
    ($($input:ident: $ty:ident = $index:literal),+) => {
        impl<F, R: Outputs, $($ty: Operand),+> Scalar<($($ty,)+)> for F
        where
            F: Fn($($ty),+) -> R + Copy + Send + Sync + 'static,
        {
            fn on_bits(self, bits: &mut Bits, lane: usize) {
                self($($ty::from_bits(bits[$index][lane])),+).set_bits(bits, lane);
            }

            #[inline(always)]
            unsafe fn on_warp<V: Vectors>(self, registers: Registers, slots: *const Slot, mask: Mask) {
                // SAFETY: the slots are the outputs' and then the inputs', each laid out for its
                // type. All reads come before any write, so an output may be an input too.
                unsafe {
                    $(let $input = $ty::open::<V>(registers, *slots.add(R::COUNT + $index));)+
                    let mut results = std::mem::MaybeUninit::<R::Buffer>::uninit();
                    let mut lane = 0;
                    while lane < WARP {
                        self($($ty::get(&$input, lane)),+).set(results.as_mut_ptr(), lane);
                        lane += 1;
                    }
                    R::write::<V>(results.assume_init_ref(), registers, slots, mask);
                }
            }
        }
    };
}

scalar!(a: A = 0);
scalar!(a: A = 0, b: B = 1);
scalar!(a: A = 0, b: B = 1, c: C = 2);
scalar!(a: A = 0, b: B = 1, c: C = 2, d: D = 3);
scalar!(a: A = 0, b: B = 1, c: C = 2, d: D = 3, e: E = 4);

/// Lifts a closure that captures nothing to vector code.
pub fn specialized<F: Scalar<Inputs>, Inputs>(simd: Simd, _meaning: F) -> Meaning {
    struct Lifted<F, Inputs>(F, Inputs);

    impl<F: Scalar<Inputs>, Inputs> Kernel for Lifted<F, Inputs> {
        #[inline(always)]
        unsafe fn run<V: Vectors>(registers: Registers, slots: &[Slot], mask: Mask) {
            const { assert!(size_of::<F>() == 0, "a specialized meaning captures nothing") };
            // SAFETY: `F` has no bytes and is `Copy`, and `specialized` was given one. The rest is
            // the caller's promise.
            unsafe { std::mem::zeroed::<F>().on_warp::<V>(registers, slots.as_ptr(), mask) }
        }
    }

    Meaning::Specialized(compile::<Lifted<F, Inputs>>(simd))
}

/// Lifts a closure, which may capture its modifiers, lane by lane.
pub fn shared<F: Scalar<Inputs>, Inputs>(meaning: F) -> Meaning {
    Meaning::Shared(Box::new(move |bits, mut mask| {
        while mask != 0 {
            meaning.on_bits(bits, mask.trailing_zeros() as usize);
            mask &= mask - 1;
        }
    }))
}

/// Lifts a bitwise function of one or two predicates, whose lanes are the bits of a word.
pub fn on_predicates<const INPUTS: usize, const TABLE: u32>() -> Meaning {
    Meaning::Specialized(|registers, slots, mask| {
        // SAFETY: the slots are predicates: one output, and `INPUTS` inputs.
        unsafe {
            let read = |index: usize| *registers.at::<Mask>(*slots.get_unchecked(index));
            let result = crate::family::look_up(read(1), read(INPUTS), 0, TABLE);
            operand::write_predicate(result, registers, *slots.get_unchecked(0), mask);
        }
    })
}
