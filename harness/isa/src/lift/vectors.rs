//! The few steps that the optimizer cannot be trusted to vectorize, for each [`Simd`].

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
        Simd::Avx2 => x86::with_avx2::<K>,
        #[cfg(target_arch = "x86_64")]
        Simd::Avx512 => x86::with_avx512::<K>,
        _ => K::run::<Baseline>,
    }
}

struct Baseline;

impl Vectors for Baseline {}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::{Kernel, Vectors};
    use crate::{Lanes, Mask, Registers, Slot};

    #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
    pub unsafe fn with_avx2<K: Kernel>(registers: Registers, slots: &[Slot], mask: Mask) {
        // SAFETY: the caller's promise.
        unsafe { K::run::<Avx2>(registers, slots, mask) }
    }

    #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
    #[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl")]
    pub unsafe fn with_avx512<K: Kernel>(registers: Registers, slots: &[Slot], mask: Mask) {
        // SAFETY: the caller's promise.
        unsafe { K::run::<Avx512>(registers, slots, mask) }
    }

    struct Avx2;

    impl Vectors for Avx2 {
        #[inline(always)]
        unsafe fn blend<T: Copy>(to: &mut Lanes<T>, from: &Lanes<T>, mask: Mask) {
            // SAFETY: the processor has AVX2, and the lanes make up `size_of::<T>()` vectors.
            unsafe {
                let (to, from) = (to.as_mut_ptr().cast::<f32>(), from.as_ptr().cast::<f32>());
                // Shifting by these puts each lane's bit in the sign of each of its words.
                let shifts = match size_of::<T>() {
                    4 => _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24),
                    _ => _mm256_setr_epi32(31, 31, 30, 30, 29, 29, 28, 28),
                };
                for vector in 0..size_of::<T>() {
                    let passed = _mm256_set1_epi32((vector * 32 / size_of::<T>()) as i32);
                    let shifts = _mm256_sub_epi32(shifts, passed);
                    let chosen = _mm256_sllv_epi32(_mm256_set1_epi32(mask as i32), shifts);
                    let (to, new) = (to.add(8 * vector), _mm256_loadu_ps(from.add(8 * vector)));
                    let both =
                        _mm256_blendv_ps(_mm256_loadu_ps(to), new, _mm256_castsi256_ps(chosen));
                    _mm256_storeu_ps(to, both);
                }
            }
        }

        #[inline(always)]
        unsafe fn to_mask(lanes: &Lanes<u32>) -> Mask {
            // SAFETY: the processor has AVX2, and the lanes make up four vectors.
            unsafe {
                let [a, b, c, d] = transmute::<Lanes<u32>, [__m256; 4]>(*lanes);
                let low = _mm256_movemask_ps(a) | _mm256_movemask_ps(b) << 8;
                (low | _mm256_movemask_ps(c) << 16 | _mm256_movemask_ps(d) << 24) as Mask
            }
        }

        #[inline(always)]
        unsafe fn widen_f16(lanes: &Lanes<u32>, shift: u32) -> Lanes<f32> {
            // SAFETY: the processor has AVX2 and F16C, and the lanes make up four vectors.
            unsafe {
                let mut vectors = transmute::<Lanes<u32>, [__m256i; 4]>(*lanes);
                let halves = _mm256_set1_epi64x(0x0d0c_0908_0504_0100);
                let halves = _mm256_add_epi8(halves, _mm256_set1_epi8(shift as i8 / 8));
                for vector in &mut vectors {
                    let packed =
                        _mm256_permute4x64_epi64::<8>(_mm256_shuffle_epi8(*vector, halves));
                    *vector = _mm256_castps_si256(_mm256_cvtph_ps(_mm256_castsi256_si128(packed)));
                }
                transmute(vectors)
            }
        }

        #[inline(always)]
        unsafe fn narrow_f16(lanes: &Lanes<f32>) -> Lanes<u32> {
            // SAFETY: the processor has AVX2 and F16C, and the lanes make up four vectors.
            unsafe {
                let mut vectors = transmute::<Lanes<f32>, [__m256; 4]>(*lanes);
                for vector in &mut vectors {
                    let halves = _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(*vector);
                    *vector = _mm256_castsi256_ps(_mm256_cvtepu16_epi32(halves));
                }
                transmute(vectors)
            }
        }
    }

    struct Avx512;

    impl Vectors for Avx512 {
        #[inline(always)]
        unsafe fn blend<T: Copy>(to: &mut Lanes<T>, from: &Lanes<T>, mask: Mask) {
            // SAFETY: the processor has AVX-512, and the lanes make up `size_of::<T>() / 2` vectors.
            unsafe {
                let (to, from) =
                    (to.as_mut_ptr().cast::<__m512i>(), from.as_ptr().cast::<__m512i>());
                for vector in 0..size_of::<T>() / 2 {
                    let (to, new) = (to.add(vector), from.add(vector).read_unaligned());
                    let old = to.read_unaligned();
                    to.write_unaligned(match size_of::<T>() {
                        4 => _mm512_mask_blend_epi32((mask >> (16 * vector)) as u16, old, new),
                        _ => _mm512_mask_blend_epi64((mask >> (8 * vector)) as u8, old, new),
                    });
                }
            }
        }

        #[inline(always)]
        unsafe fn to_mask(lanes: &Lanes<u32>) -> Mask {
            // SAFETY: the processor has AVX-512, and the lanes make up two vectors.
            unsafe {
                let [low, high] = transmute::<Lanes<u32>, [__m512i; 2]>(*lanes);
                Mask::from(_mm512_movepi32_mask(low)) | Mask::from(_mm512_movepi32_mask(high)) << 16
            }
        }

        #[inline(always)]
        unsafe fn widen_f16(lanes: &Lanes<u32>, shift: u32) -> Lanes<f32> {
            // SAFETY: the processor has AVX-512, and the lanes make up two vectors.
            unsafe {
                let mut vectors = transmute::<Lanes<u32>, [__m512i; 2]>(*lanes);
                for vector in &mut vectors {
                    let halves = _mm512_srlv_epi32(*vector, _mm512_set1_epi32(shift as i32));
                    *vector = _mm512_castps_si512(_mm512_cvtph_ps(_mm512_cvtepi32_epi16(halves)));
                }
                transmute(vectors)
            }
        }

        #[inline(always)]
        unsafe fn narrow_f16(lanes: &Lanes<f32>) -> Lanes<u32> {
            // SAFETY: the processor has AVX-512, and the lanes make up two vectors.
            unsafe {
                let mut vectors = transmute::<Lanes<f32>, [__m512; 2]>(*lanes);
                for vector in &mut vectors {
                    let halves = _mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(*vector);
                    *vector = _mm512_castsi512_ps(_mm512_cvtepu16_epi32(halves));
                }
                transmute(vectors)
            }
        }
    }
}
