//! Every faulty twin, to show that a campaign finds it. `WARPCHECK_CASE` picks one.

#![no_main]

use warpcheck_suite::{atomic_grid, laguerre, polygon_area, regret_k, tabu_alns};

warpcheck::fuzz_target!(
    [atomic_grid::twins, laguerre::twins, polygon_area::twins, regret_k::twins, tabu_alns::twins]
        .into_iter()
        .flat_map(|twins| twins())
);
