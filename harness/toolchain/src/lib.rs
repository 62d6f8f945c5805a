//! Compiles CUDA C++ to PTX for warpcheck, with a cache.
