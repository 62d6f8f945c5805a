#![no_main]

use warpcheck_suite::robustness::{engine, vary_code};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| engine(bytes));

// Few changes of single bytes leave PTX that parses, and so reach the engine.
libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    if seed.is_multiple_of(4) {
        return libfuzzer_sys::fuzzer_mutate(bytes, size, most);
    }
    let varied = vary_code(&bytes[..size], seed.into());
    let size = varied.len().min(most);
    bytes[..size].copy_from_slice(&varied[..size]);
    size
});
