//! The conformance suite: one module per kernel family.

pub mod atomic_grid;
pub mod laguerre;
pub mod polygon_area;
pub mod regret_k;
pub mod tabu_alns;
