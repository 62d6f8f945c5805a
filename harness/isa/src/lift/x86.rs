//! AVX2 and AVX-512.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::vectors::{Kernel, Vectors};
use crate::{Lanes, Mask, Registers, Slot};

/// The entries into code that is compiled with these features.
macro_rules! level {
        ($name:ident, $vectors:ident, $($features:literal),+) => {
            pub mod $name {
                use super::{Kernel, Mask, Registers, Slot, $vectors};

                $(#[target_feature(enable = $features)])+
                pub unsafe fn run<K: Kernel>(registers: Registers, slots: &[Slot], mask: Mask) {
                    // SAFETY: the caller's promise.
                    unsafe { K::run::<$vectors>(registers, slots, mask) }
                }

                $(#[target_feature(enable = $features)])+
                pub fn call(work: impl FnOnce()) {
                    work();
                }
            }
        };
    }

level!(avx2, Avx2, "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt");
level!(avx512, Avx512, "avx512f,avx512bw,avx512cd,avx512dq,avx512vl", "bmi1,bmi2,lzcnt,popcnt");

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
                let both = _mm256_blendv_ps(_mm256_loadu_ps(to), new, _mm256_castsi256_ps(chosen));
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
                let packed = _mm256_permute4x64_epi64::<8>(_mm256_shuffle_epi8(*vector, halves));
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
            let (to, from) = (to.as_mut_ptr().cast::<__m512i>(), from.as_ptr().cast::<__m512i>());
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
