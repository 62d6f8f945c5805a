//! Mistakes with short rows, infinities and barriers, and one that is the compiler's.

use warpcheck::{Check, Kind, source};
use warpcheck_toolchain::Toolchain;

use super::{any_k, choice, family, in_every_build, two};
use crate::family::NVCC_VERSION;

/// The checks that must fail.
pub fn twins() -> Vec<Check> {
    vec![
        family()
            .twin("reads_k_costs", any_k::<f32>)
            .edit("int i = 1; i < found", "int i = 1; i < k")
            .fails_at(Kind::UninitializedRead, "cheapest[i] - cheapest[0]"),
        family()
            .twin("infinity_minus_infinity", two::<f32>)
            .edit("first == INFINITY ? -INFINITY : 0", "first - first")
            .fails_with(Kind::Mismatch),
        family()
            .twin("reduction_without_barrier", choice::<f32>)
            .edit("__syncthreads();", "")
            .fails_at(Kind::DataRace, "best[t]"),
    ]
}

/// The correct kernel, under a compiler that crashes whenever it inlines the sum.
pub fn crashing_compiler() -> Check {
    let toolchain = Toolchain { version: Some(NVCC_VERSION.into()), ..Toolchain::from_env() };
    let real = toolchain.compiler().expect("an nvcc").path;
    in_every_build(family().check("crashing_compiler", two::<f32>))
        .compiler(source!("crashing-nvcc"))
        .options([format!("-DREAL_NVCC={}", real.display())])
        .fails_with(Kind::CompilerFailure)
}
