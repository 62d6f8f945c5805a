//! The conformance suite: one module per kernel family.
