//! The layout of a warp's registers.
//!
//! A register of up to 32 bits is one [`Row`] of `u32` lanes. One of 8 or 16 bits lives in the low
//! bits of each lane, and readers ignore the rest. A 64-bit register is two rows that hold
//! `[u64; 32]`. A predicate is a [`Mask`] in the first word of a row.

/// Lanes in a warp.
pub const WARP: usize = 32;

/// One bit for each lane.
pub type Mask = u32;

/// One value for each lane.
pub type Lanes<T> = [T; WARP];

/// The unit of register storage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct Row(pub Lanes<u32>);

/// Where an operand lives: a row of the running function's frame, or of the launch's constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot(u32);

impl Slot {
    /// The register that starts at this row of the frame.
    pub const fn register(row: u32) -> Self {
        Self(row * size_of::<Row>() as u32)
    }

    /// The value that starts at this row of the constants.
    pub const fn constant(row: u32) -> Self {
        Self(Self::register(row).0 | 1)
    }

    /// Whether it lies among the constants.
    #[inline(always)]
    pub const fn is_constant(self) -> bool {
        self.0 & 1 == 1
    }

    /// The row that it starts at.
    pub const fn row(self) -> usize {
        self.0 as usize / size_of::<Row>()
    }
}

/// The storage that slots point into.
#[derive(Clone, Copy)]
pub struct Registers {
    frame: *mut u8,
    /// One byte before the constants, which cancels the tag bit of their slots.
    constants: *mut u8,
}

impl Registers {
    /// Joins a frame's registers with the launch's constants.
    #[inline(always)]
    pub fn new(frame: *mut Row, constants: *const Row) -> Self {
        Self { frame: frame.cast(), constants: constants.cast::<u8>().cast_mut().wrapping_sub(1) }
    }

    /// The address of a slot: as `Lanes<u32>`, `Lanes<u64>`, the float equivalents, or `Mask`.
    #[inline(always)]
    pub fn at<T>(self, slot: Slot) -> *mut T {
        let base = std::hint::select_unpredictable(slot.is_constant(), self.constants, self.frame);
        base.wrapping_add(slot.0 as usize).cast()
    }

    /// [`Self::at`] for a slot that is known to be no constant.
    #[inline(always)]
    pub(crate) fn output<T>(self, slot: Slot) -> *mut T {
        self.frame.wrapping_add(slot.0 as usize).cast()
    }
}

/// The vector extensions that code is specialized for. Results are the same under each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Simd {
    /// Whatever the build targets.
    Baseline,
    /// x86-64-v3: AVX2, FMA, F16C, BMI1, BMI2, LZCNT and POPCNT.
    Avx2,
    /// x86-64-v4: those, and AVX-512 F, BW, CD, DQ and VL.
    Avx512,
}

impl Simd {
    /// The best that this processor has, or less if `WARPCHECK_SIMD` is `avx2` or `baseline`.
    pub fn detect() -> Self {
        let cap = match std::env::var("WARPCHECK_SIMD").as_deref() {
            Ok("baseline") => Self::Baseline,
            Ok("avx2") => Self::Avx2,
            _ => Self::Avx512,
        };
        Self::available().min(cap)
    }

    /// The best that this processor has.
    pub fn available() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            if has!("avx2", "fma", "f16c", "bmi1", "bmi2", "lzcnt", "popcnt") {
                let wide = has!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl");
                return if wide { Self::Avx512 } else { Self::Avx2 };
            }
        }
        Self::Baseline
    }
}
