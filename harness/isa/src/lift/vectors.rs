//! The few steps that the optimizer cannot be trusted to vectorize, for each [`Simd`].

#[cfg(target_arch = "x86_64")]
use super::x86;
use crate::number::{Format, Rounding};
use crate::{Compute, Lanes, Mask, Registers, Simd, Slot, WARP};

/// A set of vector extensions. Each method is safe on a processor that has them.
pub trait Vectors {
    /// Copies the lanes in `mask`, of 32 or 64 bits each.
    #[inline(always)]
    unsafe fn blend<T: Copy>(to: &mut Lanes<T>, from: &Lanes<T>, mask: Mask) {
        blend_lane_by_lane(to, from, mask);
    }

    /// One bit for each lane, which is all ones or zero.
    #[inline(always)]
    unsafe fn to_mask(lanes: &Lanes<u32>) -> Mask {
        (0..WARP).fold(0, |mask, lane| mask | lanes[lane] & 1 << lane)
    }

    /// The values of the `f16` at bit `shift` of each lane.
    #[inline(always)]
    unsafe fn widen_f16(lanes: &Lanes<u32>, shift: u32) -> Lanes<f32> {
        widen_lane_by_lane(lanes, shift)
    }

    /// The bits of the nearest `f16` to each lane. A NaN must be the canonical one.
    #[inline(always)]
    unsafe fn narrow_f16(lanes: &Lanes<f32>) -> Lanes<u32> {
        narrow_lane_by_lane(lanes)
    }
}

#[inline(never)]
fn blend_lane_by_lane<T: Copy>(to: &mut Lanes<T>, from: &Lanes<T>, mask: Mask) {
    for lane in 0..WARP {
        to[lane] = std::hint::select_unpredictable(mask & 1 << lane != 0, from[lane], to[lane]);
    }
}

#[inline(never)]
fn widen_lane_by_lane(lanes: &Lanes<u32>, shift: u32) -> Lanes<f32> {
    lanes.map(|bits| Format::F16.decode(bits >> shift))
}

#[inline(never)]
fn narrow_lane_by_lane(lanes: &Lanes<f32>) -> Lanes<u32> {
    lanes.map(|value| Format::F16.encode(value, Rounding::Nearest))
}

/// A [`Compute`] that is generic over the vector extensions. `run` must be `#[inline(always)]`.
pub trait Kernel {
    /// # Safety
    ///
    /// As for [`Compute`], with the processor having `V`.
    unsafe fn run<V: Vectors>(registers: Registers, slots: &[Slot], mask: Mask);
}

/// `K`, compiled for `simd`.
pub fn compile<K: Kernel>(simd: Simd) -> Compute {
    match simd {
        #[cfg(target_arch = "x86_64")]
        Simd::Avx2 => x86::avx2::run::<K>,
        #[cfg(target_arch = "x86_64")]
        Simd::Avx512 => x86::avx512::run::<K>,
        _ => K::run::<Baseline>,
    }
}

/// Runs `work`, which must be `#[inline(always)]`, compiled for `simd`.
///
/// # Safety
///
/// The processor has `simd`.
#[inline(always)]
pub unsafe fn vectorized(simd: Simd, work: impl FnOnce()) {
    match simd {
        // SAFETY: the caller's promise.
        #[cfg(target_arch = "x86_64")]
        Simd::Avx2 => unsafe { x86::avx2::call(work) },
        // SAFETY: the caller's promise.
        #[cfg(target_arch = "x86_64")]
        Simd::Avx512 => unsafe { x86::avx512::call(work) },
        _ => work(),
    }
}

pub struct Baseline;

impl Vectors for Baseline {}
