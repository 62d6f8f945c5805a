//! Mistakes with short rows, infinities and barriers, and one that is the compiler's.

use warpcheck::{Check, Kind, source};
use warpcheck_toolchain::Toolchain;

use super::{any_k, choice, family, in_every_build, two};
use crate::family::{NVCC_VERSION, Twin};

/// The checks that must fail.
pub fn twins() -> Vec<Check> {
    let family = family();
    vec![
        family
            .edited("reads_k_costs", ["int i = 1; i < found", "int i = 1; i < k"], any_k::<f32>)
            .fails_at(Kind::UninitializedRead, "cheapest[i] - cheapest[0]"),
        family
            .edited(
                "infinity_minus_infinity",
                [
                    "if (second == INFINITY) return first == INFINITY ? -INFINITY : 0;",
                    "if (second == INFINITY && first < second) return 0;",
                ],
                two::<f32>,
            )
            .fails_with(Kind::Mismatch),
        family
            .edited("reduction_without_barrier", ["__syncthreads();", ""], choice::<f32>)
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
