//! A conformance harness and fuzz suite for CUDA kernels.
