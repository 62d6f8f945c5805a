//! The conformance suite: one module per kernel family.
//!
//! Each has `checks`, which must pass; `edges`, whose results are a snapshot; and `twins`, which
//! must fail. The tests and the fuzz targets share them.

pub mod atomic_grid;
pub mod laguerre;
pub mod polygon_area;
pub mod regret_k;
pub mod robustness;
pub mod tabu_alns;

mod family;
mod float;
mod twin;
